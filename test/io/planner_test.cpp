#include "frameworks/io/gather/planner.hpp"

#include <gmock/gmock.h>

#include <tenon/sdk/radix_sort.hpp>

#include "test/support/scratch.hpp"

namespace tenon::test {
namespace {

TEST(Planner, ReadsAreAlignedBoundedDisjointAndComplete) {
  Random random(8);
  const io::Scatter every_other{2, {{.count = 9, .stored = 4, .target = 2}}};
  for (int round = 0; round < 500; ++round) {
    const std::size_t alignment = std::size_t{1} << (random() % 8);
    const io::Costs costs{
        .alignment = alignment, .max_gap = random() % 500, .max_read = alignment * (1 + random() % 40)};
    const std::size_t starts = 1 + random() % 50'000;
    const std::size_t longest = 1 + random() % 200;
    const std::string contents = random_bytes(random, starts + 200 + alignment);
    std::vector<io::Pick> picks(1 + random() % 300);
    std::string out(picks.size() * 200, '?');
    std::string expected = out;
    std::uint64_t end = 0;
    for (std::size_t i = 0; i < picks.size(); ++i) {
      io::Pick& pick = picks[i] = {random() % starts, 1 + random() % longest, &writable(out)[i * 200], nullptr};
      if (random() % 4 != 0) {
        expected.replace(i * 200, pick.size, contents, pick.offset, pick.size);
      } else {
        pick = {pick.offset, 34, pick.target, &every_other};
        for (std::size_t repeat = 0; repeat < 9; ++repeat) {
          expected.replace(i * 200 + 2 * repeat, 2, contents, pick.offset + 4 * repeat, 2);
        }
      }
      end = std::max(end, pick.offset + pick.size);
    }
    std::ranges::sort(picks, {}, &io::Pick::offset);
    io::Planner planner(picks, costs);
    std::uint64_t covered = 0;
    while (const auto extent = planner.next()) {
      ASSERT_TRUE(extent->offset >= covered && extent->offset % alignment == 0 && extent->size % alignment == 0 &&
                  extent->size > extent->padding && extent->size <= costs.max_read)
          << round;
      covered = extent->offset + extent->size;
      ASSERT_LE(covered - extent->padding, end);
      const std::string data = contents.substr(extent->offset, extent->size);
      if (extent->target != nullptr) {
        std::memcpy(extent->target, data.data(), data.size());
      } else {
        io::Planner::deliver(*extent, bytes_of(data).data());
      }
    }
    ASSERT_TRUE(out == expected) << round;
  }
}

TEST(Planner, MergesExactlyUpToTheGap) {
  std::array<std::byte, 10> out{};
  const std::array<io::Pick, 3> picks{{{0, 10, out.data(), {}}, {30, 10, out.data(), {}}, {70, 10, out.data(), {}}}};
  io::Planner planner(picks, {.max_gap = 20, .max_read = 1000});
  EXPECT_EQ(planner.next().value_or(io::Extent{}).size, 40);
  EXPECT_EQ(planner.next().value_or(io::Extent{}).offset, 70);
  EXPECT_FALSE(planner.next());
}

TEST(RadixSort, SortsKeysOfAnyWidth) {
  Random random(9);
  for (const unsigned unused_bits : {0U, 1U, 30U, 55U}) {
    std::vector<io::Wanted> items(3000);
    std::vector<std::uint64_t> keys;
    for (io::Wanted& item : items) {
      keys.push_back(item.row = random() >> unused_bits << unused_bits / 8);
    }
    io::radix_sort(items, &io::Wanted::row);
    std::ranges::sort(keys);
    EXPECT_TRUE(std::ranges::equal(items, keys, {}, &io::Wanted::row));
  }
}

}  // namespace
}  // namespace tenon::test
