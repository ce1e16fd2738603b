#include "frameworks/io/gather/load_policy.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "frameworks/io/gather/cgroup_limits.hpp"

namespace tenon::io {

LoadPolicy::~LoadPolicy() {
  if (load_) {
    load_->abandon();
  }
}

bool LoadPolicy::prepare(const Rows& rows, const RowBatch& asked) {
  const auto ids = asked.ids();
  const auto [least, most] = std::ranges::minmax(ids);
  const ByteRange batch{rows.start(least), rows.start(most) + rows.bytes};
  std::unique_lock lock(mutex_);
  // One batch says nothing about the next, and a single pass through the file gains nothing from the cache.
  const bool returning = batch.begin < visited_.end && visited_.begin < batch.end;
  visited_ = {visited_.size() == 0 ? batch.begin : std::min(visited_.begin, batch.begin),
              std::max(visited_.end, batch.end)};
  const auto cost = std::min(static_cast<std::uint64_t>(cost_per_id_ * static_cast<double>(ids.size())), batch.size());
  if (load_ && load_->remaining() == 0) {
    load_.reset();
    spent_ = 0;
  }
  const bool was_idle = !load_;
  if (was_idle && returning) {
    consider_loading(rows, asked.table_bytes(), cost);
  }
  const std::shared_ptr<CacheLoad> load = load_;
  lock.unlock();
  if (load && was_idle) {
    engine_->log.write(Level::info, fmt::format("loading {} into the page cache", sdk::printable(file_->name())));
  }
  if (!load || cost * asked.steps() * 4 < load->remaining()) {
    return false;
  }
  load->wait();
  return true;
}

/// Waiting until the misses have cost as much as the load would halve the gain, so a sixteenth will do. Loading the
/// same table again takes four times as many misses as the last time.
void LoadPolicy::consider_loading(const Rows& rows, std::uint64_t table_bytes, std::uint64_t cost) {
  // Random batches fall a little short of the ends of what they are drawn from.
  const std::uint64_t margin = visited_.size() / 8;
  const ByteRange range{std::max(visited_.begin - std::min(visited_.begin, margin), rows.offset),
                        std::min(visited_.end + margin, rows.end())};
  if (engine_->tuning.cache_share == 0 || spent_ + cost < (range.size() / 16) << (2 * std::min(loads_, 4U))) {
    return;
  }
  spent_ = 0;
  // The other parts of a table will want as much.
  const std::uint64_t parts = std::max<std::uint64_t>(table_bytes / (rows.end() - rows.offset), 1);
  if (range.size() * parts <= cacheable_bytes() / 100 * engine_->tuning.cache_share) {
    ++loads_;
    ++engine_->counters.cache_loads;
    load_ = CacheLoad::start(*engine_, file_, range);
  }
}

void LoadPolicy::charge(std::uint64_t cost, std::size_t id_count) {
  const std::scoped_lock lock(mutex_);
  spent_ += cost;
  cost_per_id_ = static_cast<double>(cost) / static_cast<double>(id_count);
}

}  // namespace tenon::io
