#include "types.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include <tenon/sdk/base64.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::table::zarr {
namespace {

[[noreturn]] void refuse_type(const Json& type) {
  refuse(fmt::format("it has the type {}, which Tenon lacks", sdk::quote(type.dump())));
}

DType checked(const std::string& description, const Json& type) try {
  constexpr std::uint64_t largest = 1U << 26U;
  const DType dtype(description);
  return dtype.size() != 0 && dtype.size() <= largest ? dtype : (refuse_type(type), dtype);
} catch (const Error&) {
  refuse_type(type);
}

/// A structure is a list of fields, each with a name, a type and perhaps a shape.
std::string in_python(const Json& type) {
  if (!type.is_array()) {
    return sdk::python_string(type.get<std::string>());
  }
  std::vector<std::string> fields;
  for (const Json& field : type) {
    const std::string shape =
        field.size() > 2 ? fmt::format(", ({},)", fmt::join(field.at(2).get<std::vector<std::uint64_t>>(), ", ")) : "";
    fields.push_back(fmt::format("({}, {}{})", in_python(field.at(0)), in_python(field.at(1)), shape));
  }
  return "[" + sdk::join(fields) + "]";
}

std::string bytes_of(std::uint64_t bits, std::size_t size) {
  return {reinterpret_cast<const char*>(&bits), std::min(size, sizeof bits)};
}

/// Of a float of 16 bits, rounded to the nearest.
std::uint64_t narrow_bits(double value, int mantissa_bits) {
  const int bias = (1 << (14 - mantissa_bits)) - 1;
  const auto infinity = static_cast<std::uint64_t>(2 * bias + 1) << mantissa_bits;
  const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value) || value == 0) {
    return std::isnan(value) ? infinity | std::uint64_t{1} << (mantissa_bits - 1) : sign | (value == 0 ? 0 : infinity);
  }
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  const auto mantissa =
      static_cast<std::uint64_t>(std::nearbyint(std::ldexp(std::abs(value), mantissa_bits - exponent)));
  return sign | std::min((static_cast<std::uint64_t>(exponent + bias - 1) << mantissa_bits) + mantissa, infinity);
}

std::string float_of(const Json& value, std::size_t size, bool is_bfloat) {
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  if (const auto bits = text.starts_with("0x") ? sdk::to_number<std::uint64_t>(text.substr(2), 16) : std::nullopt) {
    return bytes_of(*bits, size);
  }
  const double number = text == "NaN"         ? NAN
                        : text == "Infinity"  ? INFINITY
                        : text == "-Infinity" ? -INFINITY
                                              : value.get<double>();
  if (size != 2 && size != 4 && size != 8 && number != 0) {
    refuse("its fill value is a float of an unusual size, and not zero");
  }
  return bytes_of(size == 2   ? narrow_bits(number, is_bfloat ? 7 : 10)
                  : size == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                              : std::bit_cast<std::uint64_t>(number),
                  size);
}

/// The JSON parser has checked that it is UTF-8.
std::string utf32_of(std::string_view text) {
  std::vector<std::uint32_t> points;
  for (const char byte : text) {
    const auto bits = static_cast<std::uint8_t>(byte);
    const int ones = std::countl_one(bits);
    points.insert(points.end(), ones == 1 ? 0 : 1, 0);
    points.back() = points.back() << 6U | (bits & 0x7FU >> ones);
  }
  return points.empty() ? "" : std::string(reinterpret_cast<const char*>(points.data()), 4 * points.size());
}

std::string integer_of(const Json& value, std::size_t size) {
  constexpr double largest = 9e18;
  const std::uint64_t bits =
      value == "NaT"       ? std::uint64_t{1} << 63U
      : value.is_boolean() ? static_cast<std::uint64_t>(value.get<bool>())
      : value.is_number_float()
          ? static_cast<std::uint64_t>(std::llround(std::clamp(value.get<double>(), -largest, largest)))
          : value.get<std::uint64_t>();
  return bytes_of(bits, size);
}

