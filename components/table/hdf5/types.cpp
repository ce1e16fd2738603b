#include "types.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/text.hpp>

#include "driver.hpp"

namespace tenon::table::hdf5 {
namespace {

/// A list of fields has them in the order of their offsets. NumPy's dict can have any order, but cannot hold a list.
enum class Notation { list, dict };

std::string describe(hid_t type, Notation notation);

std::string member_name(hid_t type, unsigned index) {
  const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(type, index), H5free_memory);
  return name ? name.get() : "";
}

std::string describe_number(hid_t type, char kind) {
  const std::size_t size = H5Tget_size(type);
  const bool is_whole = H5Tget_precision(type) == 8 * size && H5Tget_offset(type) == 0;
  return is_whole ? fmt::format("{}{}{}", H5Tget_order(type) == H5T_ORDER_BE ? '>' : '<', kind, size) : "";
}

std::string describe_float(hid_t type) {
  // Where the sign is, where the exponent is and its bits, the same of the mantissa, and the bias.
  using Fields = std::array<std::size_t, 6>;
  Fields it{};
  H5Tget_fields(type, it.data(), &it[1], &it[2], &it[3], &it[4]);
  it[5] = H5Tget_ebias(type);
  const std::string plain = describe_number(type, 'f');
  if (it == Fields{15, 7, 8, 0, 7, 127}) {
    return plain == "<f2" ? "bfloat16" : "";
  }
  const bool is_ieee = it == Fields{15, 10, 5, 0, 10, 15} || it == Fields{31, 23, 8, 0, 23, 127} ||
                       it == Fields{63, 52, 11, 0, 52, 1023};
  return is_ieee && H5Tget_order(type) != H5T_ORDER_VAX ? plain : "";
}

std::string describe_enum(hid_t type) {
  const auto value_of = [type](const char* name) {
    std::array<std::uint8_t, sizeof(std::uint64_t)> bytes{};
    const int index = H5Tget_member_index(type, name);
    const bool is_read = index >= 0 && H5Tget_member_value(type, static_cast<unsigned>(index), bytes.data()) >= 0;
    return is_read ? std::ranges::max(bytes) : -1;
  };
  const std::size_t size = H5Tget_size(type);
  const bool is_bool = size <= 8 && H5Tget_nmembers(type) == 2 && value_of("FALSE") == 0 && value_of("TRUE") == 1;
  return is_bool ? "b1" : describe(Id(H5Tget_super(type)), Notation::list);
}

/// h5py stores times and NumPy's strings so.
std::string describe_opaque(hid_t type) {
  constexpr std::string_view mark = "NUMPY:";
  const std::unique_ptr<char, decltype(&H5free_memory)> tag(H5Tget_tag(type), H5free_memory);
  const std::string_view text = tag ? tag.get() : "";
  return !text.starts_with(mark)                                   ? fmt::format("|V{}", H5Tget_size(type))
         : text.find_first_of("'\"({\\") == std::string_view::npos ? std::string(text.substr(mark.size()))
                                                                   : "";
}

/// Among fields, a type string has quotes.
std::string quoted(const std::string& type) { return type.find_first_of("[({") == 0 ? type : "'" + type + "'"; }

std::string describe_array(hid_t type, Notation notation) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  std::string shape;
  for (int i = 0, rank = H5Tget_array_dims2(type, extents.data()); i < rank; ++i) {
    shape += fmt::format("{}, ", extents[static_cast<std::size_t>(i)]);
  }
  return fmt::format("({}, ({}))", quoted(describe(Id(H5Tget_super(type)), notation)), shape);
}

struct Field {
  std::string name;
  std::size_t offset;
  Id type;
};

/// As they were declared.
std::vector<Field> fields_of(hid_t type) {
  std::vector<Field> fields;
  for (unsigned i = 0; H5Tget_class(type) == H5T_COMPOUND && static_cast<int>(i) < H5Tget_nmembers(type); ++i) {
    fields.push_back({member_name(type, i), H5Tget_member_offset(type, i), Id(H5Tget_member_type(type, i))});
  }
  return fields;
}

bool has_fields_in_order(hid_t type) {
  const std::vector<Field> fields = fields_of(type);
  return H5Tget_class(type) == H5T_ARRAY
             ? has_fields_in_order(Id(H5Tget_super(type)))
             : std::ranges::is_sorted(fields, {}, &Field::offset) &&
                   std::ranges::all_of(fields, [](const Field& it) { return has_fields_in_order(it.type); });
}

