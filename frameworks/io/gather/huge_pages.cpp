#include "frameworks/io/gather/huge_pages.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/text.hpp>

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
    const auto is_moved = [this](const ChunkRange& range) { return move(range); };
    const bool fits = size_ <= sdk::available_memory() / 100 * engine_->tuning.cache_share;
    const std::vector<ChunkRange> ranges = layout_->extents(0, layout_->traits.rows, huge_page);
    if (!ranges.empty() && !(fits && std::ranges::all_of(ranges, is_moved)) && !is_ending_) {
      engine_->log.write(Level::info,
                         fmt::format("{} is not moved into huge pages, from which rows come faster, since {}",
                                     sdk::printable(ranges.front().chunk->file()->name()),
                                     fits ? "the kernel refuses" : "it exceeds io_base_cache_share"));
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
