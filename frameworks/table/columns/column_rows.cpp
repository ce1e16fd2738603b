#include "frameworks/table/columns/column_rows.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/value_ranges.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/table/columns/column_gather.hpp"
#include "frameworks/table/columns/column_member.hpp"
#include "frameworks/table/columns/dense_row.hpp"
#include "frameworks/table/rows/stored_rows.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t rows_at_once = 1U << 16U;

/// With fixed lists of these `extents` in place of its own lists.
Field with_shape(const Field& field, std::span<const std::uint64_t> extents) {
  if (field.children.empty()) {
    return field;
  }
  const std::size_t axes = std::max<std::size_t>(field.shape.size(), 1);
  return Field::fixed_list(with_shape(field.children.front(), extents.subspan(axes)), bytes_in(extents.first(axes), 1));
}

/// The first item that is null or holds one, or else `array.length`.
std::uint64_t first_null(const Array& array) {
  std::uint64_t first = array.nulls == 0 ? array.length : 0;
  while (first < array.length && !array.is_null(first)) {
    ++first;
  }
  for (const Array& child : array.children) {
    if (const std::uint64_t inner = first_null(child); inner != child.length) {
      const auto offsets = array.offsets.as<std::uint64_t>();
      first = std::min(
          first, offsets.empty()
                     ? inner / std::max<std::uint64_t>(child.length / std::max<std::uint64_t>(array.length, 1), 1)
                     : static_cast<std::uint64_t>(std::ranges::upper_bound(offsets, inner) - offsets.begin()) - 1);
    }
  }
  return first;
}

const Array& leaf_of(const Array& array) { return array.children.empty() ? array : leaf_of(array.children.front()); }

std::span<const std::byte> values_of(const Array& array) { return leaf_of(array).values.bytes(); }

/// `elements` are those of all rows of the batch.
void visit_nulls(const Array& elements, const RowBatch& batch) {
  const std::uint64_t width = elements.length / batch.size();
  const std::size_t size = batch.row_bytes() / width;
  for (std::uint64_t i = 0; elements.nulls != 0 && i < elements.length; ++i) {
    if (const std::uint64_t first = i; elements.is_null(first)) {
      while ((i + 1) % width != 0 && elements.is_null(i + 1)) {
        ++i;
      }
      (*batch.null_visitor())({batch.target(first / width) + first % width * size, (i + 1 - first) * size});
    }
  }
}

class ColumnReader {
 public:
  ColumnReader(const Context& context, const Member& member, Column column)
      : context_(context), column_(std::move(column)), store_(context, column_.chunks), field_(column_.field) {
    const auto extents = std::span(member.shape).subspan(1);
    if (field_.sparse_columns()) {
      return;
    }
    field_ = member.ragged ? Field::list(with_shape(item_of(field_), extents)) : with_shape(field_, extents);
  }

  [[nodiscard]] std::uint64_t rows() const { return column_.rows; }
  [[nodiscard]] Array gather(std::span<const std::int64_t> ids, std::span<std::byte> room) const {
    return without_nulls(ids, take(field_, ids, room));
  }
  [[nodiscard]] Array gather_with_nulls(std::span<const std::int64_t> ids, std::span<std::byte> room) const {
    return take(field_, ids, room);
  }
  /// Of a ragged column.
  [[nodiscard]] Array offsets(std::span<const std::int64_t> ids) const {
    return without_nulls(ids, take({.kind = Field::Kind::list}, ids, {}));
  }
  void prefetch(const RowBatch& batch) const {
    const std::size_t step = std::clamp<std::size_t>((32U << 20U) / batch.row_bytes(), 1, rows_at_once);
    for (std::size_t first = 0; first < batch.size(); first += step) {
      sdk::interruption_point();
      (void)take(field_, batch.slice(first, step).ids(), {});
    }
  }

 private:
  [[nodiscard]] Array take(const Field& field, std::span<const std::int64_t> ids, std::span<std::byte> room) const {
    Plan plan(store_);
    ColumnGather gather(plan, field, column_.arrays, ids, room);
    io::with_one_check(context_, [&] { plan.run(); });
    return gather.finish();
  }

