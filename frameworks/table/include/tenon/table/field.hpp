// The type of a dataset's member, in Arrow's terms.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tenon/table/dtype.hpp>

namespace tenon {

/// It says what the values are, and not how a file encodes them. A dictionary of strings is simply a string.
struct TENON_API Field {
  enum class Kind : std::uint8_t { null, value, binary, list, fixed_list, record };

  std::string name{};
  Kind kind = Kind::null;
  std::string format = "n";            ///< As in Arrow's C data interface, such as "l" for int64, or "+s".
  DType dtype = "V0";                  ///< Of a value. A boolean takes a byte.
  std::vector<std::uint64_t> shape{};  ///< Of a fixed list. Only a tensor has more than one extent.
  std::vector<Field> children{};       ///< A list has one, and a map is a list of records. Text and bytes have none.
  std::map<std::string, std::string> metadata{};
  bool is_nullable = true;

  /// For an array's rows. A type that Arrow lacks becomes fixed-size binary, with its name as the metadata
  /// "tenon:dtype".
  static Field of_rows(const DType& dtype, std::span<const std::uint64_t> row_shape = {});
  /// `format` is "u" or "U" for text, and "z" or "Z" for bytes. A capital means offsets of 64 bits.
  static Field binary(std::string format);
  static Field list(Field item, std::string format = "+l");
  static Field fixed_list(Field item, std::uint64_t length);
  static Field record(std::vector<Field> fields);

  /// A row of a sparse matrix is a list of records of an `index` and a `value`. The metadata "tenon:columns" has the
  /// width of the matrix.
  static Field sparse_row(const DType& index, const DType& value, std::uint64_t columns);

  /// Nothing unless it is a sparse row.
  [[nodiscard]] std::optional<std::uint64_t> sparse_columns() const;
  /// How many fields below it have no children, or 1 if it has none itself.
  [[nodiscard]] std::size_t leaves() const;
  /// For people, such as "list<struct<role: string, content: string>>".
  [[nodiscard]] std::string type() const;
};

}  // namespace tenon
