#include "frameworks/io/gather/load_policy.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::io {
namespace {

// What the open tables of this process have loaded. The page cache counts as available memory, so without this each
// table would push the others out.
constinit sdk::Budget loaded;

}  // namespace

LoadPolicy::~LoadPolicy() {
  if (load_) {
    load_->abandon();
  }
}

bool LoadPolicy::prepare(RowRange batch, std::uint64_t bytes) {
  std::unique_lock lock(mutex_);
  // One batch says nothing about the next, and a single pass through the table gains nothing from the cache.
  const bool is_returning = batch.first < visited_.last && visited_.first < batch.last;
  visited_ = {visited_.size() == 0 ? batch.first : std::min(visited_.first, batch.first),
              std::max(visited_.last, batch.last)};
  const auto cost = std::min(static_cast<std::uint64_t>(cost_per_byte_ * static_cast<double>(bytes)),
                             batch.size() * layout_->traits.row_bytes);
  if (load_ && load_->remaining() == 0) {
    load_.reset();
    spent_ = 0;
  }
  const std::vector<ChunkRange> started = !load_ && is_returning ? consider_loading(cost) : std::vector<ChunkRange>();
  const std::shared_ptr<CacheLoad> load = load_;
  const std::uint64_t refused = std::exchange(refused_, 0);
  lock.unlock();
  if (refused != 0 && !has_noted_refusal_.exchange(true)) {
    note_refusal(refused);
  }
  if (!started.empty()) {
    engine_->log.write(Level::info, fmt::format("loading {}{} into the page cache",
                                                sdk::printable(started.front().chunk->file()->name()),
                                                started.front().chunk == started.back().chunk ? "" : " and others"));
  }
  if (!load || cost * 4 < load->remaining()) {
    return false;
  }
  const trace::Wait wait(trace::Cause::disk);
  const sdk::LongWait long_wait(engine_->log, "for a table to be loaded into the page cache");
  load->wait();
  return true;
}

/// Waiting until the misses have cost as much as the load would halve the gain, so a sixteenth will do. Loading the
/// same table again takes four times as many misses as the last time.
std::vector<ChunkRange> LoadPolicy::consider_loading(std::uint64_t cost) {
  const auto has_earned = [&](std::uint64_t bytes) { return spent_ + cost >= bytes / 16 << 2 * std::min(loads_, 4U); };
  // Random batches fall a little short of the ends of what they are drawn from.
  const std::uint64_t margin = visited_.size() / 8;
  const RowRange rows{visited_.first - std::min(visited_.first, margin),
                      std::min(visited_.last + margin, layout_->traits.rows)};
  if (engine_->tuning.cache_share == 0) {
    refused_ = rows.size() * layout_->traits.row_bytes;
    return {};
  }
  if (!has_earned(rows.size() * layout_->traits.row_bytes)) {
    return {};
  }
  std::vector<ChunkRange> ranges = layout_->extents(rows.first, rows.last, sdk::Mapping::huge_page);
  const auto bytes = std::transform_reduce(ranges.begin(), ranges.end(), std::uint64_t{0}, std::plus(),
                                           std::mem_fn(&ChunkRange::size));
  if (!has_earned(bytes)) {
    return {};
  }
  spent_ = 0;
  claim_.reset();
  claim_ = loaded.claim(bytes, sdk::available_memory() / 100 * engine_->tuning.cache_share);
  if (!claim_) {
    refused_ = bytes;
    return {};
  }
  ++loads_;
  ++engine_->counters.cache_loads;
  load_ = CacheLoad::start(*engine_, ranges);
  return ranges;
}

void LoadPolicy::note_refusal(std::uint64_t bytes) const {
  const unsigned share = engine_->tuning.cache_share;
  trace::note(engine_->log, "not loaded", trace::Cause::disk,
              fmt::format("it may not be loaded into the page cache, so each batch is read from disk. It needs {}, "
                          "io_base_cache_share = {} allows {}, and other tables have {} of that. Raise "
                          "io_base_cache_share, give the job more memory, or shard the table with 'tenon run'.",
                          sdk::size_text(bytes), share, sdk::size_text(sdk::available_memory() / 100 * share),
                          sdk::size_text(loaded.taken())));
}

void LoadPolicy::charge(std::uint64_t cost, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  spent_ += cost;
  cost_per_byte_ = static_cast<double>(cost) / static_cast<double>(bytes);
}

}  // namespace tenon::io
