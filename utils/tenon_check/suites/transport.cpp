// The contract of `transport` components, between a server and a client in this process.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/io/parts.hpp>
#include <tenon/sdk/bytes.hpp>

#include "utils/tenon_check/check.hpp"

namespace tenon::check {
namespace {

using transport::Peer;
using transport::Region;

constexpr std::size_t size = 1'300'003;

/// A server with equal regions: in its own memory, in the application's, and in a file.
struct Served {
  static constexpr std::array kinds{"allocated", "exposed", "file"};

  explicit Served(Run& given, Parameters more = {}) : run(&given), parameters(std::move(more)) {
    // Small pieces, so that small checks cross their edges.
    parameters.merge(Parameters{{"transport_base_key_file", run->scratch.path("key")},
                                {"transport_base_chunk", "64k"},
                                {"transport_base_channels", "3"},
                                {"transport_base_server_threads", "4"}});
    start("127.0.0.1:0");
  }

  void start(const std::string& address) {
    server = std::make_unique<transport::Server>(run->context(parameters),
                                                 transport::ServerOptions{address, 2 * size, false});
    sdk::copy_bytes(bytes_of(contents), server->allocate("allocated", size, {.writable = true}));
    server->expose("exposed", writable(exposed), {.writable = true});
    server->expose_file("file", run->scratch.write("file", contents), {.writable = true});
    server->start();
  }

  [[nodiscard]] Peer connect() const { return {run->context(parameters), server->address()}; }

