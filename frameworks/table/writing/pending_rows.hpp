// The rows that a writer holds in memory, until they become a run.
#pragma once

#include "frameworks/table/writing/runs.hpp"

namespace tenon::table {

class PendingRows {
 public:
  /// It takes about `memory` bytes, and holds at least one row.
  PendingRows(std::uint64_t row_bytes, std::uint64_t memory);

  /// How many more rows fit.
  [[nodiscard]] std::size_t room() const { return capacity_ - order_.size(); }
  /// Where the next rows are to be put, one after the other.
  [[nodiscard]] std::byte* next_row() const { return rows_.get() + order_.size() * row_bytes_; }
  /// Takes those rows, as the rows of these ids.
  void add(std::span<const std::int64_t> ids);

  /// One run that has only their ids, or none if there are no rows.
  [[nodiscard]] std::vector<Run> ids_as_runs() const;
  /// If that throws, it still has them.
  void move_to(RunStore& store);

 private:
  struct Placed {
    std::uint64_t id;
    std::uint64_t position;
  };

  /// By id, and of each only the last.
  [[nodiscard]] std::vector<Placed> sorted() const;

  std::uint64_t row_bytes_;
  std::size_t capacity_;
  std::unique_ptr<std::byte[]> rows_;
  std::vector<Placed> order_;
};

}  // namespace tenon::table
