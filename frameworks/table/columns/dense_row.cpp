#include "frameworks/table/columns/dense_row.hpp"

#include <algorithm>
#include <complex>
#include <cstring>

#include <tenon/table/component.hpp>

namespace tenon::table {
namespace {

/// A type that cannot be added, by its size.
struct Half {
  std::uint16_t bits;
};

template <class Value>
Value sum(Value one, Value other) {
  return static_cast<Value>(one + other);
}

Half sum(Half one, Half other) {
  return one.bits == 0 ? other
                       : (refuse("a row of a sparse matrix has an index twice, and its type cannot be summed"), one);
}

template <class Value, class Index>
void add_entries(std::span<const Index> indices, const std::byte* values, std::span<std::byte> into) {
  for (const Index index : indices) {
    if (index >= into.size() / sizeof(Value)) [[unlikely]] {
      refuse("it is damaged: an index of a sparse matrix lies outside its shape");
    }
    Value before{};
    Value value{};
    std::memcpy(&before, &into[index * sizeof value], sizeof value);
    std::memcpy(&value, std::exchange(values, values + sizeof value), sizeof value);
    value = sum(before, value);
    std::memcpy(&into[index * sizeof value], &value, sizeof value);
  }
}

}  // namespace

void write_dense(const Field& field, const Array& rows, std::size_t row, std::span<std::byte> into) {
  const auto bounds = rows.offsets.as<std::uint64_t>().subspan(row, 2);
  const std::vector<Field>& types = field.children.front().children;
  const std::vector<Array>& entries = rows.children.front().children;
  const auto add = [&]<class Value>(Value /*zero*/) {
    const std::byte* const values = entries.back().values.bytes().data() + bounds[0] * sizeof(Value);
    const auto with = [&](auto indices) {
      add_entries<Value>(indices.first(bounds[1]).subspan(bounds[0]), values, into);
    };
    const Memory& indices = entries.front().values;
    types.front().dtype.size() == sizeof(std::uint32_t) ? with(indices.as<const std::uint32_t>())
                                                        : with(indices.as<const std::uint64_t>());
  };
  std::ranges::fill(into, std::byte{0});
  const std::string& type = types.back().dtype.descr();
  const std::uint64_t size = types.back().dtype.size();
  const bool is_integer = type[0] != '>' && (type[1] == 'i' || type[1] == 'u' || type[1] == 'b');
  // clang-format off
  type == "<f4" ? add(float()) : type == "<f8" ? add(double()) :
  type == "<c8" ? add(std::complex<float>()) : type == "<c16" ? add(std::complex<double>()) :
  is_integer && size == 1 ? add(std::uint8_t()) : is_integer && size == 2 ? add(std::uint16_t()) :
  is_integer && size == 4 ? add(std::uint32_t()) : is_integer && size == 8 ? add(std::uint64_t()) :
  size == 2 ? add(Half()) : refuse("a sparse matrix of " + types.back().dtype.name() + " cannot give dense rows");
  // clang-format on
  if (type[1] == 'b') {
    std::ranges::for_each(into, [](std::byte& it) { it = std::byte{it != std::byte{0}}; });
  }
}

}  // namespace tenon::table
