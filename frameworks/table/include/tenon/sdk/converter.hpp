// From one type of element to another.
#pragma once

#include <optional>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/op/component.hpp>
#include <tenon/table/values.hpp>

namespace tenon::table {

/// Of either byte order. Nothing for a type that is neither an integer nor a float, or that is a long double.
TENON_API std::optional<op::Number> number_of(const DType& dtype);

/// It converts as `op::Component::convert` does, and copies between equal types. The context must outlast it.
class TENON_API Converter {
 public:
  /// Throws `Code::invalid_argument` if the types differ, and are not both numbers.
  Converter(const Context& context, const DType& from, const DType& to);

  /// Returns false if a number does not fit. It owns nothing, as `io::Sink` asks.
  [[nodiscard]] bool convert(const std::byte* elements, std::byte* into, std::size_t count) const;
  /// After that, it throws `Code::invalid_argument` with the number. `what` holds it, such as "row 7".
  [[noreturn]] void refuse(std::string_view what, const std::byte* elements, std::size_t count) const;

  /// Both at once, into new memory.
  [[nodiscard]] std::vector<std::byte> converted(std::string_view what, std::span<const std::byte> elements) const;

 private:
  DType from_;
  DType to_;
  const op::Component* op_ = nullptr;  // Null if the types are equal.
  op::Number from_number_{};
  op::Number to_number_{};
  bool swaps_before_ = false;
  bool swaps_after_ = false;
};

}  // namespace tenon::table
