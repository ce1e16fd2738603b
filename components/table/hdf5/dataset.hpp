// One dataset as a member.
#pragma once

#include <tenon/table/component.hpp>

#include "driver.hpp"

namespace tenon::table::hdf5 {

/// With `is_netcdf`, it means what netCDF's library says, and otherwise what h5py does.
Member member_of(File& file, hid_t dataset, const std::string& name, const Location& location, bool is_netcdf);

}  // namespace tenon::table::hdf5
