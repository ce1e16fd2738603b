// Which pages of a column chunk have which rows, and where they are kept once decoded.
#pragma once

#include <tenon/storage/decoded_chunk.hpp>

#include "page.hpp"

namespace tenon::table::parquet {

/// What the footer says of one leaf in one row group.
struct ChunkFacts {
  ChunkFacts(const thrift::ChunkInfo& info, const Leaf& leaf, std::uint64_t row_count, std::uint64_t data_end);

  std::uint64_t rows;
  std::uint64_t values;
  io::ByteRange stored{};
  io::ByteRange index{};       ///< Empty if it has no page index.
  std::uint64_t encoded_size;  ///< Of all its pages, before their codec.
  bool is_compact;             ///< Its codec has made it much shorter.
  // The room that it needs among the decoded bytes. The footer alone must give that, so these are generous.
  std::uint64_t estimate;  ///< Of all its pages.
  std::uint64_t table_room;
  std::uint64_t dictionary_room;
  std::uint64_t room;  ///< In all.
};

/// Whole rows that are decoded together: those of a page, of several small ones, or some of one that expands greatly.
/// Or else the dictionary. Where a row spans pages, neighbours have a page in common.
struct Unit {
  io::ByteRange stored;
  std::uint64_t rows;             ///< For the dictionary, how many values it has.
  io::ByteRange slot;             ///< It counts from the start of the chunk's room.
  std::uint64_t rows_before = 0;  ///< How many rows of other units start in its pages.
  std::uint64_t rows_after = 0;
  std::uint64_t starts_within_row = 0;  ///< Whether its first page does.
};

/// The dictionary comes first, and is empty if there is none. Without a page index, this reads the header of every
/// page, and for lists the levels too, since nothing else says how many rows come before a page.
std::vector<Unit> find_units(const storage::DecodedChunk& file, const ChunkFacts& chunk, const Leaf& leaf,
                             const Codec& codec);

}  // namespace tenon::table::parquet
