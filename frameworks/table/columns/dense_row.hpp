// A row of a sparse matrix, with its zeros.
#pragma once

#include "frameworks/table/columns/array.hpp"

namespace tenon::table {

/// `rows` have the type `field`, which is a `Field::sparse_row`. Entries with one index are summed, as in SciPy.
void write_dense(const Field& field, const Array& rows, std::size_t row, std::span<std::byte> into);

}  // namespace tenon::table
