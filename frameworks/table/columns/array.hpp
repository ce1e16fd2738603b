// Rows that have been gathered.
#pragma once

#include <tenon/table/column.hpp>

namespace tenon::table {

/// Memory that is not zeroed, and may be the caller's.
class Memory {
 public:
  Memory() = default;
  explicit Memory(std::span<std::byte> borrowed) : bytes_(borrowed) {}
  /// Throws `Code::out_of_memory`.
  Memory(std::uint64_t count, std::uint64_t width);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  std::unique_ptr<std::byte[]> owner_;
  std::span<std::byte> bytes_;
};

/// As Arrow lays it out, except that offsets have 64 bits, a boolean takes a byte, and text is a list of bytes. What
/// lies under a null is null too, and a null value is zero.
struct Array {
  std::uint64_t length = 0;
  std::uint64_t nulls = 0;
  Memory validity;  ///< Empty unless there are nulls.
  Memory offsets;
  Memory values;
  std::vector<Array> children;

  [[nodiscard]] bool is_null(std::uint64_t item) const {
    return nulls != 0 && (validity.as<std::uint8_t>()[item / 8] >> item % 8 & 1U) == 0;
  }
  /// With its children's.
  [[nodiscard]] std::uint64_t bytes() const;
};

/// The type of a list's items, or of a text's bytes.
const Field& item_of(const Field& field);
/// How many items each of a fixed list has.
std::uint64_t length_of(const Field& fixed_list);

/// So that rows can be taken from it in turn. `array` must outlast the result.
ArrayPointer view_of(const Field& field, const Array& array);

}  // namespace tenon::table