  Run* run;
  Parameters parameters;
  std::string contents = random_bytes(run->random, size);
  std::string exposed = contents;
  std::unique_ptr<transport::Server> server;
};

std::string read_of(const Region& region, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '?');
  region.read(offset, writable(bytes));
  return bytes;
}

void require_gathers(const Region& region, std::string_view contents, const io::Rows& rows, const Ids& ids) {
  std::string out(ids.size() * rows.bytes, '?');
  ids.size() == 1 ? region.gather_async(rows, ids, writable(out)).wait() : region.gather(rows, ids, writable(out));
  require_equal(out, plain_gather(contents, rows, ids),
                fmt::format("{} rows of {} bytes of {} memory", ids.size(), rows.bytes, region.info().name));
}

/// Calls `body` with each kind of region.
template <void (*body)(Run&, const Served&, const Region&)>
void on_each_kind(Run& run) {
  const Served served(run);
  const Peer peer = served.connect();
  for (const char* kind : Served::kinds) {
    body(run, served, peer.open(kind));
  }
}

void connects(Run& run) {
  const Served served(run);
  const Peer peer = served.connect();
  require(run.is_layer || peer.selection().selected == run.name, "the client does not use it");
  require(peer.ping().count() > 0 && (run.is_layer || served.server->clients().at(0).component == run.name),
          "the server does not use it");
}

void reads_ranges(Run& run, const Served& served, const Region& region) {
  require_equal(read_of(region, 0, size), served.contents, "a read of everything");
  require_equal(read_of(region, size, 0), "", "an empty read");
  for (const std::size_t longest : {3U, 5'000U, 200'000U}) {
    std::vector<std::string> pieces(longest < 10'000 ? 300 : 12);
    std::vector<io::Read> ranges;
    for (std::string& piece : pieces) {
      piece.resize(run.random() % longest);
      ranges.push_back({run.random() % (size - piece.size() + 1), writable(piece)});
    }
    longest == 3 ? region.read(ranges) : region.read_async(ranges).wait();
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      require_equal(pieces[i], served.contents.substr(ranges[i].offset, pieces[i].size()), "one of several ranges");
    }
  }
}

void gathers_rows(Run& run, const Served& served, const Region& region) {
  for (const std::uint64_t bytes : {1U, 8U, 400U, 4096U, 20'000U, 65'536U, 65'537U, 300'000U}) {
    const io::Rows rows{.offset = 7, .bytes = bytes, .count = (size - 7) / bytes};
    for (const std::size_t count : {0UL, 1UL, std::min<std::size_t>(20'000, 700'000 / bytes + 2)}) {
      require_gathers(region, served.contents, rows, random_ids(run.random, count, rows.count));
    }
  }
  require_gathers(region, served.contents, {.bytes = 401, .count = 3000}, random_ids(run.random, 32'001, 3000));
}

/// As for a table in parts, where each owner's rows lie between the others'.
void scatters_rows(Run& run, const Served& served, const Region& region) {
  for (const auto& [bytes, count] : {std::pair(8UL, 3000UL), {401, 64'001}, {65'537, 20}}) {
    const io::Rows rows{.bytes = bytes, .count = size / bytes};
    const Ids ids = random_ids(run.random, count, rows.count);
    const Parts parts({0, rows.count / 2, rows.count});
    std::string out(count * bytes, '?');
    for (const auto& [index, part] : parts.split(RowBatch("", rows.count, bytes, ids, writable(out)))) {
      region.gather({.offset = parts.first_row(index) * bytes, .bytes = bytes, .count = part.row_count()}, part);
    }
    require_equal(out, plain_gather(served.contents, rows, ids), "rows with gaps between them");
  }
}

void shows_writes(Run& run, const Served& served, const Region& writer) {
  const Region reader = served.connect().open(writer.info().name);
  std::string contents = served.contents;
  for (const std::size_t count : {std::size_t{1}, std::size_t{5'000}, size - 9}) {
    const std::string fresh = random_bytes(run.random, count);
    count == 1 ? writer.write_async(9, bytes_of(fresh)).wait() : writer.write(9, bytes_of(fresh));
    require_equal(read_of(reader, 0, size), contents.replace(9, count, fresh), "what another client reads");
  }
}

void serves_many_threads(Run& /*run*/, const Served& served, const Region& region) {
  const io::Rows rows{.bytes = 100, .count = size / 100};
  on_threads(8, [&](Random& random) {
    for (int round = 0; round < 10; ++round) {
      require_gathers(region, served.contents, rows, random_ids(random, random() % 2000, rows.count));
    }
  });
}

void allocates(Run& run) {
  const Served served(run);
  const Region region = served.connect().allocate("new", 2 * size);
  require_equal(read_of(region, size, size), std::string(size, '\0'), "new memory");
  region.write(size, bytes_of(served.contents));
  const Region other = served.connect().open("new");
  region.free();
  require_equal(read_of(other, size, size), served.contents, "freed memory that another client has open");
}

void notices_a_restart(Run& run) {
  for (const char* kind : Served::kinds) {
    Served served(run);
    const Peer peer = served.connect();
    const Region region = peer.open(kind);
    const std::string address = served.server->address();
    read_of(region, 0, 9000);
    served.server.reset();
    require_error("a read from a server that has gone", [&] { read_of(region, 0, 9000); }, Code::io, {address});
    require_error("a write to a server that has gone", [&] { region.write(0, bytes_of("x")); }, Code::io, {address});
    served.start(address);
    require_error("a read from its successor", [&] { read_of(region, 0, 1); }, Code::changed, {"restarted"});
    require_equal(read_of(peer.open(kind), 0, 9000), served.contents.substr(0, 9000), "a region opened anew");
  }
}

/// The child may fall back to another component.
void survives_fork(Run& run) {
  Served served(run, {{"transport", ""}, {"transport_" + run.name + "_priority", "1000"}});
  const Peer peer = served.connect();
  const Region region = peer.open("exposed");
  require(run.is_layer || peer.selection().selected == run.name, "the parent does not use it");
  require_equal(read_of(region, 0, size), served.contents, "the parent's read");
  in_forked_child([&] {
    require_equal(read_of(region, 0, size), served.contents, "the child's read");
    served.server.reset();
  });
  require_equal(read_of(region, 0, size), served.contents, "the parent's next read");
}

constexpr std::array checks{Check{"connects a client to a server", connects},
                            Check{"reads ranges", on_each_kind<reads_ranges>},
                            Check{"gathers rows of any size", on_each_kind<gathers_rows>},
                            Check{"puts rows where the batch wants them", on_each_kind<scatters_rows>},
                            Check{"shows a write to other clients once it has returned", on_each_kind<shows_writes>},
                            Check{"serves many threads on few channels", on_each_kind<serves_many_threads>},
                            Check{"reaches memory that a client allocates", allocates},
                            Check{"reports a server that has gone, and its successor", notices_a_restart},
                            Check{"works in a parent that forks", survives_fork}};

}  // namespace

Suite transport_suite() { return checks; }

}  // namespace tenon::check
