// What holds on every transport component, for every kind of region.
#include <list>
#include <thread>

#include <tenon/sdk/system.hpp>

#include "test/support/conformance.hpp"
#include "test/transport/fixture.hpp"

namespace tenon::test {
namespace {

using transport::Peer;
using transport::Region;
using transport::Server;

constexpr std::size_t size = 1'300'003;

class Regions : public testing::TestWithParam<std::tuple<std::string, std::string>>, public WithKey {
 protected:
  void SetUp() override {
    server = std::make_unique<Server>(context(), transport::ServerOptions{.quota = 3 * size});
    add("fixed", false);
    add("open", true);
    server->start();
  }

  Context context(Parameters more = {}) {
    more.merge(Parameters{{"transport", component}});
    return context_with(more);
  }

  void add(const std::string& name, bool can_write) {
    const transport::RegionOptions options{.writable = can_write, .metadata = std::string("a\0b", 3)};
    if (kind == "allocated") {
      std::memcpy(server->allocate(name, size, options).data(), contents.data(), size);
    } else if (kind == "own") {
      server->expose(name, writable(own.emplace_back(contents)), options);
    } else if (kind == "file") {
      server->expose_file(name, scratch.write(name, contents), options);
    } else {
      server->expose(name, size, std::make_shared<TextSource>(contents), options);
    }
  }

  Peer connect(const Parameters& more = {}) { return {context(more), server->address()}; }