  [[nodiscard]] Array without_nulls(std::span<const std::int64_t> ids, Array rows) const {
    if (const std::uint64_t first = first_null(rows); first != rows.length) {
      refuse(fmt::format(
          "row {} of {} {}, which a table cannot give. A Dataset gives nulls, and a gather of whole rows can fill them",
          ids[first], sdk::quote(column_.field.name), rows.is_null(first) ? "is null" : "holds a null"));
    }
    return rows;
  }

  Context context_;
  Column column_;
  Store store_;
  Field field_;
};

class ColumnRows final : public RowSource {
 public:
  explicit ColumnRows(std::shared_ptr<const ColumnReader> column) : column_(std::move(column)) {}

  void gather(const RowBatch& whole) const override {
    for (std::size_t first = 0; first < whole.size(); first += rows_at_once) {
      const RowBatch batch = whole.slice(first, rows_at_once);
      const std::span room(batch.target(0), batch.is_contiguous() ? batch.bytes() : 0);
      const bool takes_nulls = batch.null_visitor() != nullptr;
      const Array rows =
          takes_nulls ? column_->gather_with_nulls(batch.ids(), room) : column_->gather(batch.ids(), room);
      for (std::size_t i = 0; !batch.is_contiguous() && i < batch.size(); ++i) {
        std::memcpy(batch.target(i), &values_of(rows)[i * batch.row_bytes()], batch.row_bytes());
      }
      if (takes_nulls) {
        visit_nulls(leaf_of(rows), batch);
      }
    }
  }

  // Whole rows, as a slice asks for, go straight to their place.
  void read(const io::Rows& rows, std::span<const io::Read> ranges) const override {
    if (ranges.size() != 1 || ranges.front().offset % rows.bytes != 0 || ranges.front().into.size() % rows.bytes != 0) {
      RowSource::read(rows, ranges);
      return;
    }
    std::vector<std::int64_t> ids;
    for (auto [offset, into] = ranges.front(); !into.empty(); offset += ids.size() * rows.bytes) {
      ids.resize(std::min(into.size() / rows.bytes, rows_at_once));
      std::iota(ids.begin(), ids.end(), static_cast<std::int64_t>(offset / rows.bytes));
      (void)column_->gather(ids, into.first(ids.size() * rows.bytes));
      into = into.subspan(ids.size() * rows.bytes);
    }
  }

  void prefetch(const RowBatch& batch) const override { column_->prefetch(batch); }

 private:
  std::shared_ptr<const ColumnReader> column_;
};

class DenseRows final : public RowSource {
 public:
  DenseRows(const Context& context, std::shared_ptr<const ColumnReader> column, Field field)
      : copiers_(&context.state<io::Copiers>()), column_(std::move(column)), field_(std::move(field)) {}

  void gather(const RowBatch& whole) const override {
    for (std::size_t first = 0; first < whole.size(); first += rows_at_once) {
      const RowBatch batch = whole.slice(first, rows_at_once);
      const Array rows = column_->gather(batch.ids(), {});
      copiers_->share(batch.size(), batch.row_bytes(), [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
          write_dense(field_, rows, i, {batch.target(i), batch.row_bytes()});
        }
      });
    }
  }

  void prefetch(const RowBatch& batch) const override { column_->prefetch(batch); }

 private:
  io::Copiers* copiers_;
  std::shared_ptr<const ColumnReader> column_;
  Field field_;
};

/// Where each row of a ragged column starts among the values.
class Starts {
 public:
  Starts(const ColumnReader& column, std::uint64_t value_bytes, Numbering numbering)
      : stride_(std::bit_floor(std::max<std::uint64_t>(
            (INT64_MAX >> 4U) / (column.rows() + 1) / std::max<std::uint64_t>(value_bytes, 1), 1))) {
    if (numbering == Numbering::sparse) {
      return;
    }
    dense_ = {0};
    for (std::vector<std::int64_t> ids; dense_.size() <= column.rows(); sdk::interruption_point()) {
      ids.resize(std::min<std::uint64_t>(column.rows() + 1 - dense_.size(), rows_at_once));
      std::iota(ids.begin(), ids.end(), static_cast<std::int64_t>(dense_.size() - 1));
      const Array lists = column.offsets(ids);
      for (const std::uint64_t before = dense_.back();
           const std::uint64_t end : lists.offsets.as<std::uint64_t>().subspan(1)) {
        dense_.push_back(before + end);
      }
    }
  }

