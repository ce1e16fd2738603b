// netCDF-4 is HDF5 with conventions that change what a dataset means.
#pragma once

#include <tenon/table/component.hpp>

#include "driver.hpp"

namespace tenon::table::hdf5::netcdf {

bool is_netcdf(File& file, const Location& location);

/// A variable that has a dimension's name, but is not its coordinate, is stored under another. Both take whole paths.
std::string variable_name(std::string stored);
std::string name_beside_dimension(std::string variable);

/// A dimension with no variable of its own has a dataset too.
bool is_placeholder(File& file, hid_t dataset);

/// Whether it has `scale_factor` or `add_offset`.
bool is_packed(File& file, hid_t dataset);
/// The numbers that those give, in the type that NumPy gives them.
Member unpacked(File& file, hid_t dataset, const Member& stored);
/// `stored`, unless an attribute says that its integers are unsigned.
DType type_of(File& file, hid_t dataset, const DType& stored);

/// Along an unlimited dimension, each variable is as long as the longest.
std::uint64_t length_of(File& file, hid_t dataset, std::size_t axis);

}  // namespace tenon::table::hdf5::netcdf
