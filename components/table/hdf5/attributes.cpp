#include "attributes.hpp"

#include <algorithm>
#include <array>

namespace tenon::table::hdf5 {

bool has(File& file, hid_t object, const char* attribute) {
  return file.check(file.reading([&] { return H5Aexists(object, attribute); })) > 0;
}

Id open_attribute(File& file, hid_t object, const char* name) {
  Id attribute = file.reading([&] { return Id(H5Aopen(object, name, H5P_DEFAULT)); });
  file.check<hid_t>(attribute);
  return attribute;
}

std::string text_of(File& file, hid_t object, const char* name) {
  if (!has(file, object, name)) {
    return {};
  }
  const Id type(H5Aget_type(open_attribute(file, object, name)));
  if (H5Tget_class(type) != H5T_STRING) {
    return {};
  }
  if (H5Tis_variable_str(type) > 0) {
    const auto texts = values_of<char*>(file, object, name, type);
    std::string first = texts.empty() || texts.front() == nullptr ? "" : texts.front();
    std::ranges::for_each(texts, H5free_memory);
    return first;
  }
  using Text = std::array<char, 80>;
  const Id in_memory(H5Tcopy(type));
  H5Tset_size(in_memory, sizeof(Text));
  H5Tset_strpad(in_memory, H5T_STR_NULLTERM);
  const auto texts = values_of<Text>(file, object, name, in_memory);
  return texts.empty() ? "" : texts.front().data();
}

}  // namespace tenon::table::hdf5
