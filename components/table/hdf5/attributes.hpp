// The attributes of a group or a dataset.
#pragma once

#include <tenon/table/component.hpp>

#include "driver.hpp"

namespace tenon::table::hdf5 {

bool has(File& file, hid_t object, const char* attribute);

Id open_attribute(File& file, hid_t object, const char* name);

/// `type` describes a T. An attribute that is absent has none.
template <class T>
std::vector<T> values_of(File& file, hid_t object, const char* name, hid_t type) {
  constexpr hssize_t most = 1 << 20;
  if (!has(file, object, name)) {
    return {};
  }
  const Id attribute = open_attribute(file, object, name);
  const hssize_t count = file.check(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))));
  if (count > most) {
    refuse("it is damaged: the attribute " + std::string(name) + " is far too long");
  }
  std::vector<T> values(static_cast<std::size_t>(count));
  if (count != 0) {
    file.check(file.reading([&] { return H5Aread(attribute, type, values.data()); }));
  }
  return values;
}

/// Its start, or nothing if it is absent or no text.
std::string text_of(File& file, hid_t object, const char* name);

}  // namespace tenon::table::hdf5
