// Where a column's buffers are, in all record batches.
#pragma once

#include "messages.hpp"

namespace tenon::table::arrow {

/// Gives `column` its array and its chunks. The type has no problem.
void add_array(Column& column, const Context& context, const ArrowType& type, const Contents& contents,
               const storage::Reader& file);

bool has_nulls(const ArrowType& type, const Contents& contents);

}  // namespace tenon::table::arrow
