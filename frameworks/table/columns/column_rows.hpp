// A column as the rows of a `Table` or a `RaggedTable`, where a null is an error.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// How the values of a ragged column are numbered.
enum class Numbering : bool {
  sparse,  ///< Each row's start at a multiple of a large number, which takes no reads.
  dense,   ///< One after the other, as a server must have them. It reads the length of every row, and keeps those.
};

/// Gives the member a source, and ranges if it is ragged. It has a column with arrays.
void place_column(const Context& context, Member& member, Numbering numbering);

}  // namespace tenon::table
