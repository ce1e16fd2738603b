// What the framework does around any queue: resuming, draining, and choosing how to gather.
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include <numeric>
#include <thread>

#include <tenon/io/executor.hpp>
#include <tenon/io/file.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/mapping.hpp>
#include <tenon/storage/object.hpp>
#include <tenon/table/table.hpp>

#include "test/doubles/unruly_io.hpp"
#include "test/support/expect.hpp"
#include "test/support/scratch.hpp"

namespace tenon::test {
namespace {

class ColdFile : public testing::Test {
 protected:
  static constexpr io::Rows rows{.offset = 128, .bytes = 400, .count = 80'000};

  void SetUp() override {
    struct statfs system{};
    statfs(path.c_str(), &system);
    if (system.f_type == TMPFS_MAGIC) {
      GTEST_SKIP() << "the build directory is in memory, so no file in it is cold";
    }
    mischief = {};
    evict(path);
  }

  void open(const Parameters& parameters = {}) {
    Application application = tenon_application();
    application.components.push_back(unruly);
    context = Context(application, parameters, [this](const Message& it) { messages.emplace_back(it.text); });
    table = table_in(path);
  }

  /// Opening reads its start, which is evicted again.
  Table table_in(const std::string& file) {
    const bool was_cold = !is_resident(file, 0);
    Table opened(context, file, {"uint8", {rows.bytes}, rows.offset});
    evict(file, was_cold ? 0 : 1U << 30U);
    return opened;
  }

  /// Checks the rows, and returns what the gather added to each counter.
  std::map<std::string, std::uint64_t> gather(const Ids& ids) {
    auto before = context.counters();
    std::string out(ids.size() * rows.bytes, '?');
    table->gather(ids, out);  // NOLINT(bugprone-unchecked-optional-access)
    EXPECT_TRUE(out == plain_gather(contents, rows, ids));
    auto added = context.counters();
    for (auto& [name, count] : added) {
      count -= before[name];
    }
    return added;
  }

  /// Caches the file up to `size`, and no further. Some hosts page out what is not mapped, even with memory to spare.
  void keep_cached(std::size_t size) {
    (void)scratch.read("table");
    evict(path, size);
    kept_cached = sdk::Mapping::of_file(sdk::Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC)).get(), 0, size);
    kept_cached.advise(MADV_RANDOM);
    ASSERT_TRUE(std::ranges::equal(kept_cached.bytes(), bytes_of(contents).first(size)));
  }

  Ids any(std::size_t count) { return random_ids(random, count, rows.count); }

  void expect_to_settle_in_the_cache() {
    EXPECT_EQ(gather(any(5000))["io.cached_rows"], 0);
    EXPECT_EQ(context.counters()["io.cache_loads"], 0) << "one batch is no reason to load";
    gather(any(5000));
    auto third = gather(any(5000));
    EXPECT_EQ(third["io.cached_rows"], 5000);
    EXPECT_EQ(third["io.reads"], 0);
  }

  static std::size_t threads() {
    return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
  }

  Scratch scratch;
  Random random{7};
  std::string contents = random_bytes(random, rows.offset + rows.count * rows.bytes);
  std::string path = scratch.write("table", contents);
  sdk::Mapping kept_cached;
  std::vector<std::string> messages;
  Context context;
  std::optional<Table> table;
};

TEST_F(ColdFile, ASinkThatSumsGetsEachRowOnce) {
  const storage::Reader file(context, path);
  const io::Executor executor(context, io::plain_layout({{file.chunk(), rows}}, rows.bytes));
  const auto sum_of = [](std::span<const std::byte> row) {
    return std::transform_reduce(row.begin(), row.end(), 0U, std::plus(), std::to_integer<unsigned>);
  };
  for (const bool is_cached : {false, true}) {
    is_cached ? keep_cached(contents.size()) : evict(path);
    const Ids ids = any(5000);
    std::vector<unsigned> sums(ids.size());
    const RowBatch batch(path, rows.count, sizeof(unsigned), ids, std::as_writable_bytes(std::span(sums)));
    const auto take = [&](std::size_t first, io::Sink::Rows some, io::Sink::Scratch /*scratch*/) {
      for (const std::byte* const row : some) {
        sums[first++] += sum_of({row, rows.bytes});
      }
    };
    executor.gather(batch, {take, &context.state<io::Copiers>(), rows.bytes});
    const std::string expected = plain_gather(contents, rows, ids);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      ASSERT_EQ(sums[i], sum_of(bytes_of(expected).subspan(i * rows.bytes, rows.bytes)));
    }
  }
}

