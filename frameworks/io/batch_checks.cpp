#include <algorithm>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::io {

using sdk::printable;

void check_ids(std::string_view source, std::uint64_t row_count, std::span<const std::int64_t> ids) {
  // The top bit is set in a negative id, and in the distance to the last row of one beyond it. It needs no branch.
  const std::uint64_t last = std::min<std::uint64_t>(row_count, INT64_MAX) - 1;
  std::uint64_t bits = 0;
#pragma GCC unroll 8
  for (const std::int64_t id : ids) {
    bits |= static_cast<std::uint64_t>(id) | (last - static_cast<std::uint64_t>(id));
  }
  if (bits >> 63U == 0) {
    return;
  }
  const auto bad =
      std::ranges::find_if(ids, [&](std::int64_t id) { return id < 0 || static_cast<std::uint64_t>(id) >= row_count; });
  if (bad != ids.end()) {
    throw Error(
        Code::out_of_range,
        fmt::format("{}: id {} (position {} of the batch) is outside {}{}", printable(source), *bad, bad - ids.begin(),
                    row_count == 0 ? "the table, which has no rows" : fmt::format("0..{}", row_count - 1),
                    *bad == -1 ? "; where -1 means absent, gather with a fill value" : ""));
  }
}

void check_extent(std::string_view source, std::uint64_t size, const Rows& rows) {
  if (rows.end() > size) {
    throw Error(
        Code::bad_format,
        fmt::format("{} has shrunk or is truncated: its {} bytes cannot hold {} rows of {} bytes from offset {}",
                    printable(source), size, rows.count, rows.bytes, rows.offset));
  }
}

void check_match(std::string_view source, const Rows& rows, const RowBatch& batch) {
  if (batch.row_count() > rows.count || batch.row_bytes() != rows.bytes) {
    throw Error(Code::invalid_argument,
                fmt::format("{}: the batch was made for {} rows of {} bytes, but there are {} of {}", printable(source),
                            batch.row_count(), batch.row_bytes(), rows.count, rows.bytes));
  }
}

void check_output(std::string_view source, std::uint64_t row_bytes, std::size_t id_count, std::size_t out_bytes) {
  if (std::uint64_t needed = 0; __builtin_mul_overflow(row_bytes, id_count, &needed) || needed != out_bytes) {
    throw Error(Code::invalid_argument, fmt::format("{}: the buffer has {} bytes, but must hold exactly {} rows of {}",
                                                    sdk::printable(source), out_bytes, id_count, row_bytes));
  }
}

void check_buffer(std::string_view source, std::uint64_t row_bytes, std::size_t id_count,
                  std::span<const std::byte> ids, std::span<const std::byte> out) {
  check_output(source, row_bytes, id_count, out.size());
  const auto ids_at = reinterpret_cast<std::uintptr_t>(ids.data());
  const auto out_at = reinterpret_cast<std::uintptr_t>(out.data());
  if (std::max(ids_at, out_at) < std::min(ids_at + ids.size(), out_at + out.size())) {
    throw Error(Code::invalid_argument, sdk::printable(source) + ": the buffer overlaps the ids");
  }
}

}  // namespace tenon::io
