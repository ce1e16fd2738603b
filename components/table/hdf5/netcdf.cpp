#include "netcdf.hpp"

#include <algorithm>
#include <array>

#include <tenon/sdk/text.hpp>

namespace tenon::table::hdf5::netcdf {
namespace {

constexpr std::string_view beside_dimension = "_nc4_non_coord_";

bool has(File& file, hid_t object, const char* attribute) {
  return file.check(file.reading([&] { return H5Aexists(object, attribute); })) > 0;
}

Id open_attribute(File& file, hid_t object, const char* name) {
  Id attribute = file.reading([&] { return Id(H5Aopen(object, name, H5P_DEFAULT)); });
  file.check<hid_t>(attribute);
  return attribute;
}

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

Id follow(File& file, hobj_ref_t reference) {
  Id object = file.reading([&] { return Id(H5Rdereference2(file.id(), H5P_DEFAULT, H5R_OBJECT, &reference)); });
  file.check<hid_t>(object);
  return object;
}

std::uint64_t extent_of(File& file, hid_t dataset, std::size_t axis) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  file.check(H5Sget_simple_extent_dims(Id(H5Dget_space(dataset)), extents.data(), nullptr));
  return axis < extents.size() ? extents[axis] : 0;
}

std::optional<hobj_ref_t> dimension_of(File& file, hid_t dataset, std::size_t axis) {
  const auto lists = values_of<hvl_t>(file, dataset, "DIMENSION_LIST", Id(H5Tvlen_create(H5T_STD_REF_OBJ)));
  const bool is_there = axis < lists.size() && lists[axis].len != 0;
  const auto reference = is_there ? std::optional(*static_cast<hobj_ref_t*>(lists[axis].p)) : std::nullopt;
  std::ranges::for_each(lists, H5free_memory, &hvl_t::p);
  return reference;
}

std::uint64_t length_of_dimension(File& file, hid_t dimension) {
  struct Use {
    hobj_ref_t dataset;
    unsigned axis;
  };
  const Id type(H5Tcreate(H5T_COMPOUND, sizeof(Use)));
  H5Tinsert(type, "dataset", offsetof(Use, dataset), H5T_STD_REF_OBJ);
  H5Tinsert(type, "dimension", offsetof(Use, axis), H5T_NATIVE_UINT);
  std::uint64_t length = is_placeholder(file, dimension) ? 0 : extent_of(file, dimension, 0);
  for (const auto& [dataset, axis] : values_of<Use>(file, dimension, "REFERENCE_LIST", type)) {
    length = std::max(length, extent_of(file, follow(file, dataset), axis));
  }
  return length;
}

}  // namespace

// Before version 4.4.1, the library left no mark.
bool is_netcdf(File& file, const Location& location) {
  const std::string name = sdk::lower(location.file_name());
  return name.ends_with(".nc") || name.ends_with(".nc4") || has(file, file.id(), "_NCProperties") ||
         has(file, file.id(), "_nc3_strict");
}

std::string variable_name(std::string stored) {
  const std::size_t start = stored.rfind('/') + 1;
  return stored.substr(start).starts_with(beside_dimension) ? stored.erase(start, beside_dimension.size()) : stored;
}

std::string name_beside_dimension(std::string variable) {
  return variable.insert(variable.rfind('/') + 1, beside_dimension);
}

bool is_placeholder(File& file, hid_t dataset) {
  return text_of(file, dataset, "NAME").starts_with("This is a netCDF dimension but not a netCDF variable");
}

std::string packing_of(File& file, hid_t dataset) {
  return has(file, dataset, "scale_factor") ? "scale_factor" : has(file, dataset, "add_offset") ? "add_offset" : "";
}

DType type_of(File& file, hid_t dataset, const DType& stored) {
  std::string descr = stored.descr();
  if (const std::string said = descr[1] == 'i' ? text_of(file, dataset, "_Unsigned") : "";
      said != "true" && said != "True") {
    return stored;
  }
  return descr.replace(1, 1, "u");
}

std::uint64_t length_of(File& file, hid_t dataset, std::size_t axis) {
  const std::uint64_t own = extent_of(file, dataset, axis);
  if (const auto dimension = dimension_of(file, dataset, axis)) {
    return std::max(own, length_of_dimension(file, follow(file, *dimension)));
  }
  return axis == 0 ? std::max(own, length_of_dimension(file, dataset)) : own;
}

}  // namespace tenon::table::hdf5::netcdf
