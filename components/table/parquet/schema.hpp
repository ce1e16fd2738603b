// The columns of a Parquet schema, in Arrow's types, and the leaves that store them.
#pragma once

#include "metadata.hpp"

namespace tenon::table::parquet {

/// One record or list on the way down to a leaf, or the leaf itself. A value's two levels say what it adds there.
struct Level {
  StoredArray::Layout layout;
  std::uint32_t repetition;  ///< A value whose repetition level is at most this starts an item,
  std::uint32_t existence;   ///< if its definition level is at least this.
  std::uint32_t definition;  ///< Below this definition level, that item is null.
};

/// What a stored value needs to become Arrow's.
enum class Conversion : std::uint8_t { none, narrow, int96, integer_decimal, big_endian_decimal };

struct Leaf {
  std::vector<Level> levels;
  std::int32_t physical = 0;
  std::uint64_t stored_width = 0;  ///< 0 for byte arrays. A boolean counts as a byte.
  std::uint64_t width = 0;         ///< In Arrow. 0 for text and bytes.
  Conversion conversion = Conversion::none;
  std::string problem{};
  bool is_always_null = false;
  std::vector<std::uint64_t> permutation{};  ///< As in `ArrowType`.

  [[nodiscard]] std::uint32_t max_repetition() const { return levels.back().repetition; }
  [[nodiscard]] std::uint32_t max_definition() const { return levels.back().definition; }
};

struct Schema {
  std::vector<Field> columns;
  std::vector<Leaf> leaves;  ///< Of all columns, depth first, as a row group has its chunks.
};

Schema read_schema(const thrift::Footer& footer);

}  // namespace tenon::table::parquet
