#include "page_table.hpp"

#include <array>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/guesses.hpp>
#include <tenon/sdk/wait.hpp>

#include "nesting.hpp"

namespace tenon::table::parquet {
namespace {

using storage::DecodedChunk;

constexpr std::uint64_t least_slot = 256U << 10U;
constexpr std::uint64_t largest_chunk = std::uint64_t{1} << 44U;
constexpr std::uint64_t look_bytes = 4096;

std::uint64_t most_units(const ChunkFacts& chunk) { return 2 * chunk.estimate / least_slot + 2; }

std::uint64_t estimate_of(const thrift::ChunkMetadata& chunk, const Leaf& leaf, std::uint64_t rows,
                          std::uint64_t values) {
  constexpr std::uint64_t bytes_per_text = 12;
  constexpr std::uint64_t gain_of_prefixes = 8;
  const std::uint64_t size = checked(chunk.decoded_size, largest_chunk, "the size of a column");
  const bool has_prefixes = std::ranges::count(chunk.encodings, thrift::Encoding::DELTA_BYTE_ARRAY) != 0;
  std::uint64_t bytes = leaf.width != 0 ? bytes_in(std::array{values}, leaf.width)
                                        : size * (has_prefixes ? gain_of_prefixes : 1) + values * bytes_per_text;
  for (const Level& level : leaf.levels) {
    const std::uint64_t items = level.repetition == 0 ? rows : values;
    bytes += items / 8 + (level.layout == StoredArray::Layout::list ? items * sizeof(std::uint32_t) : 0);
  }
  return checked(static_cast<std::int64_t>(bytes), largest_chunk, "the size of a column");
}

/// Each starts with a row. The first is the dictionary.
using Pages = std::vector<Unit>;

Pages pages_in_index(Window& window, const ChunkFacts& chunk, const Leaf& leaf, const Codec& codec) {
  thrift::OffsetIndex index;
  if (!parse(window.at(chunk.index.offset, chunk.index.size).first(chunk.index.size), index) || index.pages.empty()) {
    damaged("a page index cannot be parsed");
  }
  const auto first = static_cast<std::uint64_t>(index.pages.front().offset);
  Pages pages{{{chunk.stored.offset, first - std::min(first, chunk.stored.offset)}, 0, {}}};
  std::uint64_t rows = 0;
  for (std::size_t i = 0; i < index.pages.size(); ++i) {
    const thrift::PageLocation& page = index.pages[i];
    const io::ByteRange stored{static_cast<std::uint64_t>(page.offset), static_cast<std::uint64_t>(page.size)};
    const std::uint64_t end =
        i + 1 < index.pages.size() ? static_cast<std::uint64_t>(index.pages[i + 1].first_row) : chunk.rows;
    if (!sdk::lies_within(window.end(), stored.offset, stored.size) ||
        stored.offset < pages.back().stored.offset + pages.back().stored.size ||
        static_cast<std::uint64_t>(page.first_row) != rows || end < rows || end > chunk.rows) {
      damaged("a page index does not fit its column");
    }
    pages.push_back({stored, end - std::exchange(rows, end), {}});
  }
  if (pages.front().stored.size != 0 && leaf.width == 0) {
    pages.front().rows = Page(window, chunk.stored.offset, leaf, codec).count();
  }
  return pages;
}

Pages walk_pages(Window& window, const ChunkFacts& chunk, const Leaf& leaf, const Codec& codec, bool is_remote) {
  Pages pages{{{chunk.stored.offset, 0}, 0, {}}};
  std::vector<std::uint64_t> sizes;
  std::uint64_t rows = 0;
  for (std::uint64_t offset = chunk.stored.offset, values = 0; values < chunk.values; sdk::interruption_point()) {
    if (is_remote && !window.has(offset, look_bytes)) {
      auto guesses = guess_messages({offset, 4 * look_bytes}, sizes, true);
      std::erase_if(guesses, [&](io::ByteRange it) { return it.offset > chunk.stored.offset + chunk.stored.size; });
      window.read(guesses);
    }
    Page page(window, offset, leaf, codec);
    const io::ByteRange stored{offset, page.end() - offset};
    offset = page.end();
    if (page.is_dictionary() && pages.size() == 1) {
      pages.front() = {stored, page.count(), {}};
    } else if (page.is_data()) {
      const auto [count, starts_row] = count_rows(page, leaf);
      Unit& last = starts_row || pages.size() == 1 ? pages.emplace_back(Unit{stored, 0, {}}) : pages.back();
      last.stored.size = offset - last.stored.offset;
      last.rows += count;
      rows += count;
      values += page.count();
      // Pages in the dictionary are much smaller than those after it.
      const bool is_unlike =
          !sizes.empty() && (stored.size > sizes.back() / 2 * 3 || sizes.back() > stored.size / 2 * 3);
      sizes.resize(is_unlike ? 0 : sizes.size());
      sizes.push_back(stored.size);
    }
  }
  if (rows != chunk.rows) {
    damaged("the pages of a column do not have the rows of their row group");
  }
  return pages;
}

}  // namespace

ChunkFacts::ChunkFacts(const thrift::ChunkInfo& info, const Leaf& leaf, std::uint64_t row_count, std::uint64_t data_end)
    : rows(row_count),
      values(checked(info.metadata.values, largest_chunk, "the number of values in a column")),
      is_compact(info.metadata.stored_size < info.metadata.decoded_size / 8 * 7),
      estimate(estimate_of(info.metadata, leaf,
                           checked(static_cast<std::int64_t>(rows), values, "the number of rows in a column"), values)),
      table_room(DecodedChunk::aligned((most_units(*this) + 1) * sizeof(Unit))),
      dictionary_room(DecodedChunk::aligned(
          1 + (leaf.width == 0 ? 3 * static_cast<std::uint64_t>(info.metadata.decoded_size) + look_bytes : 0))),
      room(table_room + dictionary_room + DecodedChunk::aligned(2 * estimate) +
           2 * most_units(*this) * DecodedChunk::alignment) {
  const thrift::ChunkMetadata& chunk = info.metadata;
  const bool has_dictionary = chunk.dictionary_offset > 0 && chunk.dictionary_offset < chunk.data_offset;
  stored = {static_cast<std::uint64_t>(has_dictionary ? chunk.dictionary_offset : chunk.data_offset),
            static_cast<std::uint64_t>(chunk.stored_size)};
  index = {static_cast<std::uint64_t>(info.index_offset), static_cast<std::uint64_t>(info.index_size)};
  if (!sdk::lies_within(data_end, stored.offset, stored.size) ||
      !sdk::lies_within(data_end, index.offset, index.size)) {
    refuse("it is truncated or damaged: a column lies outside the file");
  }
}

std::vector<Unit> find_units(const DecodedChunk& file, const ChunkFacts& chunk, const Leaf& leaf, const Codec& codec) {
  Window window([&](auto ranges) { file.read_source(ranges); }, file.source().size(), look_bytes);
  const Pages pages = chunk.index.size != 0 ? pages_in_index(window, chunk, leaf, codec)
                                            : walk_pages(window, chunk, leaf, codec, file.source().file() == nullptr);
  // A unit's slot is its share of the stored bytes, and once more its share of the rows.
  const auto total =
      static_cast<double>(pages.back().stored.offset + pages.back().stored.size - chunk.stored.offset + 1);
  const auto share_of = [&](const Unit& unit) {
    const double share = static_cast<double>(unit.stored.size) / total +
                         static_cast<double>(unit.rows) / static_cast<double>(chunk.rows);
    return static_cast<std::uint64_t>(share * static_cast<double>(chunk.estimate));
  };
  std::vector<Unit> units{pages.front()};
  for (const Unit& page : std::span(pages).subspan(1)) {
    if (units.size() == 1 || share_of(units.back()) >= least_slot) {
      units.push_back(page);
    } else {
      units.back().stored.size = page.stored.offset + page.stored.size - units.back().stored.offset;
      units.back().rows += page.rows;
    }
  }
  std::uint64_t next = chunk.table_room;
  for (Unit& unit : units) {
    checked(static_cast<std::int64_t>(unit.stored.size), 2 * max_page_bytes, "the stored size of a row's pages");
    unit.slot = {next, &unit == units.data() ? chunk.dictionary_room
                                             : DecodedChunk::aligned(share_of(unit)) + DecodedChunk::alignment};
    next += unit.slot.size;
  }
  if (next > chunk.room || units.size() > most_units(chunk)) {
    damaged("the pages of a column do not fit what the footer says of it");
  }
  return units;
}

}  // namespace tenon::table::parquet
