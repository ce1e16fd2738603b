// One table's use of the row cache.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// `rows` behind the context's row cache, or as they are if they may not be cached. The ranges of its
/// `read` are kept too, as the rows of a ragged table. Rows `from_store` cost far more to fetch than to keep.
std::shared_ptr<const RowSource> with_cache(const Context& context, std::shared_ptr<const RowSource> rows,
                                            const io::Rows& shape, bool from_store);

}  // namespace tenon::table
