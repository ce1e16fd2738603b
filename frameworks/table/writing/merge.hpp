// The rows of several runs, in the order of their ids. Where runs share an id, the later one has its row.
#pragma once

#include <tenon/sdk/threads.hpp>

#include "frameworks/table/writing/runs.hpp"

namespace tenon::table {

/// It goes through the ids window by window, and reads each run once, in order.
class Merge {
 public:
  /// `runs` must outlast it. A window has about `memory` bytes. With no `row_bytes`, it is only for the ids.
  Merge(const Context& context, std::span<const Run> runs, std::uint64_t row_bytes, std::uint64_t memory);

  /// Goes to the next window that has rows, and returns their ids. They are none at the end.
  std::span<const std::uint64_t> next();
  /// The rows of those ids, one after the other. They last until the next call.
  std::span<const std::byte> read_rows();

 private:
  struct Cursor {
    const Run* run;
    std::uint64_t next_id = run->first;  // The largest number once the run has ended.
    std::uint64_t position = 0;          // That of `next_id` in the run.
    Run::Read read{};
    std::vector<std::uint64_t> ids{};  // Those that have been read ahead, up to position `ids_end`.
    std::uint64_t ids_end = 0;
  };
  struct Origin {
    std::uint64_t position;
    std::uint32_t cursor;  // Its number among the window's, plus 1.
  };

  void read_ids(Cursor& cursor) const;
  void advance(Cursor& cursor) const;

  sdk::Threads threads_;
  std::uint64_t row_bytes_;
  std::size_t window_;
  std::size_t ids_at_once_;
  std::vector<Cursor> cursors_;
  std::vector<Cursor*> in_window_;
  std::vector<std::uint64_t> ids_;
  std::vector<Origin> origins_;  // For each of `ids_`.
  std::vector<std::byte> rows_;
};

/// Merges runs with their neighbours, into `store`, until so few overlap that a `Merge` reads long pieces of each.
std::vector<Run> with_few_overlaps(const Context& context, RunStore& store, std::vector<Run> runs,
                                   std::uint64_t row_bytes, std::uint64_t memory);

}  // namespace tenon::table
