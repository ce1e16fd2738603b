// Rows of different lengths: documents of tokens, lists in a column, or a graph's neighbours.
#pragma once

#include <tenon/table/table.hpp>

namespace tenon {

struct RaggedOptions {
  std::string member{};               ///< As in `OpenOptions`.
  std::optional<RawLayout> layout{};  ///< Of the values.
  /// For values that are a plain array, as in CSR form: the source of integers that rise from 0 to the number of
  /// values. Row i has the values from `offsets[i]` up to `offsets[i + 1]`.
  std::string offsets{};
  /// Which member those are. Without `offsets`, it is one of the values' own source.
  std::string offsets_member{};
  std::optional<Subset> subset{};  ///< Of the rows.
  std::string format{};            ///< As in `OpenOptions`. It is that of the values.
};

struct RaggedRows {
  std::vector<std::int64_t> offsets;  ///< From 0. Row i has the values from `offsets[i]` up to `offsets[i + 1]`.
  std::vector<std::byte> values;
};

/// Each row is a run of values that have one type and shape. It is shared and thread-safe as a `Table` is.
class TENON_API RaggedTable {
 public:
  RaggedTable(const Context& context, std::string_view source, const RaggedOptions& options = {});
  /// As `Table::join`.
  static RaggedTable join(const Context& context, const std::vector<std::string>& sources,
                          const RaggedOptions& options = {});

  /// These are as in `Table`.
  [[nodiscard]] const std::string& source() const noexcept;
  [[nodiscard]] const std::string& version() const noexcept;
  [[nodiscard]] std::string explain() const;
  [[nodiscard]] const DType& dtype() const noexcept;
  [[nodiscard]] std::uint64_t rows() const noexcept;
  /// Empty where a value is one element.
  [[nodiscard]] const std::vector<std::uint64_t>& value_shape() const noexcept;
  [[nodiscard]] std::uint64_t value_bytes() const noexcept;

  /// The rows in the order asked for. Ids are checked before any data moves.
  [[nodiscard]] RaggedRows gather(std::span<const std::int64_t> ids) const;

  /// The same in the background. `ids` is copied; `out` must stay until the request has completed or is destroyed.
  [[nodiscard]] Request gather_async(std::span<const std::int64_t> ids, RaggedRows& out) const;
  /// How many values these rows have. It reads none of the values.
  [[nodiscard]] std::vector<std::int64_t> lengths(std::span<const std::int64_t> ids) const;

  /// The first half of `gather`, for values that go into your own memory. It fills `starts`, which has a place for each
  /// id, with where the rows lie among the table's values. `offsets` has one place more, and is as in `RaggedRows`.
  void find(std::span<const std::int64_t> ids, std::span<std::int64_t> starts, std::span<std::int64_t> offsets) const;
  /// The second half. `values` is host memory of exactly `offsets.back() * value_bytes()` bytes.
  void read(std::span<const std::int64_t> starts, std::span<const std::int64_t> offsets,
            std::span<std::byte> values) const;

 private:
  friend struct table::Internals;

  struct Shared;
  explicit RaggedTable(std::shared_ptr<const Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<const Shared> shared_;
};

}  // namespace tenon
