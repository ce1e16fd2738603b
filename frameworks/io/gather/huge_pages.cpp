#include "frameworks/io/gather/huge_pages.hpp"

#include <algorithm>
#include <array>

#include <tenon/sdk/limits.hpp>

#include "frameworks/io/gather/local_chunk.hpp"

namespace tenon::io {
namespace {

constexpr std::uint64_t huge_page = sdk::Mapping::huge_page;
constexpr std::uint64_t least_table = 32U << 20U;  // The processor's own tables cover less than this.

}  // namespace

HugePages::HugePages(const Context& context, const Engine& engine, const Layout& layout)
    : engine_(&engine),
      layout_(&layout),
      size_(layout.traits.rows * layout.traits.row_bytes),
      due_(size_ < least_table ? UINT64_MAX : size_ / 8),
      tasks_(context, 1) {}

void HugePages::move_all() {
  try {
    if (size_ <= sdk::available_memory() / 100 * engine_->tuning.cache_share) {
      (void)std::ranges::all_of(layout_->extents(0, layout_->traits.rows, huge_page),
                                [this](const ChunkRange& range) { return move(range); });
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a gather will report what is wrong with the file.
  }
  ++engine_->counters.huge_page_passes;
}

bool HugePages::move(const ChunkRange& range) {
  const LocalChunk& chunk = LocalChunk::of(*range.chunk);
  // On tmpfs the pages would be charged to this job, which could not give them back.
  const std::span<std::byte> mapped = chunk.is_memory() ? std::span<std::byte>() : chunk.mapped();
  for (std::uint64_t offset = range.begin / huge_page * huge_page;
       offset < range.end && offset + huge_page <= mapped.size() && !is_ending_; offset += huge_page) {
    // The kernel would read what is missing.
    const std::array samples{offset, offset + huge_page / 3, offset + huge_page / 3 * 2, offset + huge_page - 1};
    if (std::ranges::all_of(samples, [&](std::uint64_t sample) { return chunk.is_resident(sample); }) &&
        madvise(&mapped[offset], huge_page, sdk::Mapping::collapse) != 0 && errno != EAGAIN) {
      return false;
    }
  }
  return !is_ending_;
}

}  // namespace tenon::io
