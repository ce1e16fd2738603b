#include "netcdf.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/text.hpp>

#include "attributes.hpp"

namespace tenon::table::hdf5::netcdf {
namespace {

constexpr std::string_view beside_dimension = "_nc4_non_coord_";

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

// Two passes keep the compiler from fusing the steps, which would round otherwise than NumPy does.
template <class Stored, class Float>
void unpack(bool is_swapped, Float scale, Float offset, std::span<const std::byte> stored, std::span<std::byte> row) {
  std::vector<Float> values(row.size() / sizeof(Float));
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::array<std::byte, sizeof(Stored)> bytes{};
    const auto own = stored.subspan(i * sizeof bytes, sizeof bytes);
    is_swapped ? std::reverse_copy(own.begin(), own.end(), bytes.begin())
               : std::copy(own.begin(), own.end(), bytes.begin());
    values[i] = static_cast<Float>(std::bit_cast<Stored>(bytes)) * scale;
  }
  std::ranges::for_each(values, [offset](Float& it) { it += offset; });
  std::memcpy(row.data(), values.data(), row.size());
}

/// Empty for a type that is no number.
template <class Float>
ConvertRow unpacking(const std::string& type, Float scale, Float offset) {
  const std::map<std::string, decltype(&unpack<float, Float>)> by_type{
      {"i1", unpack<std::int8_t>},   {"u1", unpack<std::uint8_t>},  {"i2", unpack<std::int16_t>},
      {"u2", unpack<std::uint16_t>}, {"i4", unpack<std::int32_t>},  {"u4", unpack<std::uint32_t>},
      {"i8", unpack<std::int64_t>},  {"u8", unpack<std::uint64_t>}, {"f4", unpack<float>},
      {"f8", unpack<double>}};
  const auto found = by_type.find(type.substr(1));
  return found == by_type.end() ? ConvertRow() : std::bind_front(found->second, type.front() == '>', scale, offset);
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

bool is_packed(File& file, hid_t dataset) {
  return has(file, dataset, "scale_factor") || has(file, dataset, "add_offset");
}

Member unpacked(File& file, hid_t dataset, const Member& stored) {
  const std::string& type = stored.dtype.descr();
  bool is_double = stored.dtype.size() > (type[1] == 'f' ? 4 : 2);
  bool has_doubles = false;
  bool are_floats = true;
  const auto number = [&](const char* name, double otherwise) {
    if (!has(file, dataset, name)) {
      return otherwise;
    }
    const Id own(H5Aget_type(open_attribute(file, dataset, name)));
    has_doubles |= H5Tget_size(own) > sizeof(float);
    const auto values = H5Tget_class(own) == H5T_FLOAT ? values_of<double>(file, dataset, name, H5T_NATIVE_DOUBLE)
                                                       : std::vector<double>();
    are_floats &= values.size() == 1;
    return values.empty() ? otherwise : values.front();
  };
  const double scale = number("scale_factor", 1);
  const double offset = number("add_offset", 0);
  if (scale == 1 && offset == 0 && are_floats &&
      !(has(file, dataset, "scale_factor") && has(file, dataset, "add_offset"))) {
    return stored;
  }
  is_double = has_doubles || (is_double && (scale != 1 || offset != 0));
  Member member{stored.name, is_double ? "float64" : "float32", stored.shape};
  const ConvertRow convert = is_double ? unpacking<double>(type, scale, offset)
                                       : unpacking(type, static_cast<float>(scale), static_cast<float>(offset));
  if (!are_floats || !convert) {
    member.problem = "it is packed, but its type or that of its scale_factor or add_offset is unusual";
  } else if (bytes_in(member.shape, 1) == 0) {
    member.segments = stored.segments;
  } else {
    member.source = converted_rows(file.context(), stored, convert);
  }
  return member;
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
