// Tenon's gather from another process. WAY is the component.
#include <tenon/sdk/shard_info.hpp>
#include <tenon/tenon.hpp>

#include "two_processes.hpp"

int main(int argc, char** argv) {
  const bench::Trial trial(argc, argv);
  const tenon::Parameters parameters{{"transport", trial.way}};
  const std::uint64_t rows = bench::table_bytes / trial.row_bytes;
  const auto owner = [&](const bench::Tell& tell) {
    tenon::transport::Server server{tenon::Context(parameters)};
    // As `tenon serve --preload` describes its tables.
    const tenon::table::ShardInfo shard{
        .dtype = "uint8", .row_shape = {trial.row_bytes}, .rows = rows, .allows_row_cache = true};
    const std::size_t bytes = rows * trial.row_bytes;
    server.allocate("table", bytes, {.metadata = shard.encode()},
                    [](std::span<std::byte> memory) { bench::fill(memory.data(), memory.size()); });
    server.start();
    tell(server.address());
    pause();
  };
  bench::in_two_processes(owner, [&](const std::string& address) {
    const tenon::Table table(tenon::Context(parameters), "tenon://" + address + "/table");
    trial.time([&](const bench::Ids& ids, std::span<std::byte> out) { table.gather(ids, out); });
  });
}
