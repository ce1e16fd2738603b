// The ids of one gather, and where their rows go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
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

  /// Is told of elements within one target that are null, and have been zeroed. Several threads may call it at once.
  using NullVisitor = std::function<void(std::span<std::byte>)>;
  /// Without one, a null is an error.
  [[nodiscard]] const NullVisitor* null_visitor() const { return null_visitor_; }
  /// `visitor` must outlast the batch, and those that are made from it.
  [[nodiscard]] RowBatch with_nulls(const NullVisitor& visitor) const;

  /// At most `count` of its ids, from position `first`.
  [[nodiscard]] RowBatch slice(std::size_t first, std::size_t count) const;
  /// The same ids, with their rows one after the other in `out`.
  [[nodiscard]] RowBatch into(std::span<std::byte> out) const;
  /// The ids whose entry in `places` is not null, with their rows going there.
  [[nodiscard]] RowBatch redirected(std::span<std::byte* const> places) const;
  /// The same ids, for rows of another size, with no targets and no null visitor.
  [[nodiscard]] RowBatch resized(std::size_t row_bytes) const;
  /// For a table that has `rows` more before these.
  [[nodiscard]] RowBatch shifted(std::uint64_t rows) const;
  /// The same targets, for rows that have other ids elsewhere. Those are checked against `row_count`.
  [[nodiscard]] RowBatch renumbered(std::vector<std::int64_t> ids, std::uint64_t row_count) const;

 private:
  friend class Parts;

  void keep(std::vector<std::int64_t> ids);
  void keep(std::vector<std::int64_t> ids, std::vector<std::byte*> places);

  std::shared_ptr<const void> storage_;
  std::span<const std::int64_t> ids_;
  std::byte* const* places_ = nullptr;
  std::byte* out_ = nullptr;
  const NullVisitor* null_visitor_ = nullptr;
  std::uint64_t row_count_;
  std::size_t row_bytes_;
};

}  // namespace tenon
