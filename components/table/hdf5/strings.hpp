// Strings of a fixed length, padded with NULs as NumPy wants them.
#pragma once

#include <tenon/table/component.hpp>

#include "types.hpp"

namespace tenon::table::hdf5 {

/// `stored` has rows of whole elements, each with these `strings`.
std::shared_ptr<const RowSource> with_nul_padding(const Context& context, storage::Reader file,
                                                  std::shared_ptr<const io::Layout> stored, std::size_t element_bytes,
                                                  std::vector<PaddedString> strings);

}  // namespace tenon::table::hdf5
