// HDF5's types as NumPy's, as h5py maps them.
#pragma once

#include <hdf5.h>

#include <optional>
#include <vector>

#include <tenon/table/dtype.hpp>

namespace tenon::table::hdf5 {

/// Nothing if NumPy has no type with the same bytes.
std::optional<DType> dtype_of(hid_t type);

/// A string in an element, whose stored bytes NumPy would not read as h5py does.
struct PaddedString {
  std::size_t offset;
  std::size_t size;
  bool has_spaces;  ///< It is padded with those. Otherwise it ends at its first NUL, and anything may follow.
};

std::vector<PaddedString> padded_strings_in(hid_t type);

}  // namespace tenon::table::hdf5
