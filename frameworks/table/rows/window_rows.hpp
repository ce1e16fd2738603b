// Stretches of a source's rows, as rows of their own.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// Row i is the `whole`'s bytes from `i * stride` on. `rows` describes `whole`, and has every window in it.
std::shared_ptr<const RowSource> windows_of(std::shared_ptr<const RowSource> whole, const io::Rows& rows,
                                            std::uint64_t stride);

}  // namespace tenon::table
