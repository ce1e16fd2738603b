// How an index is stored. `records` has each key with its row, in the order of their buckets. `starts` has the offset
// of each bucket there, and then the end.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <string_view>

#include "frameworks/table/index/keys.hpp"
#include "frameworks/table/spool.hpp"

namespace tenon::table {

/// A power of two, with one or two keys to a bucket.
inline std::uint64_t bucket_count(std::uint64_t rows) { return std::bit_floor(std::max<std::uint64_t>(rows, 1)); }

inline std::uint64_t bucket_of(std::string_view key, std::uint64_t buckets) {
  return std::hash<std::string_view>()(key) & (buckets - 1);
}

/// The row in eight bytes, the key's size in four, and the key.
class Record {
 public:
  static constexpr std::size_t head_size = sizeof(std::uint64_t) + sizeof(std::uint32_t);

  explicit Record(const std::byte* start) : start_(start) {}

  static void append(std::vector<std::byte>& to, std::uint64_t row, std::string_view key) {
    const auto size = static_cast<std::uint32_t>(key.size());
    to.resize(to.size() + head_size + size);
    std::byte* const start = &to[to.size() - head_size - size];
    std::memcpy(start, &row, sizeof row);
    std::memcpy(start + sizeof row, &size, sizeof size);
    std::copy_n(key.data(), size, reinterpret_cast<char*>(start + head_size));
  }

  [[nodiscard]] std::uint64_t row() const { return read<std::uint64_t>(0); }
  [[nodiscard]] std::string_view key() const {
    return {reinterpret_cast<const char*>(start_ + head_size), read<std::uint32_t>(sizeof(std::uint64_t))};
  }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {start_, head_size + key().size()}; }

 private:
  template <class T>
  [[nodiscard]] T read(std::size_t offset) const {
    T value = 0;
    std::memcpy(&value, start_ + offset, sizeof value);
    return value;
  }

  const std::byte* start_;
};

struct BuiltTable {
  Spool starts;
  Spool records;
};

/// The same keys always give the same bytes. Throws `Code::bad_format` for a key that repeats.
BuiltTable build_table(const Context& context, const KeyColumn& column);

/// Sets each of `ids` to the row of its key, or to -1. It owns nothing, and stays within `records` whatever they hold.
void look_up(std::span<const std::uint64_t> starts, std::span<const std::byte> records,
             std::span<const std::string_view> keys, std::span<std::int64_t> ids);

}  // namespace tenon::table
