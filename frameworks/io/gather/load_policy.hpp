// Direct reads never warm the page cache, so the part of a table that gathers keep returning to is loaded on purpose.
#pragma once

#include <mutex>

#include <tenon/sdk/budget.hpp>

#include "frameworks/io/gather/cache_load.hpp"

namespace tenon::io {

/// The rows from `first` up to `last`.
struct RowRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;

  [[nodiscard]] std::uint64_t size() const { return last - first; }
};

/// Costs are in bytes: those read, plus `io_base_merge_gap` for each request. Thread-safe.
class LoadPolicy {
 public:
  /// The arguments must outlast it.
  LoadPolicy(Engine& engine, const Layout& layout) : engine_(&engine), layout_(&layout) {}
  LoadPolicy(const LoadPolicy&) = delete;
  LoadPolicy& operator=(const LoadPolicy&) = delete;
  /// Abandons a load that is under way.
  ~LoadPolicy();

  /// Before a gather of `bytes` from within `batch` that will miss the page cache. Starts a load if the misses have
  /// earned one, and waits for it if the gather would cost a good part of it anyway. Returns whether it waited.
  bool prepare(RowRange batch, std::uint64_t bytes);

  /// After the gather: what its `bytes` cost.
  void charge(std::uint64_t cost, std::uint64_t bytes);

 private:
  /// Returns what it has started to load.
  std::vector<ChunkRange> consider_loading(std::uint64_t cost);
  void note_refusal(std::uint64_t bytes) const;

  Engine* engine_;
  const Layout* layout_;
  std::mutex mutex_;
  RowRange visited_;          // By the gathers that missed.
  std::uint64_t spent_ = 0;   // Since the last load, or the last look at the memory.
  double cost_per_byte_ = 0;  // In the last of them.
  unsigned loads_ = 0;
  std::uint64_t refused_ = 0;  // The bytes that `consider_loading` has just found no room for.
  std::atomic<bool> has_noted_refusal_ = false;
  sdk::Budget::Claim claim_;
  std::shared_ptr<CacheLoad> load_;
};

}  // namespace tenon::io