  [[nodiscard]] std::uint64_t of(std::uint64_t row) const { return dense_.empty() ? row * stride_ : dense_[row]; }
  [[nodiscard]] std::uint64_t row_at(std::uint64_t value) const {
    return dense_.empty() ? value / stride_
                          : static_cast<std::uint64_t>(std::ranges::upper_bound(dense_, value) - dense_.begin()) - 1;
  }

 private:
  std::uint64_t stride_;
  std::vector<std::uint64_t> dense_;
};

class ColumnRanges final : public RowSource {
 public:
  ColumnRanges(std::shared_ptr<const ColumnReader> column, std::shared_ptr<const Starts> starts)
      : column_(std::move(column)), starts_(std::move(starts)) {}

  void gather(const RowBatch& batch) const override {
    const Array lists = column_->offsets(batch.ids());
    const auto offsets = lists.offsets.as<std::uint64_t>();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const auto row = static_cast<std::uint64_t>(batch.ids()[i]);
      store_range({0, offsets[i + 1] - offsets[i]}, starts_->of(row), starts_->of(row + 1) - starts_->of(row),
                  batch.target(i));
    }
  }

 private:
  std::shared_ptr<const ColumnReader> column_;
  std::shared_ptr<const Starts> starts_;
};

class ColumnValues final : public RowSource {
 public:
  ColumnValues(std::shared_ptr<const ColumnReader> column, std::shared_ptr<const Starts> starts)
      : column_(std::move(column)), starts_(std::move(starts)) {}

  void gather(const RowBatch& batch) const override {
    const io::Rows values{.bytes = batch.row_bytes(), .count = batch.row_count()};
    read(values, io::ranges_of(values, batch));
  }

  // Where the ranges are whole rows and their targets follow each other, the values are read straight into those.
  void read(const io::Rows& values, std::span<const io::Read> ranges) const override {
    std::vector<std::int64_t> ids;
    std::vector<io::Read> parts;  // Their offsets count from their rows.
    std::span<std::byte> room = ranges.front().into.first(0);
    bool is_in_order = true;
    for (auto [offset, into] : ranges) {
      while (!into.empty()) {
        const std::uint64_t row = starts_->row_at(offset / values.bytes);
        const std::size_t size = std::min(into.size(), starts_->of(row + 1) * values.bytes - offset);
        ids.push_back(static_cast<std::int64_t>(row));
        parts.push_back({offset - starts_->of(row) * values.bytes, into.first(size)});
        is_in_order &= parts.back().offset == 0 && into.data() == room.data() + room.size();
        room = {room.data(), is_in_order ? room.size() + size : 0};
        offset += size;
        into = into.subspan(size);
      }
    }
    const Array rows = column_->gather(ids, room);
    const auto offsets = rows.offsets.as<std::uint64_t>();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto row = values_of(rows).first(offsets[i + 1] * values.bytes).subspan(offsets[i] * values.bytes);
      const auto [offset, into] = parts[i];
      if (!sdk::lies_within(row.size(), offset, into.size())) {
        throw Error(Code::invalid_argument, "the starts and offsets must come from find()");
      }
      if (&row[offset] != into.data()) {
        sdk::copy_bytes(row.subspan(offset, into.size()), into);
      }
    }
  }

 private:
  std::shared_ptr<const ColumnReader> column_;
  std::shared_ptr<const Starts> starts_;
};

}  // namespace

void place_column(const Context& context, Member& member, Numbering numbering) {
  const auto column = std::make_shared<const ColumnReader>(context, member, column_of(member));
  if (const Field& field = column_of(member).field; field.sparse_columns()) {
    member.source = std::make_shared<DenseRows>(context, column, field);
    return;
  }
  if (!member.ragged) {
    member.source = std::make_shared<ColumnRows>(column);
    return;
  }
  const auto starts = std::make_shared<const Starts>(*column, row_bytes_of(member), numbering);
  member.shape.front() = starts->of(column->rows());
  member.source = std::make_shared<ColumnValues>(column, starts);
  member.ragged->ranges = std::make_shared<ColumnRanges>(column, starts);
}

}  // namespace tenon::table
