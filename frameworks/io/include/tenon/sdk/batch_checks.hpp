// What is verified before any data moves, and afterwards. `source` names the file or object in messages.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <tenon/base/error.hpp>
#include <tenon/io/row_batch.hpp>
#include <tenon/io/rows.hpp>

namespace tenon::io {

TENON_API void check_ids(std::string_view source, std::uint64_t row_count, std::span<const std::int64_t> ids);
/// That `rows` lie within `size`.
TENON_API void check_extent(std::string_view source, std::uint64_t size, const Rows& rows);
/// That `batch` was made for rows like these. It does not look at the ids.
TENON_API void check_match(std::string_view source, const Rows& rows, const RowBatch& batch);

/// Throws `Code::invalid_argument` unless `out_bytes` are exactly those of the rows.
TENON_API void check_output(std::string_view source, std::uint64_t row_bytes, std::size_t id_count,
                            std::size_t out_bytes);
/// The same, and unless `out` lies apart from `ids`.
TENON_API void check_buffer(std::string_view source, std::uint64_t row_bytes, std::size_t id_count,
                            std::span<const std::byte> ids, std::span<const std::byte> out);

/// Calls `read` and then `require_unchanged`. A failed read is checked too, since a change is then the likelier and
/// more useful cause. After a timeout or an interruption it is not: the check would wait for the same service.
template <class Read, class Check>
void read_one_version(Read read, Check require_unchanged) {
  try {
    read();
  } catch (const Error& error) {
    try {
      if (error.code() != Code::timed_out && error.code() != Code::interrupted) {
        require_unchanged();
      }
    } catch (const Error& other) {
      if (other.code() == Code::changed || other.code() == Code::interrupted) {
        throw;
      }
    }
    throw;
  }
  require_unchanged();
}

}  // namespace tenon::io
