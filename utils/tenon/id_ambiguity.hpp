// Text that reads as a list of ids, but was probably saved to mean something else.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

struct Ambiguity {
  std::size_t line;
  std::string cause;
};

/// One line as it was written, its part before any comment, and the words in that.
struct IdLine {
  std::size_t number;
  std::string_view whole;
  std::string_view content;
  std::vector<std::string_view> words;
};

/// Ambiguities that one line is enough for: a missing value, a decimal comma, a quoted number with separators.
std::optional<Ambiguity> ambiguity_in(const IdLine& line);

/// Ambiguities that take the whole file: an id missing from a column, thousands separators, and a column of row
/// numbers.
class ColumnCheck {
 public:
  void see(const IdLine& line);
  [[nodiscard]] std::optional<Ambiguity> ambiguity() const;

 private:
  void watch_cells(const IdLine& line);
  void watch_grouping(const IdLine& line);
  void watch_points(const IdLine& line);

  std::size_t lines_ = 0;
  std::size_t first_line_ = 0;
  std::size_t first_number_ = 0;
  bool numbered_ = true;

  // The first row with so many cells: its line, and how many ids it has.
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> rows_by_cells_;
  std::optional<Ambiguity> empty_cell_;
  bool has_columns_ = false;
  std::size_t empty_row_ = 0;  // It is padding unless ids follow.

  std::optional<Ambiguity> grouped_;
  std::size_t groups_ = 0;
  bool plain_list_ = false;
  bool like_a_column_ = false;
  bool starts_short_ = false;
  bool could_be_columns_ = true;
  bool spaced_triples_ = true;  // A list of three-digit ids that was wrapped anywhere.
  bool padded_ = false;

  std::optional<Ambiguity> pointed_;
  bool has_integer_ = false;
  bool has_decimal_ = false;
};

}  // namespace tenon::cli
