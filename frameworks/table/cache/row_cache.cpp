#include "frameworks/table/cache/row_cache.hpp"

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include <tenon/sdk/limits.hpp>

#include "frameworks/table/params.hpp"

namespace tenon::table {

/// One batch's way through the cache. A row that is let in is fetched into its entry and copied from there, so that
/// nothing which happens to the caller's buffer can reach the cache.
class RowCache::Lookup {
 public:
  Lookup(Shards& shards, std::uint64_t table, const Wanted& wanted)
      : shards_(&shards),
        table_(table),
        wanted_(wanted),
        starts_(shards.size() + 1),
        order_(wanted.ids.size()),
        places_(order_.size()),
        entries_(order_.size()) {
    for (std::size_t i = 0; i < order_.size(); ++i) {
      ++starts_[shard_of(i)];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::size_t i = order_.size(); i-- > 0;) {
      order_[--starts_[shard_of(i)]] = i;
    }
  }
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;

  ~Lookup() {
    for (std::size_t shard = 0; has_reserved_ && shard < shards_->size(); ++shard) {
      each_reserved(shard, [](Sieve& rows, Sieve::Entry* entry) { rows.remove(entry); });
    }
  }

  void look_up(std::size_t shard) {
    constexpr std::size_t ahead = 8;
    const auto positions = positions_in(shard);
    if (positions.empty()) {
      return;
    }
    const std::scoped_lock lock((*shards_)[shard].mutex);
    Sieve& rows = (*shards_)[shard].rows;
    for (std::size_t n = 0; n < positions.size(); ++n) {
      const std::size_t later = positions[std::min(n + ahead, positions.size() - 1)];
      rows.prefetch(key_of(later));
      __builtin_prefetch(wanted_.targets(later), 1);
      look_up(rows, positions[n]);
    }
  }

  [[nodiscard]] std::span<std::byte* const> places() const { return places_; }

  /// After the missing rows have come.
  void finish(std::size_t shard) {
    for (const std::size_t i : positions_in(shard)) {
      if (entries_[i] != nullptr) {
        std::memcpy(wanted_.targets(i), entries_[i]->row(), wanted_.size_of(i));
      }
    }
    each_reserved(shard, [](Sieve& rows, Sieve::Entry* entry) { rows.publish(entry); });
  }

  [[nodiscard]] bool has_reserved() const { return has_reserved_; }
  [[nodiscard]] std::size_t hits() const {
    std::size_t hits = 0;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      hits += places_[i] == nullptr && entries_[i] == nullptr ? 1U : 0U;
    }
    return hits;
  }

 private:
  [[nodiscard]] Sieve::Key key_of(std::size_t i) const { return {table_, wanted_.ids[i]}; }
  [[nodiscard]] std::size_t shard_of(std::size_t i) const { return key_of(i).hash() >> 56U & (starts_.size() - 2); }
  [[nodiscard]] std::span<const std::size_t> positions_in(std::size_t shard) const {
    return std::span(order_).subspan(starts_[shard], starts_[shard + 1] - starts_[shard]);
  }

  void look_up(Sieve& rows, std::size_t i) {
    const std::size_t size = wanted_.size_of(i);
    Sieve::Entry* const found = rows.find(key_of(i));
    const bool fits = found != nullptr && found->size == size;
    if (fits && found->loader == nullptr) {
      found->is_visited = true;
      std::memcpy(wanted_.targets(i), found->row(), size);
    } else if (fits && found->loader == this) {
      entries_[i] = found;
    } else if (found == nullptr && size <= largest_row &&
               (entries_[i] = rows.reserve(key_of(i), static_cast<std::uint32_t>(size), this)) != nullptr) {
      places_[i] = entries_[i]->row();
      if (!has_reserved_) {
        has_reserved_ = true;
      }
    } else {
      places_[i] = wanted_.targets(i);
    }
  }

  template <class Settle>
  void each_reserved(std::size_t shard, Settle settle) {
    std::unique_lock lock((*shards_)[shard].mutex, std::defer_lock);
    for (const std::size_t i : positions_in(shard)) {
      if (entries_[i] != nullptr && places_[i] != nullptr) {
        if (!lock) {
          lock.lock();
        }
        settle((*shards_)[shard].rows, std::exchange(entries_[i], nullptr));
      }
    }
  }

  Shards* shards_;
  std::uint64_t table_;
  Wanted wanted_;
  std::vector<std::size_t> starts_;  // Of each shard's positions in `order_`.
  std::vector<std::size_t> order_;
  std::vector<std::byte*> places_;      // Where to fetch each row to. Null for a hit, or a repeat of a reserved row.
  std::vector<Sieve::Entry*> entries_;  // Reserved entries, which the rows are still to be copied from.
  std::atomic<bool> has_reserved_ = false;
};

// Each of a loader's workers has a cache of its own, under the same limit on memory.
RowCache::Shards::Shards(std::size_t setting, bool is_default) {
  constexpr std::size_t least_shard = 4U << 20U;
  constexpr std::size_t most_shards = 256;
  const std::size_t capacity = is_default ? std::min<std::size_t>(setting, sdk::available_memory() / 32) : setting;
  const std::size_t count = std::bit_floor(std::clamp<std::size_t>(capacity / least_shard, 1, most_shards));
  while (size() < count) {
    emplace_back(capacity / count);
  }
}

RowCache::RowCache(const Context& context)
    : setting_(context.get(Component::framework_name, params::cache)),
      is_default_(context.setting("table_base_cache").source == Source::fallback),
      copiers_(&context.state<io::Copiers>()) {}

std::size_t RowCache::gather(std::uint64_t table, const Wanted& wanted, const Fetch& fetch) {
  Shards& shards = shards_.get(setting_, is_default_);
  Lookup lookup(shards, table, wanted);
  const auto each_shard = [&](auto step) {
    const std::size_t bytes = wanted.ids.size() * (wanted.targets.row_bytes + io::Copiers::cost_per_row);
    copiers_->share(shards.size(), bytes / shards.size(), [&](std::size_t first, std::size_t last) {
      for (std::size_t shard = first; shard < last; ++shard) {
        step(shard);
      }
    });
  };
  each_shard([&](std::size_t shard) { lookup.look_up(shard); });
  const std::size_t hits = lookup.hits();
  fetch(lookup.places());
  if (lookup.has_reserved()) {
    each_shard([&](std::size_t shard) { lookup.finish(shard); });
  }
  return hits;
}

void RowCache::forget(std::uint64_t table) {
  constexpr std::size_t worth_trimming = 8U << 20U;
  std::size_t freed = 0;
  for (Shard& shard : shards_.get(setting_, is_default_)) {
    const std::scoped_lock lock(shard.mutex);
    const std::size_t before = shard.rows.used();
    shard.rows.forget(table);
    freed += before - shard.rows.used();
  }
  if (freed >= worth_trimming) {
    malloc_trim(0);  // The allocator keeps small blocks from the system.
  }
}

}  // namespace tenon::table
