#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/table/component.hpp>

#include "frameworks/table/npy/literal.hpp"

namespace tenon {
namespace {

using npy::Literal;
using npy::Malformed;
using sdk::quote;

constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct Alias {
  std::string_view name;
  std::string_view code;
};

// Not "float" or "int", which mean different sizes in NumPy and in C.
constexpr std::array<Alias, 22> aliases{{{"bool", "b1"},
                                         {"int8", "i1"},
                                         {"int16", "i2"},
                                         {"int32", "i4"},
                                         {"int64", "i8"},
                                         {"uint8", "u1"},
                                         {"uint16", "u2"},
                                         {"uint32", "u4"},
                                         {"uint64", "u8"},
                                         {"float16", "f2"},
                                         {"float32", "f4"},
                                         {"float64", "f8"},
                                         {"half", "f2"},
                                         {"double", "f8"},
                                         {"complex64", "c8"},
                                         {"complex128", "c16"},
                                         {"bfloat16", "V2"},
                                         {"float8_e4m3fn", "V1"},
                                         {"float8_e4m3fnuz", "V1"},
                                         {"float8_e5m2", "V1"},
                                         {"float8_e5m2fnuz", "V1"},
                                         {"float8_e8m0fnu", "V1"}}};

struct Scalar {
  std::string descr;
  std::uint64_t size;
  std::string name;
};

[[noreturn]] void refuse_scalar(std::string_view text) {
  std::vector<std::string> names;
  names.reserve(aliases.size());
  for (const Alias& alias : aliases) {
    names.emplace_back(alias.name);
  }
  throw Malformed(fmt::format("{} is not a fixed-width NumPy type such as float32 or <i8{}", quote(text),
                              text == "float" ? "; say float32 or float64"
                              : text == "int" ? "; say int32 or int64"
                                              : sdk::did_you_mean(text, names)));
}

bool has_size(char kind, std::uint64_t size) {
  switch (kind) {
    case 'b':
      return size == 1;
    case 'i':
    case 'u':
      return size <= 8 && std::has_single_bit(size);
    case 'f':
      return size == 2 || size == 4 || size == 8 || size == 12 || size == 16;
    case 'c':
      return size == 8 || size == 16 || size == 24 || size == 32;
    case 'm':
    case 'M':
      return size == 8;
    default:
      return kind == 'S' || kind == 'U' || kind == 'V';
  }
}

/// An optional byte order, a kind, a width, and for times a unit: "<M8[ns]".
Scalar parse_scalar(std::string_view text) {
  const auto* const alias = std::ranges::find(aliases, sdk::lower(text), &Alias::name);
  std::string_view code = alias == aliases.end() ? text : alias->code;
  const char order = code.starts_with('<') || code.starts_with('>') ? code.front() : native_order;
  code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code == "O" || code == "O8" || code == "O4" || code == "object") {
    throw Malformed(
        "it is an object array, whose elements are pickled and have no fixed width; "
        "convert it with astype() to a numeric or string type");
  }
  const char kind = code.empty() ? '\0' : code.front();
  const std::size_t unit = (kind == 'm' || kind == 'M') && code.ends_with(']') ? code.find('[') : code.size();
  const auto width = code.empty() ? std::nullopt : sdk::to_number<std::uint32_t>(code.substr(0, unit).substr(1));
  if (!width || !has_size(kind, *width) || code.find_first_of("'\\") != std::string_view::npos) {
    refuse_scalar(text);
  }
  const std::uint64_t size = std::uint64_t{*width} * (kind == 'U' ? 4 : 1);
  const bool orderless = size == 1 || kind == 'S' || kind == 'V';
  if (kind == 'V' && alias != aliases.end()) {
    return {fmt::format("<{}", code), size, std::string(alias->name)};  // As np.save writes those of ml_dtypes.
  }
  const std::string descr = fmt::format("{}{}", orderless ? '|' : order, code);
  const auto* const named = std::ranges::find(aliases, code, &Alias::code);
  const bool has_name = named != aliases.end() && kind != 'V' && (orderless || order == native_order);
  return {descr, size, has_name ? std::string(named->name) : descr};
}

/// A type string, or a list of `(name, type)` and `(name, type, shape)`. Padding is a field like any other.
std::uint64_t size_of(const Literal& type) {
  if (type.kind == Literal::Kind::string) {
    const Scalar field = parse_scalar(type.text);
    return field.descr.starts_with("<V") ? throw Malformed(field.name + " cannot be a field of a structure")
                                         : field.size;
  }
  if (type.kind == Literal::Kind::tuple && type.items.size() == 2) {
    return table::bytes_in(type.items[1].to_shape(), size_of(type.items[0]));
  }
  if (type.kind != Literal::Kind::list) {
    throw Malformed(quote(type.source) + " is neither a type string nor a list of fields");
  }
  std::uint64_t size = 0;
  for (const Literal& field : type.items) {
    if (field.kind != Literal::Kind::tuple || field.items.size() < 2 || field.items.size() > 3) {
      throw Malformed(quote(field.source) + " is not a field, (name, type) or (name, type, shape)");
    }
    const auto shape = field.items.size() == 3 ? field.items[2].to_shape() : std::vector<std::uint64_t>();
    size = table::bytes_in(std::array{1UL}, size + table::bytes_in(shape, size_of(field.items[1])));
  }
  return size;
}

/// With each of NumPy's dicts in it made a list of fields, in the order of their offsets.
std::string as_list(const Literal& type) {
  if (type.kind == Literal::Kind::tuple && type.items.size() == 2) {
    return fmt::format("({}, {})", as_list(type.items[0]), type.items[1].source);
  }
  if (type.kind != Literal::Kind::dict) {
    return std::string(type.source);
  }
  const auto& names = type.at("names").items;
  const auto& formats = type.at("formats").items;
  const auto& offsets = type.at("offsets").items;
  if (formats.size() != names.size() || offsets.size() != names.size()) {
    throw Malformed("a type's names, formats and offsets differ in number");
  }
  const auto number = [](const Literal& it) { return table::bytes_in(it.to_shape(), 1); };
  std::multimap<std::uint64_t, std::size_t> by_offset;
  for (std::size_t i = 0; i < names.size(); ++i) {
    by_offset.emplace(number(offsets[i]), i);
  }
  std::vector<std::string> fields;
  std::uint64_t end = 0;
  const auto pad_to = [&](std::uint64_t offset) {
    if (offset < end) {
      throw Malformed("a type's fields overlap, or pass its end");
    }
    if (offset > end) {
      fields.push_back(fmt::format("('', '|V{}')", offset - end));
    }
  };
  for (const auto& [offset, i] : by_offset) {
    pad_to(offset);
    const std::string format = as_list(formats[i]);
    fields.push_back(fmt::format("({}, {})", names[i].source, format));
    end = offset + size_of(Literal::parse(format));
  }
  pad_to(number(type.at("itemsize")));
  return "[" + sdk::join(fields) + "]";
}

}  // namespace

DType::DType(std::string_view description) try {
  description = sdk::trim(description);
  if (description.find_first_of("[{") == 0) {
    name_ = description;
    descr_ = as_list(Literal::parse(description));
    size_ = size_of(Literal::parse(descr_));
  } else {
    Scalar scalar = parse_scalar(description);
    descr_ = std::move(scalar.descr);
    name_ = std::move(scalar.name);
    size_ = scalar.size;
  }
} catch (const Malformed& error) {
  throw Error(Code::invalid_argument, error.what());
}

std::uint64_t table::bytes_in(std::span<const std::uint64_t> shape, std::uint64_t size) {
  for (const std::uint64_t extent : shape) {
    if (__builtin_mul_overflow(size, extent, &size) || size > INT64_MAX) {
      throw npy::Malformed("the shape is larger than any file");
    }
  }
  return size;
}

}  // namespace tenon