/// `kind` is NumPy's letter, and `unit` the size of a number.
std::string little_endian(const Json& value, char kind, std::size_t unit, bool is_bfloat) {
  switch (kind) {
    case 'c':
      return value.is_array() ? float_of(value.at(0), unit, false) + float_of(value.at(1), unit, false)
                              : float_of(value, unit, false);
    case 'f':
      return float_of(value, unit, is_bfloat);
    case 'U':
      return utf32_of(fill_text_of(value, true));
    case 'S':
    case 'V':
      return fill_text_of(value, false);
    default:
      return integer_of(value, unit);
  }
}

}  // namespace

std::string name_of(const Json& extension) {
  return (extension.is_string() ? extension : extension.at("name")).get<std::string>();
}

const Json& configuration_of(const Json& extension) {
  static const Json none = Json::object();
  return extension.contains("configuration") ? extension.at("configuration") : none;
}

DType dtype_of_v2(const Json& type) {
  return checked(type.is_array() ? in_python(type) : type.get<std::string>(), type);
}

DType dtype_of_v3(const Json& type, bool is_big_endian) {
  const std::string name = name_of(type);
  const Json& options = configuration_of(type);
  const auto length = options.value<std::uint64_t>("length_bytes", 0);
  const auto scale = options.value<std::uint64_t>("scale_factor", 1);
  std::string description = name;
  if (name == "numpy.datetime64" || name == "numpy.timedelta64") {
    description = fmt::format("<{}8[{}{}]", name == "numpy.datetime64" ? 'M' : 'm',
                              scale == 1 ? "" : std::to_string(scale), options.at("unit").get<std::string>());
  } else if (name == "fixed_length_utf32") {
    description = fmt::format("<U{}", length / 4);
  } else if (name == "null_terminated_bytes" || name == "raw_bytes") {
    description = fmt::format("|{}{}", name == "raw_bytes" ? 'V' : 'S', length);
  } else if (const auto bits = name.starts_with('r') ? sdk::to_number<unsigned>(name.substr(1)) : std::nullopt) {
    description = fmt::format("|V{}", *bits / 8);
  } else if (!options.empty()) {
    refuse_type(type);
  }
  const DType dtype = checked(description, type);
  if (!is_big_endian || dtype.size() == 1 || !dtype.descr().starts_with('<')) {
    return dtype;
  }
  return dtype.descr()[1] == 'V' ? (refuse_type(type), dtype) : checked(">" + dtype.descr().substr(1), type);
}

std::string fill_text_of(const Json& value, bool is_text) {
  if (value.is_array()) {
    const auto bytes = value.get<std::vector<std::uint8_t>>();
    return {bytes.begin(), bytes.end()};
  }
  if (!value.is_string() || is_text) {
    return value.is_string() ? value.get<std::string>() : value.is_null() || !is_text ? "" : value.dump();
  }
  const auto bytes = sdk::from_base64(value.get<std::string>());
  return bytes ? *bytes : (refuse("its fill value is not in Base64"), "");
}

Bytes fill_of(const Json& value, const DType& dtype) {
  const bool is_float = dtype.name().starts_with("bfloat") || dtype.name().starts_with("float");
  const char kind = is_float ? 'f' : dtype.descr().starts_with('[') ? 'V' : dtype.descr()[1];
  const std::size_t unit = kind == 'U' ? 4 : kind == 'c' ? dtype.size() / 2 : dtype.size();
  std::string bytes = value.is_null() ? "" : little_endian(value, kind, unit, dtype.name() == "bfloat16");
  bytes.resize(dtype.size());
  Bytes element(dtype.size());
  std::memcpy(element.data(), bytes.data(), element.size());
  for (std::size_t start = 0; dtype.descr().starts_with('>') && start < element.size(); start += unit) {
    std::ranges::reverse(std::span(element).subspan(start, unit));
  }
  return element;
}

}  // namespace tenon::table::zarr
