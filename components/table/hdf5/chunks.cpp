#include "chunks.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/text.hpp>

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
        room_(std::make_unique_for_overwrite<std::byte[]>(bytes_in(grid.cell_shape, grid.fill.size()))) {
    unsigned options = 0;
    H5Pget_chunk_opts(Id(H5Dget_create_plist(dataset)), &options);
    spares_edges_ = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
  }

  std::vector<StoredChunk> find_all() {
    const std::uint64_t total = bytes_in(counts_, 1);
    if (total > max_chunks) {
      refuse(fmt::format("a dataset has {} chunks, and the limit is {}", total, max_chunks));
    }
    std::vector<StoredChunk> cells;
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
      if (std::vector<StoredChunk> listed = find_listed(written); listed.size() == written) {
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
  bool add(std::uint64_t number, std::vector<StoredChunk>& cells) {
    Position start{};
    for (std::uint64_t axis = counts_.size(), rest = number; axis-- > 0; rest /= counts_[axis]) {
      start[axis] = rest % counts_[axis] * grid_->cell_shape[axis];
    }
    const bool is_inside = std::equal(stored_.begin(), stored_.end(), start.begin(), std::greater());
    auto chunk = is_inside ? file_->find_chunk(dataset_, start.data(), room_.get()) : std::nullopt;
    if (!chunk || chunk->offset == 0) {
      return false;
    }
    for (std::size_t axis = 0; spares_edges_ && axis < counts_.size(); ++axis) {
      chunk->skipped |= start[axis] + grid_->cell_shape[axis] > stored_[axis] ? UINT32_MAX : 0;
    }
    cells.push_back({number, chunk->offset, chunk->size, chunk->skipped});
    return true;
  }

  /// Some versions of libhdf5 list wrong positions, so each is looked up again.
  std::vector<StoredChunk> find_listed(hsize_t written) {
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
    std::vector<StoredChunk> cells;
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
  bool spares_edges_ = false;
};

/// Finding many takes long, so the node's cache keeps them.
std::vector<StoredChunk> find_chunks(File& file, hid_t dataset, std::span<const std::uint64_t> stored, const Grid& grid,
                                     const std::string& topic) {
  constexpr std::uint64_t many = 20'000;
  const bool is_costly = bytes_in(grid.cell_counts(), 1) >= many;
  if (const auto kept = is_costly ? file.object().recall(topic) : std::nullopt) {
    std::vector<StoredChunk> chunks(kept->size() / sizeof(StoredChunk));
    kept->copy(reinterpret_cast<char*>(chunks.data()), chunks.size() * sizeof(StoredChunk));
    return chunks;
  }
  std::vector<StoredChunk> chunks = ChunkFinder(file, dataset, stored, grid).find_all();
  if (is_costly) {
    file.object().remember(topic, {reinterpret_cast<const char*>(chunks.data()), chunks.size() * sizeof(StoredChunk)});
  }
  return chunks;
}

class FilteredChunks final : public ChunkedArray {
 public:
  FilteredChunks(const File& file, std::string_view topic, Grid grid, std::vector<StoredChunk> chunks,
                 std::vector<codec::Stage> filters)
      : ChunkedArray(file.context(), file.object(), topic, std::move(grid), Origin::source),
        chunks_(std::move(chunks)),
        pipeline_(file.context(), std::move(filters)) {}

 private:
  bool decode_cell(std::uint64_t number, std::span<std::byte> into) const override {
    const auto chunk = std::ranges::lower_bound(chunks_, number, {}, &StoredChunk::number);
    if (chunk == chunks_.end() || chunk->number != number) {
      return false;
    }
    const auto bytes = std::make_unique_for_overwrite<std::byte[]>(chunk->size);
    read_source(std::array{io::Read{chunk->offset, {bytes.get(), chunk->size}}});
    pipeline_.decode({bytes.get(), chunk->size}, into, chunk->skipped);
    return true;
  }

  std::vector<StoredChunk> chunks_;
  codec::Pipeline pipeline_;
};

}  // namespace

std::vector<codec::Stage> filters_of(File& file, hid_t creation) {
  const std::map<H5Z_filter_t, const char*> known{{1, "zlib"},         {2, "shuffle"},        {3, "fletcher32"},
                                                  {307, "bzip2"},      {32000, "lzf"},        {32001, "blosc"},
                                                  {32004, "lz4_hdf5"}, {32008, "bitshuffle"}, {32015, "zstd"}};
  std::vector<codec::Stage> stages;
  for (int i = 0; i < file.check(H5Pget_nfilters(creation)); ++i) {
    std::vector<unsigned> values(256);
    std::size_t count = values.size();
    std::array<char, 64> name{};
    const H5Z_filter_t id = file.check(H5Pget_filter2(creation, static_cast<unsigned>(i), nullptr, &count,
                                                      values.data(), name.size(), name.data(), nullptr));
    values.resize(std::min(count, values.size()));
    stages.push_back({known.contains(id) ? known.at(id) : fmt::format("hdf5_{}", id), std::move(values)});
    if (const std::string lack = lacking_codec(file.context(), stages.back().codec); !lack.empty()) {
      name.back() = 0;
      const std::string called = name.front() == 0 ? "" : " (" + sdk::printable(name.data()) + ")";
      refuse(fmt::format("it has the filter {}{}, so {}", id, called, lack));
    }
  }
  return stages;
}

void place_chunks(File& file, hid_t dataset, std::span<const std::uint64_t> stored, Grid grid,
                  std::vector<codec::Stage> filters, Member& member) {
  const storage::Reader& object = file.object();
  const std::uint64_t chunk_bytes = checked_cell_bytes(grid, grid.fill.size());
  grid.strides = c_strides(grid.cell_shape, grid.fill.size());
  const std::string topic = fmt::format("chunks of {}, {}", member.name, fmt::join(grid.shape, "x"));
  std::vector<StoredChunk> chunks = find_chunks(file, dataset, stored, grid, "places of " + topic);
  if (!filters.empty()) {
    if (!std::ranges::all_of(
            chunks, [&](const StoredChunk& it) { return sdk::lies_within(object.size(), it.offset, it.size); })) {
      refuse("it is truncated: a chunk lies past its end");
    }
    member.layout =
        std::make_shared<FilteredChunks>(file, topic, std::move(grid), std::move(chunks), std::move(filters))->layout();
    return;
  }
  std::ranges::transform(chunks, std::back_inserter(grid.cells),
                         [](const StoredChunk& it) { return Grid::Cell{it.number, it.offset}; });
  if (!std::ranges::equal(std::span(grid.cell_shape).subspan(1), std::span(grid.shape).subspan(1)) ||
      grid.cells.size() != grid.cell_counts().front()) {
    member.layout = grid_layout(object.chunk(), std::move(grid));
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
