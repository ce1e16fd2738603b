// The ids of one gather, and where their rows go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <tenon/base/api.hpp>

namespace tenon {

/// It is checked when it is made, and cannot change afterwards, so whoever gets one need not check it again. Copies
/// and parts share its ids.
class TENON_API RowBatch {
 public:
  /// Copies `ids`. Throws `Code::out_of_range` unless each is below `row_count`, and `Code::invalid_argument` unless
  /// `out` has exactly the size of their rows and lies apart from them. `source` is for those messages.
  RowBatch(std::string_view source, std::uint64_t row_count, std::uint64_t row_bytes, std::span<const std::int64_t> ids,
           std::span<std::byte> out);
  /// Its rows have no targets until `into` gives them some.
  RowBatch(std::string_view source, std::uint64_t row_count, std::uint64_t row_bytes,
           std::span<const std::int64_t> ids);

  [[nodiscard]] std::size_t size() const { return ids_.size(); }
  [[nodiscard]] std::span<const std::int64_t> ids() const { return ids_; }
  /// Every id is below it.
  [[nodiscard]] std::uint64_t row_count() const { return row_count_; }
  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }
  /// Of all its rows.
  [[nodiscard]] std::size_t bytes() const { return size() * row_bytes_; }
  /// Of all the files of the table, if these rows are only a part of it, and otherwise 0.
  [[nodiscard]] std::uint64_t table_bytes() const { return table_bytes_; }
  /// How many batches like this one the caller's gather takes.
  [[nodiscard]] std::size_t steps() const { return steps_; }

  /// Where the row of `ids()[i]` goes.
  [[nodiscard]] std::byte* target(std::size_t i) const { return targets()(i); }
  /// The same as a small function object, for tight loops.
  struct Targets {
    std::byte* out;
    std::byte* const* places;
    std::size_t row_bytes;
    std::byte* operator()(std::size_t i) const { return places == nullptr ? out + i * row_bytes : places[i]; }
  };
  [[nodiscard]] Targets targets() const { return {out_, places_, row_bytes_}; }
  /// Whether the rows go one after the other, from `target(0)`.
  [[nodiscard]] bool is_contiguous() const { return places_ == nullptr; }

  /// At most `count` of its ids, from position `first`.
  [[nodiscard]] RowBatch slice(std::size_t first, std::size_t count) const;
  /// The same ids, with their rows one after the other in `out`.
  [[nodiscard]] RowBatch into(std::span<std::byte> out) const;
  /// The ids whose entry in `places` is not null, with their rows going there.
  [[nodiscard]] RowBatch redirected(std::span<std::byte* const> places) const;
  /// Says how large the whole table is, so that its parts are not loaded into a cache that cannot hold them all.
  [[nodiscard]] RowBatch within(std::uint64_t table_bytes) const;
  /// Says that it is one of so many, so that waiting for the file to be loaded is weighed against them all.
  [[nodiscard]] RowBatch one_of(std::size_t steps) const;
  /// For a table that has `rows` more before these.
  [[nodiscard]] RowBatch shifted(std::uint64_t rows) const;
  /// The same targets, for rows that have other ids elsewhere. Those are checked against `row_count`.
  [[nodiscard]] RowBatch renumbered(std::vector<std::int64_t> ids, std::uint64_t row_count) const;
  /// For a table in parts, of which part p has the rows from `bounds[p]` up to `bounds[p + 1]`. Gives each part that is
  /// asked for with its share of the batch, whose ids count from that part's first row.
  [[nodiscard]] std::vector<std::pair<std::size_t, RowBatch>> split(std::span<const std::uint64_t> bounds) const;

 private:
  void keep(std::vector<std::int64_t> ids);
  void keep(std::vector<std::int64_t> ids, std::vector<std::byte*> places);

  std::shared_ptr<const void> storage_;
  std::span<const std::int64_t> ids_;
  std::byte* const* places_ = nullptr;
  std::byte* out_ = nullptr;
  std::uint64_t row_count_;
  std::size_t row_bytes_;
  std::uint64_t table_bytes_ = 0;
  std::size_t steps_ = 1;
};

}  // namespace tenon
