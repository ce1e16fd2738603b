// Rows of all a context's tables that are not in memory, kept for the next time that they are asked for.
#pragma once

#include <deque>
#include <mutex>

#include <tenon/sdk/copiers.hpp>
#include <tenon/table/component.hpp>

#include "frameworks/table/cache/sieve.hpp"

namespace tenon::table {

/// One for each context. It is in shards with a lock each, and a forked child starts with an empty one.
class RowCache {
 public:
  /// The rows of one gather.
  struct Wanted {
    std::span<const std::int64_t> ids;
    RowBatch::Targets targets;
    std::span<const std::size_t> sizes{};  ///< If they differ, `targets.row_bytes` is their average.

    [[nodiscard]] std::size_t size_of(std::size_t i) const { return sizes.empty() ? targets.row_bytes : sizes[i]; }
  };

  /// Writes each row whose entry in `places` is not null there.
  using Fetch = std::function<void(std::span<std::byte* const> places)>;

  static constexpr std::size_t largest_row = 1U << 20U;

  explicit RowCache(const Context& context);

  [[nodiscard]] bool is_off() const { return setting_ == 0; }
  /// For a table's keys. It is never given again.
  std::uint64_t new_table() { return ++tables_; }

  /// Copies the rows that it has, and calls `fetch` once for the rest. Returns how many it had.
  std::size_t gather(std::uint64_t table, const Wanted& wanted, const Fetch& fetch);
  /// No gather of the table may be under way.
  void forget(std::uint64_t table);

 private:
  struct Shard {
    explicit Shard(std::size_t capacity) : rows(capacity) {}

    std::mutex mutex;
    Sieve rows;
  };

  struct Shards : std::deque<Shard> {
    Shards(std::size_t setting, bool is_default);
  };

  class Lookup;

  std::size_t setting_;
  bool is_default_;
  io::Copiers* copiers_;
  std::atomic<std::uint64_t> tables_ = 0;
  sdk::PerProcess<Shards> shards_;
};

}  // namespace tenon::table
