// A `RowSource` for a file that is stored by columns, so that each row is in pieces which lie far apart.
#pragma once

#include <functional>

#include <tenon/table/component.hpp>

namespace tenon::table {

/// The rows are in groups of equal size. Within a group, each column has one piece of each row, one after the other.
struct Columns {
  /// Bytes that follow each other both in a piece and in its row.
  struct Run {
    std::uint64_t in_piece;
    std::uint64_t in_row;  ///< From the column's `in_row`.
    std::uint64_t size;
  };

  struct Column {
    std::optional<std::uint64_t> offset;  ///< Of the group's first piece. Without it, the runs repeat `fill`.
    std::uint64_t in_row;
    std::span<const Run> runs;
  };

  std::uint64_t count;
  std::uint64_t group_rows;
  std::uint64_t piece_bytes;
  /// Its pieces must lie within the file, and its runs within a piece and a row. It must not throw. Several threads
  /// call it at once.
  std::function<Column(std::uint64_t group, std::uint64_t column)> find;
  std::vector<std::byte> fill{};
};

/// A batch passes through the file once, in the order of groups and columns.
TENON_API std::shared_ptr<const RowSource> column_rows(const Context& context, storage::Reader file, Columns columns);

}  // namespace tenon::table
