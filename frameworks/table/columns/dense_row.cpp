#include "frameworks/table/columns/dense_row.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <variant>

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

using Zero = std::variant<float, double, std::complex<float>, std::complex<double>, std::uint8_t, std::uint16_t,
                          std::uint32_t, std::uint64_t, Half>;

/// Signed integers sum as unsigned ones do.
Zero zero_of(const DType& dtype) {
  constexpr std::array<std::pair<std::string_view, Zero>, 15> zeros{{{"<f4", 0.0F},
                                                                     {"<f8", 0.0},
                                                                     {"<c8", std::complex<float>()},
                                                                     {"<c16", std::complex<double>()},
                                                                     {"|b1", std::uint8_t()},
                                                                     {"|i1", std::uint8_t()},
                                                                     {"|u1", std::uint8_t()},
                                                                     {"<i2", std::uint16_t()},
                                                                     {"<u2", std::uint16_t()},
                                                                     {"<i4", std::uint32_t()},
                                                                     {"<u4", std::uint32_t()},
                                                                     {"<i8", std::uint64_t()},
                                                                     {"<u8", std::uint64_t()},
                                                                     {"<f2", Half()},
                                                                     {"<V2", Half()}}};
  const auto* const found = std::ranges::find(zeros, dtype.descr(), &std::pair<std::string_view, Zero>::first);
  if (found == zeros.end()) {
    refuse("a sparse matrix of " + dtype.name() + " cannot give dense rows");
  }
  return found->second;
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
  std::visit(add, zero_of(types.back().dtype));
  if (type[1] == 'b') {
    std::ranges::for_each(into, [](std::byte& it) { it = std::byte{it != std::byte{0}}; });
  }
}

}  // namespace tenon::table