  std::string component = std::get<0>(GetParam());
  std::string kind = std::get<1>(GetParam());
  std::string contents = random_bytes(random, size);
  std::list<std::string> own;
  std::unique_ptr<Server> server;
};

TEST_P(Regions, BothEndsSayWhatIsInUseAndWhatIsThere) {
  const Peer peer = connect();
  EXPECT_EQ(peer.selection().selected, component);
  EXPECT_GT(peer.ping().count(), 0);
  EXPECT_THAT(server->clients(), testing::ElementsAre(testing::Field(&transport::Client::component, component)));
  const auto listed = peer.list();
  ASSERT_EQ(listed.size(), 2);
  EXPECT_EQ(std::tie(listed[1].name, listed[1].size, listed[1].writable), std::tuple("open", size, true));
  EXPECT_EQ(listed[0].in_memory, kind == "allocated" || kind == "own");
  EXPECT_EQ(peer.open("fixed").info().metadata, std::string("a\0b", 3));
  EXPECT_TRUE(fails([&] { (void)peer.open("fixd"); }, Code::not_found, {server->address(), "did you mean fixed?"}));
  EXPECT_TRUE(fails([&] { (void)peer.open(scratch.write("secret", "x")); }, Code::not_found));
  EXPECT_EQ(said(), "");
}

TEST_P(Regions, WhatIsOutOfBoundsOrReadOnlyIsRefusedBeforeAnythingMoves) {
  const Peer peer = connect();
  const Region fixed = peer.open("fixed");
  const Region open = peer.open("open");
  std::string out(8, '?');
  EXPECT_TRUE(fails([&] { fixed.write(0, bytes_of("x")); }, Code::permission_denied, {"read-only", server->address()}));
  EXPECT_TRUE(fails([&] { open.write(size - 1, bytes_of("xy")); }, Code::out_of_range));
  EXPECT_TRUE(fails([&] { open.read(UINT64_MAX - 3, writable(out)); }, Code::out_of_range));
  EXPECT_TRUE(fails([&] { open.gather({0, 4, 10}, Ids{0, 10}, writable(out)); }, Code::out_of_range, {"id 10"}));
  EXPECT_TRUE(fails([&] { open.gather_async({0, 4, 10}, Ids{0, -1}, writable(out)).wait(); }, Code::out_of_range));
  EXPECT_TRUE(fails([&] { open.gather({0, 8, 1ULL << 61U}, Ids{0}, writable(out)); }, Code::out_of_range));
  EXPECT_TRUE(fails([&] { open.gather({0, 4, 10}, Ids{0}, writable(out)); }, Code::invalid_argument));
  Ids both{0};
  const auto same_bytes = std::as_writable_bytes(std::span(both));
  EXPECT_TRUE(fails([&] { open.gather({0, 8, 10}, both, same_bytes); }, Code::invalid_argument, {"overlaps"}));
  EXPECT_TRUE(fails([&] { open.free(); }, Code::permission_denied));
  EXPECT_EQ(out, "????????");
  EXPECT_TRUE(read_of(fixed, 0, size) == contents && read_of(open, 0, size) == contents);
}

TEST_P(Regions, ManyThreadsShareAFewChannels) {
  const Context client = context({{"transport_base_channels", "3"}});
  const Region region = Peer(client, server->address()).open("fixed");
  const io::Rows rows{.bytes = 100, .count = size / 100};
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 8; ++seed) {
    threads.emplace_back([&, own = Random(seed)]() mutable {
      for (int round = 0; round < 10; ++round) {
        const Ids ids = random_ids(own, own() % 2000, rows.count);
        std::string out(ids.size() * rows.bytes, '?');
        region.gather(rows, ids, writable(out));
        EXPECT_TRUE(out == plain_gather(contents, rows, ids));
      }
    });
  }
  threads.clear();
  EXPECT_LE(client.counters()["transport.connections"], 1 + 3);
}

TEST_P(Regions, SmallRowsGoAsOneBatch) {
  const Context client = context();
  std::string out(3000 * 400, '?');
  Peer(client, server->address()).open("fixed").gather({0, 400, 3000}, random_ids(random, 3000, 3000), writable(out));
  auto counters = client.counters();
  EXPECT_EQ(counters["transport.requests"] + counters["transport.direct"], 1);
  EXPECT_EQ(counters["transport.direct"], component == "shm" && kind == "allocated" ? 1 : 0);
}

TEST_P(Regions, ManyRowsInMemoryAreSpreadOverChannels) {
  const Context client = context({{"transport_base_channels", "2"}});
  const Region region = Peer(client, server->address()).open("fixed");
  const io::Rows rows{3, 401, 3000};
  const Ids ids = random_ids(random, 32'001, rows.count);
  const std::string expected = plain_gather(contents, rows, ids);
  std::string out(expected.size(), '?');
  region.gather(rows, ids, writable(out));
  EXPECT_TRUE(out == expected);
  const bool is_spread = region.info().in_memory && sdk::usable_cpus().size() > 1;
  const bool is_mapped = component == "shm" && kind == "allocated";
  EXPECT_EQ(client.counters()["transport.requests"], is_mapped ? 0 : is_spread ? 2 : 1);
}

TEST_P(Regions, AServerThatHasGoneIsNamedAndItsSuccessorIsNoticed) {
  const Peer peer = connect();
  const Region region = peer.open("open");
  const std::string address = server->address();
  EXPECT_EQ(read_of(region, 0, 9000), contents.substr(0, 9000));
  server.reset();
  EXPECT_TRUE(fails([&] { read_of(region, 0, 9000); }, Code::io, {address}));
  EXPECT_TRUE(fails([&] { region.write(0, bytes_of("x")); }, Code::io, {address}));
  server = std::make_unique<Server>(context(), transport::ServerOptions{.listen = address});
  add("open", true);
  EXPECT_TRUE(fails([&] { peer.ping(); }, Code::io, {"refused"}));
  server->start();
  EXPECT_TRUE(fails([&] { read_of(region, 0, 1); }, Code::changed, {"restarted"}));
  EXPECT_EQ(read_of(peer.open("open"), 0, 9000), contents.substr(0, 9000));
}

std::string label(const testing::TestParamInfo<Regions::ParamType>& info) {
  return std::get<0>(info.param) + "_" + std::get<1>(info.param);
}

INSTANTIATE_TEST_SUITE_P(Transport, Regions,
                         testing::Combine(testing::ValuesIn(usable_transports()),
                                          testing::Values("allocated", "own", "file", "source")),
                         label);

class EachComponent : public Regions {};

TEST_P(EachComponent, ClientsAllocateWithinTheQuota) {
  const Peer peer = connect();
  const Region first = peer.allocate("first", 2 * size);
  EXPECT_TRUE(read_of(first, size, size) == std::string(size, '\0'));
  first.write(size, bytes_of(contents));
  EXPECT_TRUE(fails([&] { (void)peer.allocate("second", size + 1); }, Code::no_space, {"quota"}));
  EXPECT_TRUE(fails([&] { (void)peer.allocate("first", size); }, Code::already_exists));
  EXPECT_EQ(connect().allocate("outlasts its client", size).size(), size);
  peer.open("outlasts its client").free();
  {
    const Region other = connect().open("first");
    first.free();
    EXPECT_TRUE(fails([&] { read_of(first, 0, 1); }, Code::not_found, {"freed"}));
    EXPECT_TRUE(fails([&] { (void)peer.open("first"); }, Code::not_found));
    EXPECT_TRUE(read_of(other, size, size) == contents);
    EXPECT_TRUE(fails([&] { (void)peer.allocate("second", 2 * size); }, Code::no_space));
  }
  EXPECT_TRUE(eventually([&] { return server->clients().size() == 1; }));
  // The client that has left had a channel too, whose end the server may see later.
  bool has_room = false;
  EXPECT_TRUE(eventually([&] {
    has_room = has_room || !fails([&] { (void)peer.allocate("first", 3 * size); }, Code::no_space);
    return has_room;
  }));
  EXPECT_EQ(peer.open("first").size(), 3 * size);
}

TEST_P(EachComponent, ASourcesErrorReachesTheClientWhoCarriesOn) {
  const auto source = std::make_shared<TextSource>(contents);
  source->before_read = [calls = 0](std::size_t) mutable {
    if (++calls == 2) {
      throw Error(Code::no_space, "as scripted", 28);
    }
  };
  server->expose("faulty", size, source);
  const Region region = connect().open("faulty");
  EXPECT_TRUE(fails([&] { read_of(region, 0, size); }, Code::no_space, {"as scripted", server->address()}));
  EXPECT_TRUE(read_of(region, 0, size) == contents);
}

TEST_P(EachComponent, MoreIdsThanOneRequestHolds) {
  const io::Rows rows{.bytes = 2, .count = size / 2};
  const Ids ids = random_ids(random, (1U << 20U) + 5, rows.count);
  std::string out(ids.size() * rows.bytes, '?');
  connect().open("fixed").gather(rows, ids, writable(out));
  EXPECT_TRUE(out == plain_gather(contents, rows, ids));
}

TEST_P(EachComponent, AForkedChildReconnectsAndDisturbsNobody) {
  const Context client = context({{"transport", component + ",tcp"}});
  server = std::make_unique<Server>(context({{"transport", component + ",tcp"}}));
  add("fixed", false);
  server->start();
  const Peer peer(client, server->address());
  const Region region = peer.open("fixed");
  EXPECT_TRUE(read_of(region, 0, size) == contents);
  EXPECT_TRUE(passes_in_child([&] {
    EXPECT_TRUE(read_of(region, 0, size) == contents);
    EXPECT_EQ(peer.selection().selected, component == "ucx" ? "tcp" : component);
    EXPECT_TRUE(fails([&] { server->start(); }, Code::forked));
    server.reset();
  }));
  EXPECT_TRUE(read_of(region, 0, size) == contents);
  EXPECT_LE(client.counters()["transport.connections"], 2);
}

INSTANTIATE_TEST_SUITE_P(Transport, EachComponent,
                         testing::Combine(testing::ValuesIn(usable_transports()), testing::Values("own")), label);

const bool has_contract = add_suite(transport_suite(), subjects("transport", usable_transports()));

}  // namespace
}  // namespace tenon::test
