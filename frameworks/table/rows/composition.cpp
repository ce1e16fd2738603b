#include <algorithm>
#include <cstring>
#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/grid.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/table/columns/column_member.hpp"
#include "frameworks/table/columns/column_rows.hpp"
#include "frameworks/table/rows/computed_rows.hpp"
#include "frameworks/table/rows/stored_rows.hpp"

namespace tenon::table {
namespace {

using Layout = StoredArray::Layout;

class ConvertedRows final : public ComputedRows {
 public:
  ConvertedRows(const Context& context, const Member& stored, ConvertRow convert)
      : ComputedRows(context, source_of(context, stored), row_bytes_of(stored)), convert_(std::move(convert)) {}

 private:
  [[nodiscard]] Compute compute_for(const RowBatch& batch) const override {
    return [this, row_bytes = batch.row_bytes()](std::size_t /*position*/, const std::byte* from, std::byte* row) {
      convert_({from, stored_bytes()}, {row, row_bytes});
    };
  }

  ConvertRow convert_;
};

}  // namespace

std::shared_ptr<const RowSource> source_of(const Context& context, Member member) {
  if (!member.problem.empty() || member.shape.empty() || member.ragged || needs_dataset(member)) {
    refuse(fmt::format("{} cannot be read: {}", sdk::quote(member.name),
                       member.problem.empty() ? "it is no array of numbers" : member.problem));
  }
  check_segments(member, nullptr);
  if (is_only_column(member)) {
    place_column(context, member, Numbering::sparse);
  }
  return member.source ? member.source : std::make_shared<StoredRows>(context, layout_of(member));
}

StoredBytes bytes_of(const Context& context, const Member& member) {
  const auto source = source_of(context, member);
  const io::Rows rows{.bytes = row_bytes_of(member), .count = member.shape.front()};
  return {.size = rows.bytes * rows.count,
          .reader = std::make_shared<ReadRanges>(
              [source, rows](std::span<const io::Read> ranges) { source->read(rows, ranges); })};
}

std::shared_ptr<const RowSource> converted_rows(const Context& context, const Member& stored, ConvertRow convert) {
  return std::make_shared<ConvertedRows>(context, stored, std::move(convert));
}

Member transposed_rows(const Context& context, const Member& stored, std::span<const std::uint64_t> order) {
  const auto row_shape = std::span(stored.shape).subspan(1);
  std::vector<std::uint64_t> all(row_shape.size());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(order, all)) {
    refuse("it is damaged: the permutation of an array's axes does not fit its shape");
  }
  const std::size_t size = stored.dtype.size();
  Member member{stored.name, stored.dtype, {stored.shape.front()}};
  std::ranges::transform(order, std::back_inserter(member.shape), [&](std::uint64_t axis) { return row_shape[axis]; });
  std::vector<io::Axis> axes;
  for (std::size_t i = 0; i < order.size(); ++i) {
    axes.push_back({row_shape[order[i]], c_strides(row_shape, size)[order[i]], c_strides(member.shape, size)[i + 1]});
  }
  if (stored.source || stored.layout || !stored.segments.empty() || (stored.column && !stored.column->arrays.empty())) {
    member.source =
        converted_rows(context, stored, [axes, size](std::span<const std::byte> from, std::span<std::byte> row) {
          io::for_each_repeat(axes,
                              [&](std::uint64_t at, std::uint64_t to) { std::memcpy(&row[to], &from[at], size); });
        });
  }
  return member;
}

Member texts_of(Column column, std::span<const std::uint64_t> shape, StoredBytes ranges, const StoredBytes& bytes,
                StoredBytes validity) {
  const ArrayPointer values = checked_array({Layout::values, bytes.size, 1, {}, bytes});
  ArrayPointer array = checked_array({Layout::ranges,
                                      bytes_in(shape, 1),
                                      sizeof(ValueRange),
                                      std::move(validity),
                                      std::move(ranges),
                                      StoredBytes(),
                                      {values}});
  const std::string name = std::exchange(column.field.name, "");
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    array = checked_array({Layout::fixed_list, bytes_in(shape.first(axis), 1), shape[axis], {}, {}, {}, {array}});
    column.field = Field::fixed_list(std::move(column.field), shape[axis]);
  }
  column.field.name = name;
  column.rows = shape.front();
  column.arrays = {array};
  return member_of(std::move(column), Use::dataset);
}

StoredBytes bytes_in_memory(std::shared_ptr<const std::string> owner, std::string_view bytes) {
  const auto read = [owner = std::move(owner),
                     all = std::as_bytes(std::span(bytes))](std::span<const io::Read> ranges) {
    for (const auto& [offset, into] : ranges) {
      sdk::copy_bytes(all.subspan(offset, into.size()), into);
    }
  };
  return {.size = bytes.size(), .reader = std::make_shared<ReadRanges>(read)};
}

Member sparse_matrix(const Context& context, const storage::Reader& file, std::span<const std::uint64_t> shape,
                     const Member& data, const Member& indices, const Member& indptr) {
  const auto array_of = [&](const Member& it, Layout layout, std::vector<ArrayPointer> children = {}) {
    StoredBytes bytes = bytes_of(context, it);
    if (it.shape.size() != 1 || (layout == Layout::list && it.shape.front() != shape.front() + 1)) {
      refuse("it is damaged: the arrays of a sparse matrix do not fit its shape");
    }
    return checked_array({layout,
                          layout == Layout::list ? shape.front() : it.shape.front(),
                          it.dtype.size(),
                          {},
                          std::move(bytes),
                          {},
                          std::move(children)});
  };
  if (shape.size() != 2) {
    refuse(fmt::format("it is a sparse array of {}, and no matrix", sdk::counted(shape.size(), "dimension")));
  }
  const std::vector entry{array_of(indices, Layout::values), array_of(data, Layout::values)};
  const auto entries =
      checked_array({Layout::record, std::min(entry[0]->length, entry[1]->length), 0, {}, {}, {}, entry});
  Column column{Field::sparse_row(fmt::format("i{}", indices.dtype.size()), data.dtype, shape.back()),
                shape.front(),
                false,
                {array_of(indptr, Layout::list, {entries})},
                {file.chunk()}};
  for (const DType& type : {indices.dtype, indptr.dtype}) {
    if (std::ranges::count(std::array{"<i4", "<u4", "<i8", "<u8"}, type.descr()) == 0) {
      refuse("the indices of a sparse matrix must have 32 or 64 bits, and not the type " + sdk::quote(type.name()));
    }
  }
  return member_of(std::move(column), Use::dataset);
}

std::string why_not_sparse_rows(std::string_view format) {
  return fmt::format("it is a sparse matrix in {} form, {}; save it as CSR", sdk::printable(sdk::upper(format)),
                     format == "csc" ? "which is stored by columns, so that each row is spread over all of it"
                                     : "which has no index of its rows");
}

}  // namespace tenon::table
