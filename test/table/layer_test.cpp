// Layers in each of Tenon's frameworks, under a table.
#include <tenon/accelerator/layer.hpp>
#include <tenon/io/component.hpp>
#include <tenon/storage/layer.hpp>
#include <tenon/table/component.hpp>
#include <tenon/tenon.hpp>
#include <tenon/trace/component.hpp>
#include <tenon/transport/component.hpp>

#include "test/support/expect.hpp"
#include "test/support/scratch.hpp"

namespace tenon::test {
namespace {

using testing::HasSubstr;

std::atomic<int> calls = 0;
std::mutex mutex;
std::vector<bool> seen;

struct CountedIo final : io::Component {
  using Component::Component;
  std::unique_ptr<io::Queue> make_queue() override { return ++calls, next<Component>().make_queue(); }
};

struct CountedDevice final : accelerator::Layer {
  using Layer::Layer;
  void* allocate(int device, accelerator::Kind kind, std::size_t bytes) override {
    return ++calls, Layer::allocate(device, kind, bytes);
  }
};

struct CountedTable final : table::Component {
  using Component::Component;
  std::vector<table::Member> open(const table::Location& location) override {
    return ++calls, next<Component>().open(location);
  }
};

struct CountedTransport final : transport::Component {
  using Component::Component;
  std::unique_ptr<transport::Host> host(const transport::Reach& reach) override {
    return next<Component>().host(reach);
  }
  std::unique_ptr<transport::Link> link(const transport::Reach& reach) override {
    return ++calls, next<Component>().link(reach);
  }
  void tune(int socket) override { next<Component>().tune(socket); }
};

struct CountedTrace final : trace::Component {
  using Component::Component;
  void end(const trace::Span& span) noexcept override { ++calls, next<Component>().end(span); }
};

struct Watching final : storage::Layer {
  struct Watched final : storage::InputObserver {
    using InputObserver::InputObserver;
    void observe(std::span<const io::ByteRange> ranges) const override {
      const std::scoped_lock lock(mutex);
      for (const auto [offset, size] : ranges) {
        for (std::uint64_t at = offset; at < offset + size; ++at) {
          seen.at(at) = true;
        }
      }
    }
  };
  using Layer::Layer;
  std::unique_ptr<storage::Input> open(const storage::Uri& uri) override {
    return std::make_unique<Watched>(Layer::open(uri));
  }
};

struct Inverting final : storage::Layer {
  struct Inverted final : storage::InputFilter {
    using InputFilter::InputFilter;
    void read(std::uint64_t offset, std::span<std::byte> into) const override {
      next().read(offset, into);
      std::ranges::transform(into, into.begin(), std::bit_not());
    }
  };
  using Layer::Layer;
  std::unique_ptr<storage::Input> open(const storage::Uri& uri) override {
    return std::make_unique<Inverted>(Layer::open(uri));
  }
};

/// Opens the very name that it was given.
struct Reopening final : storage::Component {
  using Component::Component;
  std::unique_ptr<storage::Input> open(const storage::Uri& uri) override {
    ++calls;
    (void)storage::Reader(context(), uri.text);
    return context().select<Component>(uri.scheme).open(uri);
  }
};

TENON_LINKED_COMPONENT(counted_io, CountedIo, {.name = "counted", .layer = true});
TENON_LINKED_COMPONENT(counted_device, CountedDevice, {.name = "counted", .layer = true});
TENON_LINKED_COMPONENT(counted_table, CountedTable, {.name = "counted", .layer = true});
TENON_LINKED_COMPONENT(counted_transport, CountedTransport, {.name = "counted", .layer = true});
TENON_LINKED_COMPONENT(counted_trace, CountedTrace, {.name = "counted", .layer = true});
TENON_LINKED_COMPONENT(watching, Watching, {.name = "watching", .layer = true});
TENON_LINKED_COMPONENT(inverting, Inverting, {.name = "inverting", .layer = true});
TENON_LINKED_COMPONENT(reopening, Reopening, {.name = "reopening", .priority = 99, .keys = "file,circle"});

class Layered : public testing::Test {
 protected:
  Layered() {
    calls = 0;
    seen.assign(contents.size(), false);
  }

  Context context_with(Parameters parameters) {
    parameters.emplace("transport_base_key_file", scratch.path("key"));
    parameters.emplace("storage", "^reopening");
    Application application = tenon_application();
    application.components = {counted_io,    counted_device, counted_table, counted_transport,
                              counted_trace, watching,       inverting,     reopening};
    return Context(application, parameters);
  }

  Table open(const Parameters& parameters) { return {context_with(parameters), path, layout}; }