/// Nothing unless h5py takes it for a complex number.
std::optional<std::string> describe_complex(std::span<const Field> fields) {
  if (fields.size() != 2 || fields[0].name != "r" || fields[1].name != "i" ||
      H5Tget_class(fields[0].type) != H5T_FLOAT || H5Tequal(fields[0].type, fields[1].type) <= 0) {
    return std::nullopt;
  }
  const std::string part = describe_float(fields[0].type);
  const std::size_t size = H5Tget_size(fields[0].type);
  const bool is_plain = !part.empty() && fields[0].offset == 0 && fields[1].offset == size;
  return size < sizeof(float) ? std::nullopt : std::optional(is_plain ? fmt::format("{}c{}", part[0], 2 * size) : "");
}

std::string describe_as_list(std::span<const Field> fields, std::size_t size) {
  std::vector<std::string> items;
  std::size_t end = 0;
  const auto pad_to = [&](std::size_t offset) {
    if (offset != end) {
      items.push_back(fmt::format("('', '|V{}')", offset - end));
    }
  };
  for (const auto& [name, offset, type] : fields) {
    pad_to(offset);
    items.push_back(fmt::format("({}, {})", sdk::python_string(name), quoted(describe(type, Notation::list))));
    end = offset + H5Tget_size(type);
  }
  pad_to(size);
  return "[" + sdk::join(items) + "]";
}

std::string describe_as_dict(std::span<const Field> fields, std::size_t size) {
  std::vector<std::string> names;
  std::vector<std::string> formats;
  std::vector<std::string> offsets;
  for (const auto& [name, offset, type] : fields) {
    names.push_back(sdk::python_string(name));
    formats.push_back(quoted(describe(type, Notation::dict)));
    offsets.push_back(std::to_string(offset));
  }
  return fmt::format("{{'names': [{}], 'formats': [{}], 'offsets': [{}], 'itemsize': {}}}", sdk::join(names),
                     sdk::join(formats), sdk::join(offsets), size);
}

std::string describe_compound(hid_t type, Notation notation) {
  const std::vector<Field> fields = fields_of(type);
  const auto describe_fields = notation == Notation::list ? describe_as_list : describe_as_dict;
  return describe_complex(fields).value_or(describe_fields(fields, H5Tget_size(type)));
}

/// What is no type, or holds one that is none, `DType` refuses.
std::string describe(hid_t type, Notation notation) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
      return describe_number(type, H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i');
    case H5T_BITFIELD:
      return describe_number(type, 'u');
    case H5T_FLOAT:
      return describe_float(type);
    case H5T_ENUM:
      return describe_enum(type);
    case H5T_STRING:
      return H5Tis_variable_str(type) == 0 ? fmt::format("|S{}", H5Tget_size(type)) : "";
    case H5T_OPAQUE:
      return describe_opaque(type);
    case H5T_ARRAY:
      return describe_array(type, notation);
    case H5T_COMPOUND:
      return describe_compound(type, notation);
    default:
      return "";
  }
}

}  // namespace

std::optional<DType> dtype_of(hid_t type) try {
  DType dtype = describe(type, has_fields_in_order(type) ? Notation::list : Notation::dict);
  return dtype.size() == H5Tget_size(type) ? std::optional(std::move(dtype)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

std::vector<PaddedString> padded_strings_in(hid_t type) {
  std::vector<PaddedString> strings;
  const auto add = [&](const std::vector<PaddedString>& inner, std::size_t offset) {
    for (PaddedString it : inner) {
      it.offset += offset;
      strings.push_back(it);
    }
  };
  const std::size_t size = H5Tget_size(type);
  // One byte is always as it should be, and netCDF stores characters so.
  if (const H5T_str_t pad = H5Tget_class(type) == H5T_STRING ? H5Tget_strpad(type) : H5T_STR_NULLPAD;
      pad == H5T_STR_SPACEPAD || (pad == H5T_STR_NULLTERM && size > 1)) {
    strings.push_back({0, size, pad == H5T_STR_SPACEPAD});
  } else if (H5Tget_class(type) == H5T_ARRAY) {
    const Id element(H5Tget_super(type));
    const std::vector<PaddedString> inner = padded_strings_in(element);
    for (std::size_t offset = 0; !inner.empty() && offset < size; offset += H5Tget_size(element)) {
      add(inner, offset);
    }
  }
  for (const Field& field : fields_of(type)) {
    add(padded_strings_in(field.type), field.offset);
  }
  return strings;
}

}  // namespace tenon::table::hdf5
