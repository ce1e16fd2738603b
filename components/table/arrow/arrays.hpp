// Where a column's buffers are, in all record batches.
#pragma once

#include "messages.hpp"

namespace tenon::table::arrow {

/// Neither the type nor a batch has a problem.
ArrayPointer array_of(const ArrowType& type, const Contents& contents, const storage::Reader& file);

bool has_nulls(const ArrowType& type, const Contents& contents);

}  // namespace tenon::table::arrow
