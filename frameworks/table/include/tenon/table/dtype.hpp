// The type of a table's elements.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <tenon/base/api.hpp>

namespace tenon {

/// A fixed-width NumPy type, bfloat16, or an 8-bit float such as "float8_e4m3fn".
/// Tenon moves its bytes as they are, so byte order is only described, never converted.
class TENON_API DType {
 public:
  /// A name such as "float32", a type string such as "<f4", or a list of fields such as "[('x', '<f4', (3,))]".
  /// Fields that are not in the order of their offsets are NumPy's dict of `names`, `formats`, `offsets` and
  /// `itemsize`. Throws `Code::invalid_argument`.
  DType(std::string_view description);
  DType(const std::string& description) : DType(std::string_view(description)) {}
  DType(const char* description) : DType(std::string_view(description)) {}

  /// As a .npy header has it: a type string with its byte order, or a list of fields in Python's notation.
  /// A .npy cannot name bfloat16 or the 8-bit floats, so those are "<V2" and "<V1". It lists fields in the order
  /// of their offsets.
  [[nodiscard]] const std::string& descr() const noexcept { return descr_; }
  /// NumPy's or ml_dtypes' name, such as "float32" or "bfloat16", or else the description. It gives the same type
  /// again.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }

  bool operator==(const DType&) const = default;

 private:
  std::string descr_;
  std::string name_;
  std::uint64_t size_ = 0;
};

}  // namespace tenon
