// Strings: those of a fixed length, padded with NULs as NumPy wants them, and those that lie in the file's heap.
#pragma once

#include <tenon/table/component.hpp>

#include "driver.hpp"
#include "types.hpp"

namespace tenon::table::hdf5 {

/// `stored` has rows of whole elements, each with these `strings`.
std::shared_ptr<const RowSource> with_nul_padding(const Context& context, const Member& stored,
                                                  std::size_t element_bytes, std::vector<PaddedString> strings);

/// In place of a string of variable length, a dataset has its length, a collection's address, and an index in that.
struct Heap {
  explicit Heap(File& file);

  [[nodiscard]] std::size_t reference_bytes() const { return 2 * sizeof(std::uint32_t) + address_bytes; }

  hsize_t base = 0;
  std::size_t address_bytes = 0;
  std::size_t length_bytes = 0;
};

/// Those of a compact dataset, which are few, read through libhdf5. `references` only gives the name and the shape.
Member strings_in_header(File& file, hid_t dataset, const Member& references, bool is_text);

/// The strings that `references` lead to.
Member strings_in_heap(File& file, const Member& references, bool is_text);

}  // namespace tenon::table::hdf5
