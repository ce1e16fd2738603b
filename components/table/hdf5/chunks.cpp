#include "chunks.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>

namespace tenon::table::hdf5 {
namespace {

constexpr std::uint64_t max_chunks = 1U << 26U;

/// Asks libhdf5 where each chunk is.
class ChunkFinder {
 public:
  ChunkFinder(File& file, hid_t dataset, std::span<const std::uint64_t> stored, const Grid& grid)
      : file_(&file),
        dataset_(dataset),
        stored_(stored),
        grid_(&grid),
        room_(std::make_unique_for_overwrite<std::byte[]>(bytes_in(grid.cell_shape, grid.fill.size()))) {}

  std::vector<Grid::Cell> find_all() {
    const std::uint64_t total = bytes_in(counts_, 1);
    if (total > max_chunks) {
      refuse(fmt::format("a dataset has {} chunks, and the limit is {}", total, max_chunks));
    }
    std::vector<Grid::Cell> cells;
    std::uint64_t number = 0;
    while (number < total && add(number, cells)) {
      ++number;
    }
    if (number == total) {
      return cells;
    }
    hsize_t written = 0;
    file_->check(file_->reading([&] { return H5Dget_num_chunks(dataset_, space_, &written); }));
    // Listing a chunk goes through all those before it, so that pays only where few are written.
    if (written < max_chunks && written * written / 32 < total) {
      if (std::vector<Grid::Cell> listed = find_listed(written); listed.size() == written) {
        return listed;
      }
    }
    while (++number < total && cells.size() < written) {
      add(number, cells);
    }
    // A chunk that cannot be found must not pass for one that was never written.
    if (cells.size() != written) {
      refuse(fmt::format("it is damaged: only {} of a dataset's {} chunks can be found", cells.size(), written));
    }
    return cells;
  }

 private:
  using Position = std::array<hsize_t, H5S_MAX_RANK>;

  /// Returns whether that chunk is written.
  bool add(std::uint64_t number, std::vector<Grid::Cell>& cells) {
    Position start{};
    for (std::uint64_t axis = counts_.size(), rest = number; axis-- > 0; rest /= counts_[axis]) {
      start[axis] = rest % counts_[axis] * grid_->cell_shape[axis];
    }
    const bool is_inside = std::equal(stored_.begin(), stored_.end(), start.begin(), std::greater());
    const auto offset = is_inside ? file_->find_chunk(dataset_, start.data(), room_.get()) : std::nullopt;
    if (offset.value_or(0) != 0) {
      cells.push_back({number, offset.value_or(0)});
    }
    return offset.value_or(0) != 0;
  }

  /// Some versions of libhdf5 list wrong positions, so each is looked up again.
  std::vector<Grid::Cell> find_listed(hsize_t written) {
    std::vector<std::uint64_t> numbers;
    for (hsize_t i = 0; i < written; ++i) {
      Position start{};
      file_->check(file_->reading(
          [&] { return H5Dget_chunk_info(dataset_, space_, i, start.data(), nullptr, nullptr, nullptr); }));
      std::uint64_t& number = numbers.emplace_back();
      for (std::size_t axis = 0; axis < counts_.size(); ++axis) {
        number = number * counts_[axis] + start[axis] / grid_->cell_shape[axis] % counts_[axis];
      }
    }
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    std::vector<Grid::Cell> cells;
    for (const std::uint64_t number : numbers) {
      add(number, cells);
    }
    return cells;
  }

  File* file_;
  hid_t dataset_;
  Id space_{H5Dget_space(dataset_)};
  std::span<const std::uint64_t> stored_;
  const Grid* grid_;
  std::vector<std::uint64_t> counts_ = grid_->cell_counts();
  std::unique_ptr<std::byte[]> room_;
};

}  // namespace

void place_chunks(File& file, hid_t dataset, std::span<const std::uint64_t> stored, const storage::Reader& object,
                  Grid grid, Member& member) {
  const std::uint64_t chunk_bytes = bytes_in(grid.cell_shape, grid.fill.size());
  if (grid.cell_shape.size() != grid.shape.size() || chunk_bytes == 0 || chunk_bytes > UINT32_MAX) {
    refuse("it is damaged: the chunks of a dataset do not fit its shape");
  }
  for (std::uint64_t stride = chunk_bytes; const std::uint64_t extent : grid.cell_shape) {
    grid.strides.push_back(stride /= extent);
  }
  grid.cells = ChunkFinder(file, dataset, stored, grid).find_all();
  if (!std::ranges::equal(std::span(grid.cell_shape).subspan(1), std::span(grid.shape).subspan(1)) ||
      grid.cells.size() != grid.cell_counts().front()) {
    member.layout = grid_layout(object, std::move(grid));
    return;
  }
  const std::uint64_t chunk_rows = grid.cell_shape.front();
  for (std::uint64_t end = 0; const auto& [number, offset] : grid.cells) {
    if (!sdk::lies_within(object.size(), offset, chunk_bytes)) {
      refuse("it is truncated: a chunk lies past its end");
    }
    if (std::exchange(end, offset + chunk_bytes) != offset) {
      member.segments.push_back({object, offset, 0});
    }
    member.segments.back().rows =
        member.segments.back().rows.value_or(0) + std::min(chunk_rows, grid.shape.front() - number * chunk_rows);
  }
}

}  // namespace tenon::table::hdf5
