// Datasets that are stored in chunks, which are boxes of one shape, each in C order and whole even at the edges.
#pragma once

#include <tenon/sdk/grid.hpp>

#include "driver.hpp"

namespace tenon::table::hdf5 {

/// Gives `member` segments if the dataset's chunks hold whole rows and are all written, and otherwise a layout.
/// `grid` has the array's shape and fill value. `stored` is the dataset's own shape, which netCDF may exceed.
void place_chunks(File& file, hid_t dataset, std::span<const std::uint64_t> stored, const storage::Reader& object,
                  Grid grid, Member& member);

}  // namespace tenon::table::hdf5
