#include "frameworks/table/cache/cached_rows.hpp"

#include <algorithm>

#include <tenon/cache/cache.hpp>
#include <tenon/sdk/recurrence.hpp>

#include "frameworks/table/cache/change_check.hpp"
#include "frameworks/table/cache/row_cache.hpp"

namespace tenon::table {
namespace {

class CachedRows final : public RowSource {
 public:
  CachedRows(Context context, std::shared_ptr<const RowSource> rows, const io::Rows& shape, bool from_store)
      : context_(std::move(context)), rows_(std::move(rows)), check_(rows_, shape), from_store_(from_store) {}
  CachedRows(const CachedRows&) = delete;
  CachedRows& operator=(const CachedRows&) = delete;

  ~CachedRows() override {
    if (batches_ > 1) {
      cache_->forget(key_);
    }
  }

  void gather(const RowBatch& batch) const override {
    const auto gather_all = [&](const RowBatch& it) { fetch(it.size(), it.bytes(), [&] { rows_->gather(it); }); };
    if (!is_worth_a_lookup(batch.size(), [&](std::size_t i) { return static_cast<std::uint64_t>(batch.ids()[i]); })) {
      gather_all(batch);
      return;
    }
    look_up({batch.ids(), batch.targets()}, [&](std::span<std::byte* const> places) {
      const RowBatch missing = batch.redirected(places);
      if (checks_hits_ && missing.size() != batch.size()) {
        check_.require_unchanged(batch.ids(), missing.ids());
      }
      gather_all(missing);
    });
  }

  void give(const RowBatch& batch, const io::Sink& sink) const override {
    if (from_store_ && is_on_node_) {
      fetch(batch.size(), batch.bytes(), [&] { rows_->give(batch, sink); });
    } else {
      RowSource::give(batch, sink);
    }
  }

  void prefetch(const RowBatch& batch) const override { rows_->prefetch(batch); }

  // A range's key is the complement of its offset, which no id can be.
  void read(const io::Rows& shape, std::span<const io::Read> ranges) const override {
    const auto read_all = [&](auto some) { fetch(some.size(), io::bytes_of(some), [&] { rows_->read(shape, some); }); };
    if (!is_worth_a_lookup(ranges.size(), [&](std::size_t i) { return ranges[i].offset; })) {
      read_all(ranges);
      return;
    }
    std::vector<std::int64_t> keys;
    std::vector<std::byte*> targets;
    std::vector<std::size_t> sizes;
    for (const auto& [offset, into] : ranges) {
      keys.push_back(static_cast<std::int64_t>(~offset));
      targets.push_back(into.data());
      sizes.push_back(into.size());
    }
    look_up({keys, {nullptr, targets.data(), io::bytes_of(ranges) / ranges.size()}, sizes}, [&](auto places) {
      std::vector<io::Read> missing;
      for (std::size_t i = 0; i < places.size(); ++i) {
        if (places[i] != nullptr) {
          missing.push_back({ranges[i].offset, {places[i], sizes[i]}});
        }
      }
      if (checks_hits_) {
        check_.require_unchanged(ranges, missing);
      }
      read_all(std::span<const io::Read>(missing));
    });
  }

 private:
  /// One batch says nothing about the next, so the first is not kept. A server gives a large batch about as fast as the
  /// cache would take it in, so that is kept only if much of it comes again.
  bool is_worth_a_lookup(std::size_t count, const std::function<std::uint64_t(std::size_t)>& key_of) const {
    constexpr std::size_t largest_small_batch = 256;
    const bool may_pay = from_store_ ? !is_on_node_.load()
                                     : count <= largest_small_batch || recurrence_.get().see(count, key_of) >= 0.25;
    return batches_++ != 0 && may_pay;
  }

  void look_up(const RowCache::Wanted& wanted, const RowCache::Fetch& fetch_missing) const {
    std::size_t missing = 0;
    const std::size_t hits = cache_->gather(key_, wanted, [&](std::span<std::byte* const> places) {
      missing = places.size() - static_cast<std::size_t>(std::ranges::count(places, nullptr));
      fetch_missing(places);
    });
    *hits_ += hits;
    *misses_ += wanted.ids.size() - hits - missing;  // Repeats of a row that was fetched once.
  }

  template <class Ask>
  void fetch(std::size_t rows, std::size_t bytes, Ask ask) const {
    if (rows != 0) {
      const std::uint64_t before = *uncached_bytes_;
      ask();
      is_on_node_ = *uncached_bytes_ == before;
    }
    *misses_ += rows;
    *bytes_fetched_ += bytes;
  }

  Context context_;
  std::shared_ptr<const RowSource> rows_;
  ChangeCheck check_;
  bool from_store_;
  // With a cache on the node, an open table is one version of its objects, and a hit costs no round trip.
  bool checks_hits_ = !from_store_ || context_.state<cache::Cache>().component().empty();
  Counter* uncached_bytes_ = &context_.counter("storage.uncached_bytes");
  mutable std::atomic<bool> is_on_node_ = false;  // The node's cache had room for the last rows, so it does this job.
  RowCache* cache_ = &context_.state<RowCache>();
  std::uint64_t key_ = cache_->new_table();
  Counter* hits_ = &context_.counter("table.cache_hits");
  Counter* misses_ = &context_.counter("table.cache_misses");
  Counter* bytes_fetched_ = &context_.counter("table.bytes_fetched");
  mutable std::atomic<std::uint64_t> batches_ = 0;
  mutable sdk::PerProcess<io::Recurrence> recurrence_;
};

}  // namespace

std::shared_ptr<const RowSource> with_cache(const Context& context, std::shared_ptr<const RowSource> rows,
                                            const io::Rows& shape, bool from_store) {
  if (shape.bytes > RowCache::largest_row || !rows->allows_row_cache() || context.state<RowCache>().is_off()) {
    return rows;
  }
  return std::make_shared<CachedRows>(context, std::move(rows), shape, from_store);
}

}  // namespace tenon::table
