#include "frameworks/table/rows/stored_rows.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "frameworks/table/columns/column_member.hpp"

namespace tenon::table {
namespace {

io::Rows rows_in(const Segment& segment, std::uint64_t row_bytes) {
  return {.offset = segment.offset, .bytes = row_bytes, .count = segment.rows.value_or(0), .stride = segment.stride};
}

}  // namespace

std::uint64_t row_bytes_of(const Member& member) {
  return bytes_in(std::span(member.shape).subspan(1), member.dtype.size());
}

void check_segments(Member& member, const storage::Reader* file) {
  const std::uint64_t row_bytes = row_bytes_of(member);
  const std::uint64_t rows = member.shape.front();
  bytes_in(std::span(member.shape).first(1), std::max<std::uint64_t>(row_bytes, 1));
  std::uint64_t left = rows;
  for (Segment& segment : member.segments) {
    if (segment.rows > left || (segment.stride != 0 && segment.stride < row_bytes)) {
      refuse(fmt::format("its segments do not fit {} rows of {} bytes", rows, row_bytes));
    }
    left -= segment.rows.emplace(segment.rows.value_or(left));
    if (const std::uint64_t needed = rows_in(segment, row_bytes).end(); needed > segment.object.size()) {
      const bool is_own = file != nullptr && file->key() == segment.object.key();
      refuse(fmt::format("{} is truncated: it has {} bytes, but needs {} for its rows",
                         is_own ? "it" : sdk::printable(segment.object.uri()), segment.object.size(), needed));
    }
  }
  if (member.layout && (member.layout->traits.rows != rows || member.layout->traits.row_bytes != row_bytes)) {
    refuse(fmt::format("its layout does not fit {} rows of {} bytes", rows, row_bytes));
  }
  if (left != 0 && !member.source && !member.layout && !is_only_column(member)) {
    refuse(fmt::format("its segments hold {} of its {} rows", rows - left, rows));
  }
}

std::shared_ptr<const io::Layout> layout_of(const Member& member) {
  if (member.layout) {
    return member.layout;
  }
  const std::uint64_t row_bytes = row_bytes_of(member);
  std::vector<io::PlainRows> runs;
  for (const Segment& segment : member.segments) {
    runs.push_back({segment.object.chunk(), rows_in(segment, row_bytes)});
  }
  return io::plain_layout(std::move(runs), row_bytes);
}

StoredRows::StoredRows(const Context& context, std::shared_ptr<const io::Layout> layout)
    : executor_(context, std::move(layout)),
      reads_(&context.counter("storage.reads")),
      bytes_read_(&context.counter("storage.bytes_read")) {}

// What is decoded from a local file is in the page cache already.
bool StoredRows::allows_row_cache() const {
  const io::Layout& layout = executor_.layout();
  const bool has_bytes = layout.traits.rows != 0 && layout.traits.row_bytes != 0;
  const io::Chunk* const first = layout.traits.allows_caching && has_bytes ? layout.find(0).chunk : nullptr;
  return layout.traits.allows_caching && (first == nullptr || !first->service()->is_local);
}

void StoredRows::gather_columns(const RowBatch& batch, std::uint64_t offset) const {
  executor_.gather(batch, offset);
  ++*reads_;
  *bytes_read_ += batch.bytes();
}

void StoredRows::give(const RowBatch& batch, const io::Sink& sink) const {
  executor_.gather(batch, sink);
  ++*reads_;
  *bytes_read_ += batch.bytes();
}

void StoredRows::read_columns(std::span<const io::Read> ranges, io::Columns columns) const {
  executor_.read(ranges, columns);
  ++*reads_;
  *bytes_read_ += io::bytes_of(ranges);
}

}  // namespace tenon::table
