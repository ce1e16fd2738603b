#include "chunks.hpp"

#include <algorithm>

#include <tenon/sdk/column_rows.hpp>

namespace tenon::table::hdf5 {
namespace {

/// Where a row has the bytes of its piece in `chunk`.
std::vector<Columns::Run> runs_of(const Chunks& chunks, std::span<const std::uint64_t> chunk) {
  const std::size_t rank = chunk.size();
  const std::size_t element = chunks.fill.size();
  std::vector<std::uint64_t> lines(rank, 1);  // The part of the piece that is inside the dataset.
  for (std::size_t axis = 1; axis < rank; ++axis) {
    lines[axis] = std::min(chunks.shape[axis], chunks.extents[axis] - chunk[axis] * chunks.shape[axis]);
  }
  const std::uint64_t size = std::exchange(lines.back(), 1) * element;
  std::vector<Columns::Run> runs;
  std::vector<std::uint64_t> position(rank);
  do {
    Columns::Run run{0, 0, size};
    for (std::size_t axis = 1; axis < rank; ++axis) {
      run.in_piece = run.in_piece * chunks.shape[axis] + position[axis] * element;
      run.in_row = run.in_row * chunks.extents[axis] + (chunk[axis] * chunks.shape[axis] + position[axis]) * element;
    }
    if (!runs.empty() && runs.back().in_piece + runs.back().size == run.in_piece &&
        runs.back().in_row + runs.back().size == run.in_row) {
      runs.back().size += size;
    } else {
      runs.push_back(run);
    }
  } while (next_position(position, lines));
  return runs;
}

/// The chunks that lie side by side are the columns of a group of rows.
Columns columns_of(Chunks chunks) {
  const std::vector<std::uint64_t> grid = chunks.grid();
  std::vector<std::uint64_t> chunk(grid.size());
  std::vector<std::vector<Columns::Run>> runs;
  do {
    runs.push_back(runs_of(chunks, chunk));
  } while (next_position(std::span(chunk).subspan(1), std::span(grid).subspan(1)));
  return {.count = runs.size(),
          .group_rows = chunks.shape.front(),
          .piece_bytes = bytes_in(std::span(chunks.shape).subspan(1), chunks.fill.size()),
          .find =
              [runs = std::move(runs), offsets = std::move(chunks.offsets)](std::uint64_t group, std::uint64_t column) {
                const std::uint64_t offset = offsets[group * runs.size() + column];
                return Columns::Column{offset == Chunks::unwritten ? std::nullopt : std::optional(offset), 0,
                                       runs[column]};
              },
          .fill = chunks.fill};
}

}  // namespace

std::vector<std::uint64_t> Chunks::grid() const {
  std::vector<std::uint64_t> counts(extents.size());
  std::ranges::transform(extents, shape, counts.begin(),
                         [](auto extent, auto length) { return (extent + length - 1) / length; });
  return counts;
}

bool next_position(std::span<std::uint64_t> position, std::span<const std::uint64_t> extents) {
  for (std::size_t axis = position.size(); axis-- > 0; position[axis] = 0) {
    if (++position[axis] < extents[axis]) {
      return true;
    }
  }
  return false;
}

std::shared_ptr<const RowSource> rows_of_chunks(const Context& context, const storage::Reader& file, Chunks chunks) {
  return column_rows(context, file, columns_of(std::move(chunks)));
}

void place_chunks(const Context& context, Member& member, const storage::Reader& file, Chunks chunks) {
  const bool has_whole_rows =
      std::ranges::equal(std::span(chunks.shape).subspan(1), std::span(chunks.extents).subspan(1));
  if (!has_whole_rows || std::ranges::count(chunks.offsets, Chunks::unwritten) != 0) {
    member.source = rows_of_chunks(context, file, std::move(chunks));
    return;
  }
  const std::uint64_t chunk_bytes = bytes_in(chunks.shape, chunks.fill.size());
  for (std::size_t i = 0; i < chunks.offsets.size(); ++i) {
    const std::uint64_t rows = std::min(chunks.shape.front(), chunks.extents.front() - i * chunks.shape.front());
    if (i == 0 || chunks.offsets[i] != chunks.offsets[i - 1] + chunk_bytes) {
      member.segments.push_back({file, chunks.offsets[i], 0});
    }
    member.segments.back().rows = member.segments.back().rows.value_or(0) + rows;
  }
}

}  // namespace tenon::table::hdf5