TEST_F(ColdFile, AFileThatIsCutShortUnderASinkIsAnError) {
  const Context alone(Parameters{{"io_base_copy_threads", "1"}});
  const storage::Reader file(alone, path);
  const io::Executor executor(alone, io::plain_layout({{file.chunk(), rows}}, rows.bytes));
  keep_cached(contents.size());
  const Ids ids{0, 1, static_cast<std::int64_t>(rows.count - 1)};
  const Ids groups{0, 3};
  std::size_t count = 0;
  const auto take = [&](std::size_t /*first*/, io::Sink::Rows some, io::Sink::Scratch /*scratch*/) {
    for (const std::byte* const row : some) {
      if (++count == 3) {
        EXPECT_EQ(truncate(path.c_str(), static_cast<off_t>(contents.size() / 2)), 0);
        (void)*static_cast<const volatile std::byte*>(row);
        ADD_FAILURE() << "the row was not in the file's mapping";
      }
    }
  };
  EXPECT_THROW(executor.gather(RowBatch(path, rows.count, rows.bytes, ids),
                               {take, &alone.state<io::Copiers>(), rows.bytes, 0, groups}),
               Error);
  EXPECT_EQ(count, 3) << "rows that cannot be read do not reach the sink";
}

TEST_F(ColdFile, ShortInterruptedAndRefusedOperationsAreResumed) {
  open();
  mischief.result = [&](io::Operation operation) {
    const std::uint64_t dice = random() % 4;
    operation.size = dice == 0 ? operation.size / 2 + 1 : operation.size;
    return dice == 1 ? -EINTR : dice == 2 ? -EAGAIN : perform(operation).result;
  };
  EXPECT_GT(gather(any(300))["io.retries"], 100);
  const io::File copy(context, scratch.path("copy"), io::Access::create);
  for (std::size_t at = 0; at < 100'000; at += 10'000) {
    copy.write(at, bytes_of(contents).subspan(at, 10'000));
    copy.sync();
  }
  EXPECT_TRUE(scratch.read("copy") == contents.substr(0, 100'000));
}

TEST_F(ColdFile, AnErrorIsThrownOnlyAfterEverythingHasDrained) {
  open({{"io_base_cache_share", "0"}});
  std::uint64_t bad_offset = 0;
  int started = 0;
  mischief.result = [&](const io::Operation& operation) {
    bad_offset = ++started == 5 ? operation.offset : bad_offset;
    return started == 5 ? -EIO : started == 6 ? -ENOSPC : perform(operation).result;
  };
  try {
    gather(any(300));
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.what(),
              "cannot read " + path + " at offset " + std::to_string(bad_offset) + ": Input/output error");
  }
  EXPECT_EQ(mischief.in_flight, 0);
  EXPECT_LE(started, 5 + 32) << "nothing starts after an error";
  EXPECT_GT(gather(any(300))["io.reads"], 0);
}

TEST_F(ColdFile, AFileSystemThatRefusesDirectReadsIsReadBuffered) {
  open({{"io_base_cache_share", "0"}});
  mischief.result = [](const io::Operation& operation) {
    return operation.direct ? -EINVAL : perform(operation).result;
  };
  gather(any(300));
  evict(path);
  auto second = gather(any(300));
  EXPECT_GT(second["io.buffered_reads"], 0);
  EXPECT_EQ(second["io.retries"], 0) << "the refusal is remembered";
}

TEST_F(ColdFile, WithNoQueueToBeHadItWarnsAndStillWorks) {
  mischief.queues_left = 0;
  open();
  gather(any(300));
  EXPECT_EQ(context.counters()["io.fallbacks"], 1);
  EXPECT_THAT(messages, testing::ElementsAre(testing::HasSubstr("no more queues")));
}

TEST_F(ColdFile, ABrokenQueueIsReplaced) {
  mischief.broken = true;
  open({{"io_base_cache_share", "0"}, {"io_base_queues", "1"}});
  EXPECT_EQ(gather(any(300))["io.queue_slots"], 32);
  mischief.broken = false;
  EXPECT_EQ(gather(any(300))["io.queue_slots"], 32);
  EXPECT_EQ(gather(any(300))["io.queue_slots"], 0);
}

TEST_F(ColdFile, OnePassLoadsNothingAndTheSecondOnlyWhatWasVisited) {
  open();
  const auto pass = [&] {
    Ids ids(2000);
    for (std::int64_t first = 0; first < 12'000; first += 4000) {
      std::ranges::generate(ids, [id = first - 2]() mutable { return id += 2; });
      gather(ids);
    }
  };
  pass();
  EXPECT_EQ(context.counters()["io.cache_loads"], 0);
  pass();
  EXPECT_EQ(context.counters()["io.cache_loads"], 1);
  EXPECT_FALSE(is_resident(path, rows.start(72'000)));
}

TEST_F(ColdFile, SmallBatchesInOrderAreReadAhead) {
  open({{"io_base_cache_share", "0"}});
  Ids ids(32);
  for (std::int64_t first = 0; first < 3200; first += 32) {
    std::iota(ids.begin(), ids.end(), first);
    gather(ids);
  }
  EXPECT_LE(context.counters()["io.direct_reads"], 1);
  EXPECT_TRUE(eventually([&] { return is_resident(path, rows.start(3300)); }));
}

TEST_F(ColdFile, AFewColumnsOfWideRowsReadLittleElse) {
  open({{"io_base_cache_share", "0"}});
  const Table wide(context, path, {"uint8", {400'000}, rows.offset});
  evict(path);
  const std::uint64_t before = context.counters()["io.bytes_read"];
  const Ids ids = random_ids(random, 40, wide.rows());
  std::string out(ids.size() * 10, '?');
  wide.gather_columns(ids, {70'000, 10}, out);
  EXPECT_EQ(out, plain_gather(contents, {rows.offset + 70'000, 10, wide.rows(), 400'000}, ids));
  EXPECT_LE(context.counters()["io.bytes_read"] - before, ids.size() * 8192);
  EXPECT_TRUE(fails([&] { wide.gather_columns(ids, {399'991, 10}, out); }, Code::out_of_range, {"end of a row"}));
}

TEST_F(ColdFile, AMissThatTheSampleDidNotSeeCostsOnlyItsOwnPages) {
  open({{"io_base_cache_share", "0"}, {"io_base_copy_threads", "1"}});
  std::string row(rows.bytes, '?');
  io::File(context, path).read(rows.offset, writable(row));
  Ids ids(100'000, 0);
  std::ranges::generate(std::span(ids).first(20), [id = 0]() mutable { return id += 3000; });
  rusage before{};
  rusage after{};
  getrusage(RUSAGE_THREAD, &before);
  gather(ids);
  getrusage(RUSAGE_THREAD, &after);
  EXPECT_LE((after.ru_inblock - before.ru_inblock) * 512, 20 * 4 * getpagesize());
}

TEST_F(ColdFile, TablesShareTheThreadsThatLoadThem) {
  open({{"io_base_load_threads", "1"}, {"io_base_copy_threads", "1"}});
  const std::size_t before = threads();
  std::vector<std::optional<Table>> kept;
  for (int number = 0; number < 3; ++number) {
    gather(any(5000));
    gather(any(5000));
    const std::string next = scratch.write(std::to_string(number), contents);
    kept.push_back(std::exchange(table, table_in(next)));
    evict(next);
  }
  EXPECT_EQ(context.counters()["io.cache_loads"], 3);
  EXPECT_LE(threads(), before + 1);
}

TEST_F(ColdFile, DuplicatesAreReadOnce) {
  open();
  Ids ids;
  for (int repeat = 0; repeat < 500; ++repeat) {
    ids.insert(ids.end(), {70'000, 3, 40'000});
  }
  auto counted = gather(ids);
  EXPECT_LE(counted["io.reads"], 3);
  EXPECT_LE(counted["io.bytes_read"], 3 * 8192);
}

TEST_F(ColdFile, SparseRowsFillTheQueueAndDenseOnesAreScanned) {
  open({{"io_base_cache_share", "0"}});
  Ids sparse(100);
  std::ranges::generate(sparse, [id = 0]() mutable { return id += 700; });
  auto counted = gather(sparse);
  EXPECT_EQ(counted["io.reads"], 100);
  EXPECT_EQ(mischief.deepest, 32);
  EXPECT_LE(counted["io.bytes_read"], 100 * 8192);
  counted = gather(any(50'000));
  EXPECT_LT(counted["io.reads"], 200);
  EXPECT_LE(counted["io.bytes_read"], contents.size() + 4096);
}

TEST_F(ColdFile, TheCachedHalfIsNotReadAgain) {
  keep_cached(16U << 20U);
  open();
  auto counted = gather(any(20'000));
  EXPECT_GT(counted["io.cached_rows"], 9000);
  EXPECT_LT(counted["io.cached_rows"], 11'000);
  EXPECT_LT(counted["io.bytes_read"], contents.size() * 6 / 10);
}

TEST_F(ColdFile, RepeatedBatchesSettleInTheCache) {
  open();
  expect_to_settle_in_the_cache();
}

TEST_F(ColdFile, TheySettleWithoutAMappingToo) {
  open({{"io_base_mmap", "off"}});
  expect_to_settle_in_the_cache();
  std::ifstream maps("/proc/self/maps");
  EXPECT_THAT(std::string(std::istreambuf_iterator<char>(maps), {}), testing::Not(testing::HasSubstr(path)));
}

TEST_F(ColdFile, TheySettleForAUserWhoDoesNotOwnTheFile) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "only root can act as another user";
  }
  open();
  EXPECT_TRUE(passes_in_child([&] {
    ASSERT_EQ(setuid(65534), 0);
    expect_to_settle_in_the_cache();
  }));
}

TEST_F(ColdFile, SmallBatchesSettleToo) {
  open();
  gather(any(4));
  gather(any(4));
  EXPECT_EQ(context.counters()["io.cache_loads"], 0) << "a few rows do not earn a load";
  int in_a_row = 0;
  for (int batch = 0; batch < 50'000 && in_a_row < 200; ++batch) {
    in_a_row = gather(any(4))["io.cached_rows"] == 4 ? in_a_row + 1 : 0;
  }
  EXPECT_EQ(in_a_row, 200);
  EXPECT_EQ(context.counters()["io.cache_loads"], 1);
}

TEST_F(ColdFile, CopyThreadsStayWithinTheCpuSet) {
  keep_cached(contents.size());
  open();
  gather(any(50'000));
  EXPECT_TRUE(passes_in_child([&] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    sched_setaffinity(0, sizeof one, &one);
    const std::size_t before = threads();
    EXPECT_EQ(gather(any(50'000))["io.cached_rows"], 50'000);
    EXPECT_EQ(threads(), before);
  }));
}

TEST(MemoryBudget, IsTheLeastOfTheNodeAndEachCgroup) {
  const Scratch root;
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  EXPECT_EQ(sdk::available_memory(root.path()), 8000 * 1024);
  root.write("proc/self/cgroup", "4:memory:/slurm/job\n3:cpu:/x\n0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/memory.max", "5000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 3000\nshmem 500\n");
  EXPECT_EQ(sdk::available_memory(root.path()), 3500);
  root.write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "3000\n");
  root.write("sys/fs/cgroup/memory/slurm/job/memory.stat", "rss 1\ntotal_rss 1000\n");
  EXPECT_EQ(sdk::available_memory(root.path()), 2000);
}

TEST(CpuQuota, IsTheLeastOfEachCgroupRoundedUp) {
  const Scratch root;
  root.write("proc/self/cgroup", "3:cpu,cpuacct:/x\n2:cpuset:/y\n0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/x/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/x/cpu.cfs_quota_us", "-1\n");
  EXPECT_GT(sdk::cpu_quota(root.path()), 1024);
  root.write("sys/fs/cgroup/job/cpu.max", "450000 100000\n");
  EXPECT_EQ(sdk::cpu_quota(root.path()), 5);
  root.write("sys/fs/cgroup/cpu,cpuacct/x/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(sdk::cpu_quota(root.path()), 2);
}

}  // namespace
}  // namespace tenon::test
