// `Table::pin`, `enqueue` and `synchronize`, over every component.
#include <fcntl.h>

#include <filesystem>
#include <thread>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/mapping.hpp>

#include "test/accelerator/fixture.hpp"
#include "test/support/expect.hpp"
#include "test/support/scratch.hpp"

namespace tenon::test {
namespace {

using accelerator::Memory;
using accelerator::Stream;

class Enqueue : public OnEachAccelerator {
 protected:
  /// A context whose warnings the test sees.
  Context listening(Parameters parameters = {}) {
    parameters["accelerator"] = GetParam();
    parameters.try_emplace("accelerator_base_staging", "64k");
    return Context(parameters, [this](const Message& it) { warnings += it.text; });
  }

  Table open(std::uint64_t row_bytes, bool is_pinned, const Ids& hot = {}) {
    const Table table(own, path, {.dtype = "uint8", .row_shape = {row_bytes}});
    if (is_pinned) {
      table.pin(device(), hot);
    }
    return table;
  }

  template <class T>
  [[nodiscard]] Memory on_device(const std::vector<T>& ids) const {
    Memory memory = device().allocate(ids.size() * sizeof(T));
    device().copy(memory.data(), ids.data(), memory.size());
    return memory;
  }

  template <class T = std::int64_t>
  static IdBuffer ids_in(const Memory& memory) {
    return IdBuffer::on_device(reinterpret_cast<const T*>(memory.data()), memory.size() / sizeof(T));
  }

  [[nodiscard]] Memory room(std::size_t bytes) const {
    Memory memory = device().allocate(bytes);
    device().fill(memory.data(), std::byte{'?'}, bytes);
    return memory;
  }

  /// With zeros for a bad id.
  [[nodiscard]] bool holds(const Memory& out, const Ids& ids) const {
    const std::size_t width = out.size() / ids.size();
    std::string expected;
    for (const std::int64_t id : ids) {
      const auto row = static_cast<std::size_t>(id);
      expected += row < contents.size() / width ? contents.substr(row * width, width) : std::string(width, '\0');
    }
    return fetch(out.data(), out.size()) == expected;
  }

  [[nodiscard]] bool has_kernel() const { return is_gpu() && device().load_kernel().empty(); }
  [[nodiscard]] std::uint64_t kernel_gathers() const { return own.counters()["accelerator.kernel_gathers"]; }