  [[nodiscard]] std::string expected() const {
    std::string rows;
    for (const std::int64_t id : ids) {
      rows += contents.substr(static_cast<std::size_t>(id) * 100, 100);
    }
    return rows;
  }

  [[nodiscard]] std::string gather(const Table& table) const {
    std::string out(ids.size() * 100, '?');
    table.gather(ids, out);
    return out;
  }

  /// Forgets what has been seen.
  [[nodiscard]] static bool saw(const Ids& rows, std::ptrdiff_t first = 0, std::ptrdiff_t count = 100) {
    const auto was_seen = [&](std::int64_t id) {
      return std::ranges::all_of(seen.begin() + id * 100 + first, seen.begin() + id * 100 + first + count,
                                 std::identity());
    };
    const bool all = std::ranges::all_of(rows, was_seen);
    seen.assign(seen.size(), false);
    return all;
  }

  Scratch scratch;
  Random random{5};
  std::string contents = random_bytes(random, 1'000'000);
  std::string path = scratch.write("t", contents);
  RawLayout layout{.dtype = "uint8", .row_shape = {100}};
  Ids ids{9000, 3, 3, 517, 9999};
};

TEST_F(Layered, IoAndTable) {
  const Table table = open({{"io_base_layers", "counted"}, {"table_base_layers", "counted"}});
  EXPECT_EQ(gather(table), expected());
  EXPECT_GE(calls, 2);
  EXPECT_THAT(table.explain(),
              testing::AllOf(HasSubstr("format:    counted > raw"), HasSubstr("queue:     counted > ")));
}

TEST_F(Layered, Accelerator) {
  const Context context = context_with({{"accelerator_base_layers", "counted"}});
  const auto device = accelerator::Device::nearest(context);
  auto rows = device.allocate(ids.size() * 100);
  Table(context, path, layout).gather(ids, rows);
  std::string out(ids.size() * 100, '?');
  device.copy(out.data(), rows.data(), out.size());
  EXPECT_EQ(out, expected());
  EXPECT_GT(calls, 0);
}

TEST_F(Layered, Transport) {
  const Context context = context_with({{"transport_base_layers", "counted"}});
  transport::Server server(context, {});
  serve(server, "t", path, {.layout = layout});
  server.start();
  const Table table(context, "tenon://" + server.address() + "/t");
  EXPECT_EQ(gather(table), expected());
  EXPECT_GT(calls, 0);
  EXPECT_THAT(table.explain(), HasSubstr("shm to 1 owner"));
}

TEST_F(Layered, Trace) {
  EXPECT_EQ(gather(open({{"trace_base_layers", "counted"}, {"trace_chrome_file", scratch.path("t.json")}})),
            expected());
  EXPECT_GE(calls, 2);
}

TEST_F(Layered, AnObserverSeesEveryWayOfReadingAFile) {
  for (const char* const maps : {"on", "off"}) {
    const Context context = context_with({{"storage_base_layers", "watching"}, {"io_base_mmap", maps}});
    for (const bool is_cold : {true, false}) {
      evict(path);
      if (!is_cold) {
        storage::Reader(context_with({}), path).scan([](auto) {});
      }
      const Table table(context, path, layout);
      (void)saw({});
      EXPECT_EQ(gather(table), expected());
      EXPECT_FALSE(seen[500'000]);
      EXPECT_TRUE(saw(ids));
      std::string out(200, '?');
      table.read(700, 2, out);
      EXPECT_TRUE(saw({700, 701}));
      out.resize(8);
      table.read_columns(700, 2, {.first = 10, .count = 4}, out);
      EXPECT_EQ(std::ranges::count(seen, true), 8);
      out.resize(ids.size() * 4);
      table.gather_columns(ids, {.first = 10, .count = 4}, out);
      EXPECT_TRUE(saw(ids, 10, 4));
    }
    std::string out(100, '?');
    storage::Reader(context, path).read(80'000, writable(out));
    EXPECT_TRUE(saw({800}));
    EXPECT_GT(context.counters().at("io.gathers"), 0);
  }
}

TEST_F(Layered, AFilterChangesTheBytesOfALocalFile) {
  const Table table = open({{"storage_base_layers", "watching,inverting"}});
  std::ranges::transform(contents, contents.begin(), [](char it) { return static_cast<char>(~it); });
  EXPECT_EQ(gather(table), expected());
  EXPECT_TRUE(saw(ids));
}

TEST_F(Layered, AComponentThatOpensItsOwnSchemeGetsTheNextOrAnError) {
  const Context context = context_with({{"storage", ""}});
  EXPECT_EQ(gather(Table(context, path, layout)), expected());
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(
      fails([&] { storage::Reader(context, "circle://x"); }, Code::unsupported, {"storage/reopening", "circle"}));
}

}  // namespace
}  // namespace tenon::test
