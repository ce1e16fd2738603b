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
constexpr std::uint64_t usual_piece = 4U << 20U;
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

/// A row starts in each, and they do not overlap. The first is the dictionary.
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
      const bool is_first = pages.size() == 1;
      Unit& last = count != 0 || is_first
                       ? pages.emplace_back(Unit{stored, 0, {}, 0, 0, starts_row || is_first ? 0U : 1U})
                       : pages.back();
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

/// A unit's slot is its share of the stored bytes, and once more its share of the rows.
std::vector<Unit> units_of(std::span<const Unit> pages, const ChunkFacts& chunk, const Leaf& leaf) {
  const auto end_of = [](const Unit& it) { return it.stored.offset + it.stored.size; };
  const auto share = [](std::uint64_t part, std::uint64_t whole, std::uint64_t of) {
    return static_cast<std::uint64_t>(static_cast<double>(part) / static_cast<double>(whole) * static_cast<double>(of));
  };
  std::vector<Unit> units;
  for (std::size_t i = 0; i < pages.size(); ++i) {
    const std::uint64_t all_stored = end_of(pages.back()) - chunk.stored.offset + 1;
    const std::uint64_t by_rows = share(pages[i].rows, chunk.rows, chunk.estimate);
    const std::uint64_t room = share(pages[i].stored.size, all_stored, chunk.estimate) + by_rows;
    // Each piece reads the whole page, so it must be at least as large.
    const std::uint64_t piece_bytes =
        std::max(usual_piece, share(pages[i].stored.size, all_stored, chunk.encoded_size));
    const std::uint64_t pieces =
        leaf.width == 0 ? 1 : std::max<std::uint64_t>(std::min(by_rows / piece_bytes, pages[i].rows), 1);
    const std::uint64_t step = (pages[i].rows + pieces - 1) / pieces;
    for (std::uint64_t before = 0; before == 0 || before < pages[i].rows; before += std::max<std::uint64_t>(step, 1)) {
      Unit piece = pages[i];
      piece.rows = std::min(step, pages[i].rows - before);
      piece.rows_before = before;
      piece.rows_after = pages[i].rows - before - piece.rows;
      piece.slot.size = pieces == 1 ? room : share(piece.rows, pages[i].rows, room);
      if (piece.rows_after == 0 && i + 1 < pages.size() && pages[i + 1].starts_within_row != 0) {
        piece.stored.size = end_of(pages[i + 1]) - piece.stored.offset;
        piece.rows_after = pages[i + 1].rows;
      }
      if (units.empty() || units.back().slot.size >= least_slot) {
        units.push_back(piece);
      } else {
        units.back().stored.size = end_of(piece) - units.back().stored.offset;
        units.back().rows += piece.rows;
        units.back().rows_after = piece.rows_after;
        units.back().slot.size += piece.slot.size;
      }
    }
  }
  return units;
}

}  // namespace

ChunkFacts::ChunkFacts(const thrift::ChunkInfo& info, const Leaf& leaf, std::uint64_t row_count, std::uint64_t data_end)
    : rows(row_count),
      values(checked(info.metadata.values, largest_chunk, "the number of values in a column")),
      encoded_size(static_cast<std::uint64_t>(info.metadata.decoded_size)),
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
  std::vector<Unit> units = units_of(std::span(pages).subspan(1), chunk, leaf);
  units.insert(units.begin(), pages.front());
  std::uint64_t next = chunk.table_room;
  for (Unit& unit : units) {
    checked(static_cast<std::int64_t>(unit.stored.size), 2 * max_page_bytes, "the stored size of a row's pages");
    unit.slot = {next, &unit == units.data() ? chunk.dictionary_room
                                             : DecodedChunk::aligned(unit.slot.size) + DecodedChunk::alignment};
    next += unit.slot.size;
  }
  if (next > chunk.room || units.size() > most_units(chunk)) {
    damaged("the pages of a column do not fit what the footer says of it");
  }
  return units;
}

}  // namespace tenon::table::parquet
