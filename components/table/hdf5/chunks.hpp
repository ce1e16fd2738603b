// Datasets that are stored in chunks, which are boxes of one shape, each in C order and whole even at the edges.
#pragma once

#include <tenon/sdk/chunked_array.hpp>

#include "driver.hpp"

namespace tenon::table::hdf5 {

/// One that Tenon does not know is the codec `hdf5_ID`. Throws `Code::bad_format` if the node lacks one.
std::vector<codec::Stage> filters_of(File& file, hid_t creation);

/// Gives `member` segments if the dataset's chunks hold plain, whole rows and are all written, and otherwise a layout.
/// `grid` has the array's shape and fill value. `stored` is the dataset's own shape, which netCDF may exceed.
void place_chunks(File& file, hid_t dataset, std::span<const std::uint64_t> stored, Grid grid,
                  std::vector<codec::Stage> filters, Member& member);

}  // namespace tenon::table::hdf5
