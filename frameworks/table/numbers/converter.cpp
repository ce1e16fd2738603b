#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/converter.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::table {
namespace {

using op::Number;

// In the order of `Number`.
constexpr std::array<std::string_view, op::number_count> names{
    "bool",     "int8",          "int16",           "int32",       "int64",           "uint8",
    "uint16",   "uint32",        "uint64",          "float32",     "float64",         "float16",
    "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"};

bool is_big_endian(const DType& dtype) { return dtype.descr().starts_with('>'); }

void swap_bytes(std::byte* numbers, std::size_t size, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    std::reverse(numbers + i * size, numbers + (i + 1) * size);
  }
}

}  // namespace

std::optional<Number> number_of(const DType& dtype) {
  const auto* const name =
      std::ranges::find(names, is_big_endian(dtype) ? DType(dtype.descr().substr(1)).name() : dtype.name());
  return name == names.end() ? std::nullopt : std::optional(static_cast<Number>(name - names.begin()));
}

Converter::Converter(const Context& context, const DType& from, const DType& to) : from_(from), to_(to) {
  if (from == to) {
    return;
  }
  const auto from_number = number_of(from);
  const auto to_number = number_of(to);
  if (!from_number || !to_number) {
    throw Error(Code::invalid_argument, fmt::format("{} cannot be converted to {}: only integers and floats can",
                                                    sdk::printable(from.name()), sdk::printable(to.name())));
  }
  op_ = &context.select<op::Component>();
  from_number_ = *from_number;
  to_number_ = *to_number;
  swaps_before_ = is_big_endian(from);
  swaps_after_ = is_big_endian(to);
}

bool Converter::convert(const std::byte* elements, std::byte* into, std::size_t count) const {
  if (op_ == nullptr || from_number_ == to_number_) {
    std::copy_n(elements, count * to_.size(), into);
    swap_bytes(into, to_.size(), swaps_before_ == swaps_after_ ? 0 : count);
    return true;
  }
  bool fits = swaps_before_ || op_->convert(from_number_, elements, to_number_, into, count);
  constexpr std::size_t step = 512;
  for (std::size_t done = 0; swaps_before_ && fits && done < count; done += step) {
    const std::size_t some = std::min(step, count - done);
    alignas(double) std::array<std::byte, step * sizeof(double)>
        swapped;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::memcpy(swapped.data(), elements + done * from_.size(), some * from_.size());
    swap_bytes(swapped.data(), from_.size(), some);
    fits = op_->convert(from_number_, swapped.data(), to_number_, into + done * to_.size(), some);
  }
  swap_bytes(into, to_.size(), swaps_after_ ? count : 0);
  return fits;
}

void Converter::refuse(std::string_view what, const std::byte* elements, std::size_t count) const {
  std::uint64_t bits = 0;
  std::uint64_t result = 0;
  auto* const number = reinterpret_cast<std::byte*>(&bits);
  for (bool fits = true; fits && count != 0; --count, elements += from_.size()) {
    std::memcpy(number, elements, from_.size());
    fits = convert(number, reinterpret_cast<std::byte*>(&result), 1);
  }
  swap_bytes(number, from_.size(), swaps_before_ ? 1 : 0);
  const Number shown = from_number_ == Number::uint64 ? Number::uint64
                       : op::is_integer(from_number_) ? Number::int64
                                                      : Number::float64;
  result = bits;
  if (shown != from_number_) {
    (void)op_->convert(from_number_, number, shown, reinterpret_cast<std::byte*>(&result), 1);
  }
  const std::string text = shown == Number::float64 ? fmt::format("{}", std::bit_cast<double>(result))
                           : shown == Number::int64 ? std::to_string(std::bit_cast<std::int64_t>(result))
                                                    : std::to_string(result);
  throw Error(Code::invalid_argument,
              fmt::format("{} has the value {}, which does not fit {}", what, text, to_.name()));
}

std::vector<std::byte> Converter::converted(std::string_view what, std::span<const std::byte> elements) const {
  const std::size_t count = elements.size() / std::max<std::size_t>(from_.size(), 1);
  std::vector<std::byte> result(count * to_.size());
  if (count != 0 && !convert(elements.data(), result.data(), count)) {
    refuse(what, elements.data(), count);
  }
  return result;
}

}  // namespace tenon::table