  Scratch scratch;
  Random random{17};
  std::string contents = random_bytes(random, 1'200'000);
  std::string path = scratch.write("table", contents);
  std::string warnings;
  Context own = listening();
};

TEST_P(Enqueue, GivesTheRowsOfAnyLayoutForIdsOfAnyKind) {
  for (int round = 0; round < 24; ++round) {
    const std::uint64_t width = std::array{1U, 16U, 77U, 160U, 400U, 4100U}[random() % 6];
    std::vector<std::string> parts;
    std::string all;
    const std::uint64_t offset = random() % 2 == 0 ? 4096 : random() % 50;
    for (std::size_t left = 1 + random() % 5; left > 0; --left) {
      const std::string rows = random_bytes(random, random() % 300 * width);
      parts.push_back(scratch.write("part" + std::to_string(left), std::string(offset, 'h') + rows));
      all += rows;
    }
    contents = all;
    const Table table = Table::join(own, parts, {.layout = RawLayout{"uint8", {width}, offset}});
    const bool is_pinned = round % 4 != 0;
    if (is_pinned) {
      table.pin(device(), random_ids(random, random() % 2 * 40, table.rows()));
    }
    const Ids ids = random_ids(random, 1 + random() % (width < 1000 && round % 2 == 0 ? 6000 : 200), table.rows());
    const std::vector<std::int32_t> narrow(ids.begin(), ids.end());
    const std::array kept{on_device(ids), on_device(narrow)};
    const std::array<IdBuffer, 4> kinds{ids, narrow, ids_in(kept[0]), ids_in<std::int32_t>(kept[1])};
    const Memory out = room(ids.size() * width);
    const Stream stream = device().make_stream();
    const std::uint64_t before = kernel_gathers();
    random() % 4 == 0 ? table.gather(kinds[random() % 4], out, stream.native())
                      : (void)table.enqueue(kinds[random() % 4], out, stream.native());
    table.synchronize();
    ASSERT_TRUE(holds(out, ids)) << round;
    ASSERT_EQ(kernel_gathers() - before, is_pinned && has_kernel()) << round << warnings;
  }
}

TEST_P(Enqueue, ReturnsAtOnceAndKeepsTheStreamsOrder) {
  for (const bool is_pinned : {false, true}) {
    const Table table = open(400, is_pinned);
    const Ids ids = random_ids(random, 3000, table.rows());
    const Memory later = on_device(ids);
    const Memory read = room(later.size());
    const std::array outs{room(ids.size() * 400), room(ids.size() * 400)};
    const Stream stream = device().make_stream();
    table.enqueue(ids_in(later), outs[0], stream.native());  // Allocating may wait for the device.
    table.synchronize();
    std::atomic<bool> is_open = !is_gpu();
    stream.call([](void* it) { static_cast<std::atomic<bool>*>(it)->wait(false); }, &is_open);
    stream.copy(read.data(), later.data(), later.size());
    stream.fill(outs[0].data(), {}, outs[0].size());
    const std::uint64_t number = table.enqueue(ids_in(read), outs[0], stream.native());
    stream.copy(outs[1].data(), outs[0].data(), outs[0].size());
    stream.fill(read.data(), std::byte{0xff}, read.size());
    EXPECT_EQ(table.finished() < number, is_gpu());
    is_open = true;
    is_open.notify_all();
    stream.wait();
    table.synchronize();
    EXPECT_TRUE(holds(outs[1], ids) && table.finished() == number);
  }
}

TEST_P(Enqueue, CopiesOrdinaryHostIdsAndReusesItsScratchMemory) {
  for (const bool is_pinned : {false, true}) {
    const Table table = open(100, is_pinned);
    const std::array streams{device().make_stream(), device().make_stream()};
    std::vector<std::pair<Ids, Memory>> batches(8);
    std::ranges::generate(batches, [&] { return std::pair(random_ids(random, 2500, table.rows()), room(250'000)); });
    for (std::size_t i = 0; i < batches.size(); ++i) {
      Ids reused = batches[i].first;
      table.enqueue(reused, batches[i].second, streams[i % 2].native());
      std::ranges::fill(reused, -1);
    }
    table.synchronize();
    EXPECT_TRUE(std::ranges::all_of(batches, [&](const auto& it) { return holds(it.second, it.first); }));
    const std::uint64_t allocations = own.counters()["accelerator.allocations"];
    table.enqueue(batches[0].first, batches[1].second, streams[0].native());
    table.synchronize();
    EXPECT_EQ(own.counters()["accelerator.allocations"], allocations);
  }
}

TEST_P(Enqueue, IdsOnTheDeviceCanFillHostMemory) {
  const Table table = open(400, true);
  const Memory ids = on_device(Ids{7, 3});
  const Memory out = device().allocate_pinned(800);
  table.enqueue(ids_in(ids), out);
  table.synchronize();
  EXPECT_TRUE(holds(out, {7, 3}));
  std::string plain(800, '?');
  table.gather(ids_in(ids), plain);
  EXPECT_EQ(plain, fetch(out.data(), 800));
}

TEST_P(Enqueue, ABadIdGivesZerosAndOneErrorFromTheNextCall) {
  for (const bool is_pinned : {false, true}) {
    for (const std::size_t count : {5U, 3000U}) {
      const Table table = open(100, is_pinned, {1, 2});
      Ids ids = random_ids(random, count, table.rows());
      ids[count - 2] = 12'000;
      const Memory out = room(count * 100);
      table.enqueue(ids, out);
      EXPECT_TRUE(fails([&] { table.synchronize(); }, Code::out_of_range, {path, "id 12000", "outside 0..11999"}));
      EXPECT_TRUE(holds(out, ids));
      table.enqueue(ids, out);
      device().wait();
      std::string row(100, '?');
      EXPECT_TRUE(fails([&] { table.gather(Ids{0}, row); }, Code::out_of_range, {"id 12000"}));
      table.synchronize();
    }
  }
}

TEST_P(Enqueue, AChangedFileIsAnError) {
  const std::array tables{open(400, false), open(400, true)};
  const Memory out = room(800);
  std::ofstream(path, std::ios::app) << "more";
  for (const Table& table : tables) {
    const auto use = [&] {
      table.enqueue(Ids{1, 2}, out);
      table.synchronize();
    };
    EXPECT_TRUE(fails(use, Code::changed, {path}));
    EXPECT_TRUE(fails([&] { table.gather(Ids{1, 2}, out); }, Code::changed, {path}));
  }
  EXPECT_EQ(fetch(out.data(), 800).find("??"), std::string::npos) << "rows that could not be read are zeroed";
}

TEST_P(Enqueue, RowsThatAreNotInALocalFileAreCopied) {
  const Context keyed = listening({{"transport_base_key_file", scratch.path("key")}});
  transport::Server server(keyed);
  serve(server, "t", path, {.layout = RawLayout{"uint8", {75}}});
  server.start();
  const Table table(keyed, "tenon://" + server.address() + "/t");
  table.pin(device(), Ids{5});
  const Ids ids = random_ids(random, 2500, table.rows());
  const Memory out = room(ids.size() * 75);
  table.enqueue(ids, out);
  table.synchronize();
  EXPECT_TRUE(holds(out, ids));
  EXPECT_EQ(keyed.counters()["accelerator.kernel_gathers"], has_kernel());
}

TEST_P(Enqueue, ATableThatCannotBePinnedSaysWhyAndStillWorks) {
  std::filesystem::resize_file(path, std::uint64_t{1} << 42U);
  const Table table = open(4096, false);
  EXPECT_TRUE(fails([&] { table.pin(device()); }, Code::out_of_memory, {"cannot pin", "4194304 MiB", "unpinned"}));
  EXPECT_TRUE(fails([&] { table.pin(device(), Ids{-1}); }, Code::out_of_range, {"id -1"}));
  const Memory out = room(4096);
  table.enqueue(Ids{3}, out);
  table.synchronize();
  EXPECT_TRUE(holds(out, {3}));
}

TEST_P(Enqueue, BadArgumentsAreRefusedAtOnce) {
  const Table table = open(8, true);
  const Memory out = room(16);
  const Ids host{0, 0};
  EXPECT_TRUE(fails([&] { table.enqueue(Ids{0}, out); }, Code::invalid_argument, {"exactly 1 rows"}));
  EXPECT_TRUE(fails([&] { table.enqueue(ids_in(out), out); }, Code::invalid_argument, {"overlaps"}));
  EXPECT_TRUE(fails([&] { table.enqueue(IdBuffer::on_device(host.data(), 2), out); }, Code::invalid_argument));
  if (devices.size() > 1) {
    const Memory elsewhere = devices.front().allocate(16);
    EXPECT_TRUE(fails([&] { table.enqueue(ids_in(elsewhere), out); }, Code::invalid_argument, {"ids are on GPU 0"}));
  }
}

TEST_P(Enqueue, ThreadsShareAPinnedTableAndDestroyingItWaits) {
  std::vector<std::pair<Ids, Memory>> batches(8);
  std::ranges::generate(batches, [&] { return std::pair(random_ids(random, 2100, 30'000), room(2100 * 40)); });
  std::vector<Stream> streams;
  std::generate_n(std::back_inserter(streams), batches.size(), [&] { return device().make_stream(); });
  {
    const Table table = open(40, true);
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < batches.size(); ++i) {
      threads.emplace_back([&, i] {
        i == 4 ? table.pin(device(), Ids{1, 2, 3}) : void();
        table.enqueue(batches[i].first, batches[i].second, streams[i].native());
      });
    }
  }
  EXPECT_TRUE(std::ranges::all_of(batches, [&](const auto& it) { return holds(it.second, it.first); }));
}

/// What only a GPU, or its double, can show.
class EnqueueOnGpu : public Enqueue {
 protected:
  /// In the strictest mode, which is PyTorch's.
  void* capture(const Stream& stream, const std::function<void()>& work) {
    void* graph = nullptr;
    void* replayable = nullptr;
    EXPECT_EQ(vendor("StreamBeginCapture", stream.native(), 0), 0);
    work();
    EXPECT_EQ(vendor("StreamEndCapture", stream.native(), &graph), 0);
    EXPECT_EQ(vendor("GraphInstantiateWithFlags", &replayable, graph, 0ULL), 0);
    return replayable;
  }
};

TEST_P(EnqueueOnGpu, AGraphIsReplayedWithNewIds) {
  ASSERT_EQ(vendor("SetDevice", device().info().index), 0);
  for (const bool is_pinned : {false, true}) {
    // An older HIP cannot capture a host function.
    const bool captures_host = GetParam() == "cuda";
    if (!captures_host && !(is_pinned && has_kernel())) {
      continue;
    }
    const Table table = open(400, is_pinned, {4, 5});
    Ids ids(3000);
    const Memory device_ids = on_device(ids);
    const std::array outs{room(ids.size() * 400), room(ids.size() * 400)};
    const Stream stream = device().make_stream();
    void* const graph = capture(stream, [&] {
      EXPECT_EQ(table.enqueue(ids_in(device_ids), outs[0], stream.native()), 0);
      table.enqueue(captures_host ? IdBuffer(ids) : ids_in(device_ids), outs[1], stream.native());
      EXPECT_TRUE(fails([&] { table.gather(IdBuffer(ids), outs[1], stream.native()); }, Code::invalid_argument,
                        {"use enqueue"}));
    });
    for (const std::int64_t last : {0, -7, 9}) {
      std::ranges::copy(random_ids(random, ids.size(), table.rows()), ids.begin());
      ids.back() = last;
      device().copy(device_ids.data(), ids.data(), device_ids.size());
      ASSERT_EQ(vendor("GraphLaunch", graph, stream.native()), 0);
      if (last < 0) {
        EXPECT_TRUE(fails([&] { table.synchronize(); }, Code::out_of_range, {"id -7"}));
      }
      is_pinned ? table.pin(device(), Ids{last + 7}) : table.synchronize();
      EXPECT_TRUE(holds(outs[0], ids) && holds(outs[1], ids));
    }
  }
}

TEST_P(EnqueueOnGpu, AStreamThatInheritsAHandleDoesNotRaceForScratchMemory) {
  ASSERT_EQ(vendor("SetDevice", device().info().index), 0);
  const Table table = open(400, false);
  const std::array<Ids, 2> ids{Ids{7, 3}, Ids{1, 2}};
  const std::array given{on_device(ids[0]), on_device(ids[1])};
  const std::array outs{room(800), room(800)};
  std::array<void*, 2> streams{};
  ASSERT_EQ(vendor("StreamCreateWithFlags", streams.data(), 1U), 0);
  table.enqueue(ids_in(given[0]), outs[0], streams[0]);
  ASSERT_EQ(vendor("StreamDestroy", streams[0]), 0);
  ASSERT_EQ(vendor("StreamCreateWithFlags", &streams[1], 1U), 0);
  const std::uint64_t allocations = own.counters()["accelerator.allocations"];
  table.enqueue(ids_in(given[1]), outs[1], streams[1]);
  ASSERT_EQ(vendor("StreamSynchronize", streams[1]), 0);
  const bool shares = own.counters()["accelerator.allocations"] == allocations;
  EXPECT_TRUE(holds(outs[1], ids[1]) && (!shares || holds(outs[0], ids[0])));
  EXPECT_EQ(vendor("StreamDestroy", streams[1]), 0);
}

TEST_P(EnqueueOnGpu, FewHostFunctionsArePendingAtOnce) {
  const Table table = open(400, false);
  const Ids ids = random_ids(random, 30'000, table.rows());
  const std::array outs{room(ids.size() * 400), room(400)};
  table.enqueue(ids, outs[0]);
  for (int i = 0; i < 200; ++i) {
    table.enqueue(Ids{i}, outs[1]);
  }
  table.synchronize();
  EXPECT_TRUE(holds(outs[0], ids) && holds(outs[1], {199}));
}

TEST_P(EnqueueOnGpu, ASinkIsNotCalledFromAHostFunction) {
  const Context talkative({{"accelerator", GetParam()}, {"io_base_verbose", "info"}}, [this](const Message& it) {
    warnings += it.text;
    device().make_stream().wait();  // As Python's lock may be held by a thread that does this.
  });
  const Table table(talkative, path, {.dtype = "uint8", .row_shape = {400}});
  const Memory out = room(400);
  warnings.clear();
  table.enqueue(Ids{5}, out);
  table.synchronize();
  EXPECT_THAT(warnings, testing::HasSubstr(path));
}

TEST_P(EnqueueOnGpu, SynchronizingLeavesAnotherCaptureAlone) {
  ASSERT_EQ(vendor("SetDevice", device().info().index), 0);
  const Table table = open(400, true);
  const Memory ids = on_device(Ids{7, 3});
  const Memory out = room(800);
  const std::array streams{device().make_stream(), device().make_stream()};
  if (GetParam() == "cuda") {  // HIP has no event for a replay.
    void* const graph = capture(streams[0], [&] { table.enqueue(ids_in(ids), out, streams[0].native()); });
    ASSERT_EQ(vendor("GraphLaunch", graph, streams[0].native()), 0);
  } else {
    table.enqueue(ids_in(ids), out, streams[0].native());
  }
  capture(streams[1], [&] { table.synchronize(); });
  EXPECT_TRUE(holds(out, {7, 3}));
}

TEST_P(EnqueueOnGpu, KeptRowsAreNeverStalerThanTheFile) {
  const sdk::Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  auto* const mapped = static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
  contents[0] = mapped[0] = 'a';
  const Table table = open(400, true, {0});
  const Memory out = room(400);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // A file's times move in ticks.
  contents[0] = mapped[0] = 'b';
  try {
    table.gather(Ids{0}, out);
    EXPECT_TRUE(holds(out, {0}));
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Code::changed);
  }
  munmap(mapped, 4096);
}

/// What would take a special machine, but for the doubles.
class EnqueueOnDouble : public Enqueue {};

TEST_P(EnqueueOnDouble, AHugeRegionIsRegisteredInPieces) {
  constexpr std::size_t size = std::size_t{600} << 30U;
  std::filesystem::resize_file(path, size);
  const sdk::Mapping mapping = storage::Reader(own, path).chunk()->map();
  const Memory memory = device().map(mapping.bytes().data(), size, true);
  EXPECT_EQ(memory.data(), mapping.bytes().data());
  EXPECT_EQ(accelerator::locate(own, memory.data() + size - 1).kind, accelerator::Kind::pinned);
}

TEST_P(EnqueueOnDouble, EachRuntimesOwnObstacleIsOvercomeOrNamed) {
  if (GetParam() == "rocm") {
    const Memory out = room(400);
    const std::string second = scratch.path("libamdhip64.so");
    std::filesystem::copy_file(std::string(sdk::environment("TENON_TEST_BUILD")) + "/doubles/.libs/libvendor.so",
                               second);
    void* const library = dlopen(second.c_str(), RTLD_NOW);
    EXPECT_TRUE(fails([&] { open(400, false).gather(Ids{1}, out); }, Code::unavailable, {"two HIP runtimes", second}));
    dlclose(library);
    return;
  }
  setenv("FAKE_READ_ONLY", "801", 1);
  const Table table = open(400, true);
  unsetenv("FAKE_READ_ONLY");
  const Memory out = room(800);
  table.gather(Ids{7, 3}, out);
  EXPECT_TRUE(holds(out, {7, 3}));
  EXPECT_EQ(kernel_gathers(), has_kernel());
}

std::vector<std::string> gpus() {
  std::vector<std::string> names = OnEachAccelerator::components();
  std::erase(names, "null");
  return names;
}

INSTANTIATE_TEST_SUITE_P(Each, Enqueue, testing::ValuesIn(OnEachAccelerator::components()),
                         [](const auto& it) { return it.param; });
INSTANTIATE_TEST_SUITE_P(Each, EnqueueOnGpu, testing::ValuesIn(gpus()), [](const auto& it) { return it.param; });
INSTANTIATE_TEST_SUITE_P(Each, EnqueueOnDouble,
                         testing::ValuesIn(sdk::environment("FAKE_GPU").empty() ? std::vector<std::string>() : gpus()),
                         [](const auto& it) { return it.param; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EnqueueOnDouble);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EnqueueOnGpu);

}  // namespace
}  // namespace tenon::test
