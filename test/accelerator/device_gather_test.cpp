// `Table::gather` into device memory, over every component.
#include <thread>

#include "test/accelerator/fixture.hpp"
#include "test/support/expect.hpp"
#include "test/support/scratch.hpp"

namespace tenon::test {
namespace {

using accelerator::Memory;

class DeviceGather : public OnEachAccelerator {
 protected:
  [[nodiscard]] Table open(std::uint64_t row_bytes, const Parameters& parameters = {}) const {
    return {context_with(parameters), path, {.dtype = "uint8", .row_shape = {row_bytes}}};
  }

  [[nodiscard]] bool holds(const Memory& memory, const Table& table, const Ids& ids) const {
    return fetch(memory.data(), memory.size()) == plain_gather(contents, {.bytes = table.row_bytes()}, ids);
  }

  Scratch scratch;
  Random random{12};
  std::string contents = random_bytes(random, 4'000'000);
  std::string path = scratch.write("table", contents);
};

TEST_P(DeviceGather, MatchesAPlainLoopForAnyRowSizeStagingAndCache) {
  for (const std::uint64_t row_bytes : {1U, 400U, 100'000U}) {
    for (const char* staging : {"4k", "64k", "8m"}) {
      for (const char* batch : {"cached", "0", "150k", "1g"}) {
        const bool cached = std::string_view(batch) == "cached";
        cached ? (void)scratch.read("table") : evict(path);
        const Table table = open(row_bytes, {{"accelerator_base_staging", staging},
                                             {"accelerator_base_uncached_batch", cached ? "1g" : batch}});
        const Ids ids =
            random_ids(random, 1 + random() % std::min<std::size_t>(20'000, 3'000'000 / row_bytes), table.rows());
        const Memory out = device().allocate(ids.size() * row_bytes);
        table.gather(ids, out);
        EXPECT_TRUE(holds(out, table, ids)) << row_bytes << " " << staging << " " << batch;
      }
    }
  }
}

TEST_P(DeviceGather, FromServedShards) {
  const Context small =
      context_with({{"transport_base_key_file", scratch.path("key")}, {"accelerator_base_staging", "64k"}});
  std::array servers{transport::Server(small), transport::Server(small)};
  for (const std::uint64_t index : {0U, 1U}) {
    serve(servers[index], "t", path,
          {.shard = Part{index, 2}, .preload = index == 0, .layout = RawLayout{"uint8", {400}}});
    servers[index].start();
  }
  const Table table(small, "tenon://" + servers[1].address() + "," + servers[0].address() + "/t");
  const Ids ids = random_ids(random, 1000, table.rows());
  const Memory out = device().allocate(ids.size() * table.row_bytes());
  table.gather(ids, out);
  EXPECT_TRUE(holds(out, table, ids));
}

TEST_P(DeviceGather, ComesAfterTheWorkInTheCallersStreamAndIsDoneOnReturn) {
  const Table table = open(400, {{"accelerator_base_staging", "64k"}});
  const Ids ids = random_ids(random, 1000, table.rows());
  const Memory out = device().allocate(ids.size() * 400);
  const accelerator::Stream stream = device().make_stream();
  stream.fill(out.data(), std::byte{'!'}, out.size());
  table.gather_async(ids, Buffer::on_device(out.data(), out.size(), stream.native())).wait();
  EXPECT_TRUE(holds(out, table, ids));
  stream.wait();
  EXPECT_TRUE(holds(out, table, ids));
}

TEST_P(DeviceGather, ThreadsShareATableAcrossDevices) {
  const Table table = open(400, {{"accelerator_base_staging", "16k"}});
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      Random own(seed);
      const Memory out = devices[seed % devices.size()].allocate(500 * 400);
      for (int batch = 0; batch < 5; ++batch) {
        const Ids ids = random_ids(own, 500, table.rows());
        table.gather(ids, out);
        EXPECT_TRUE(holds(out, table, ids));
      }
    });
  }
}

TEST_P(DeviceGather, PinnedMemoryIsHostMemory) {
  const Memory out = device().allocate_pinned(800);
  const Table table = open(400);
  table.gather(Ids{7, 3}, out);
  EXPECT_TRUE(holds(out, table, {7, 3}));
}

TEST_P(DeviceGather, ARequestKeepsItsMemoryAlive) {
  const Table table = open(400);
  const Ids ids = random_ids(random, 5000, table.rows());
  Memory memory = device().allocate(ids.size() * 400);
  const void* const data = memory.data();
  const Request request = table.gather_async(ids, std::exchange(memory, {}));
  request.wait();
  EXPECT_EQ(accelerator::locate(context, data).kind, accelerator::Kind::device);
}

TEST_P(DeviceGather, AColdDenseBatchIsStillOneScan) {
  evict(path);
  if (is_resident(path, 0)) {
    GTEST_SKIP() << "the working directory is in memory, so no file in it is cold";
  }
  const Context own = context_with({{"accelerator_base_staging", "16k"}});
  const Table table(own, path, {.dtype = "uint8", .row_shape = {400}});
  const std::uint64_t to_open = own.counters()["io.bytes_read"];
  table.gather(random_ids(random, 5000, table.rows()), device().allocate(5000 * 400));
  EXPECT_LE(own.counters()["io.bytes_read"] - to_open, contents.size() + 4096);
  EXPECT_EQ(own.counters()["io.gathers"], 1);
}

TEST_P(DeviceGather, ChecksIdsAndTheBufferBeforeAnyDataMoves) {
  const Table table = open(4, {{"accelerator_base_staging", "4k"}});
  const Memory out = device().allocate(4U << 20U);
  device().fill(out.data(), std::byte{'?'}, out.size());
  Ids ids(out.size() / 4, 0);
  ids.back() = -1;
  EXPECT_TRUE(fails([&] { table.gather(ids, out); }, Code::out_of_range, {"position 1048575"}));
  EXPECT_TRUE(fails([&] { table.gather(Ids{0, 0}, Buffer::on_device(out.data() + out.size() - 4, 8)); },
                    Code::invalid_argument, {"ends after 4"}));
  std::string host(4, '?');
  EXPECT_TRUE(fails([&] { table.gather(Ids{0}, Buffer::on_device(host.data(), 4)); }, Code::invalid_argument,
                    {"given as device memory", is_gpu() ? "is host memory" : "accelerator/null"}));
  EXPECT_TRUE(fetch(out.data(), out.size()) == std::string(out.size(), '?'));
}

INSTANTIATE_TEST_SUITE_P(Each, DeviceGather, testing::ValuesIn(OnEachAccelerator::components()),
                         [](const auto& it) { return it.param; });

}  // namespace
}  // namespace tenon::test
