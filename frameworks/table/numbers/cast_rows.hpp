// The rows of a source, with their elements in another type.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// A row has `width` elements. Throws as `Converter` does.
std::shared_ptr<const RowSource> cast_rows(const Context& context, std::shared_ptr<const RowSource> stored,
                                           std::uint64_t width, const DType& from, const DType& to);

}  // namespace tenon::table
