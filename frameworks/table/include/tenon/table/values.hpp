// Numbers that the caller gives: a fill value, weights, keys, or rows to write.
#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>

#include <tenon/table/dtype.hpp>

namespace tenon {

/// A view of elements of one type in host memory, which it does not own.
class Values {
 public:
  Values(DType dtype, std::span<const std::byte> bytes) : dtype_(std::move(dtype)), bytes_(bytes) {}

  /// A vector, array or span.
  template <std::ranges::contiguous_range Range>
    requires std::is_arithmetic_v<std::ranges::range_value_t<Range>>
  Values(const Range& range) : Values(dtype_of<std::ranges::range_value_t<Range>>(), std::as_bytes(std::span(range))) {}

  /// One number.
  template <class T>
    requires std::is_arithmetic_v<T>
  Values(const T& number) : Values(std::span(&number, 1)) {}

  [[nodiscard]] const DType& dtype() const noexcept { return dtype_; }
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::size_t size() const noexcept { return dtype_.size() == 0 ? 0 : bytes_.size() / dtype_.size(); }

 private:
  template <class T>
  static DType dtype_of() {
    const char kind = std::is_same_v<T, bool>       ? 'b'
                      : std::is_floating_point_v<T> ? 'f'
                      : std::is_signed_v<T>         ? 'i'
                                                    : 'u';
    return kind + std::to_string(sizeof(T));
  }

  DType dtype_;
  std::span<const std::byte> bytes_;
};

}  // namespace tenon
