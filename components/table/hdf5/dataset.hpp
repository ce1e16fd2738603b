// One dataset as a member.
#pragma once

#include "virtual.hpp"

namespace tenon::table::hdf5 {

struct Reading {
  bool is_listing = false;
  bool is_netcdf = false;  ///< A dataset means what netCDF's library says, and otherwise what h5py does.
  /// By name. The sources of these can be opened only once the file is closed, so their members have a problem so far.
  std::map<std::string, Virtual> virtuals{};
};

Member member_of(File& file, hid_t dataset, const std::string& name, Reading& reading);

}  // namespace tenon::table::hdf5
