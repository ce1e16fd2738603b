#include "utils/tenon/id_ambiguity.hpp"

#include <algorithm>

#include <tenon/sdk/text.hpp>

namespace tenon::cli {
namespace {

using sdk::quote;
using sdk::split;
using sdk::trim;

constexpr auto npos = std::string_view::npos;

bool all_digits(std::string_view text) { return text.find_first_not_of("0123456789") == npos; }

bool starts_a_grouped_number(std::string_view word) {
  return !word.empty() && word.size() <= 3 && all_digits(word) && !word.starts_with('0');
}

std::string_view between(std::string_view left, std::string_view right) { return {left.end(), right.begin()}; }

/// Whether `words`, which are views of one line, are one number with thousands separators, should those be meant:
/// "12,345", "1'234" or "56 789".
bool looks_grouped(const std::vector<std::string_view>& words) {
  const auto apart = [](std::string_view left, std::string_view right) {
    const std::string_view gap = between(left, right);
    return right.size() != 3 || !all_digits(right) || (gap != "," && gap != "'" && gap != " ");
  };
  return words.size() > 1 && words.size() <= 4 && starts_a_grouped_number(words[0]) &&
         std::ranges::adjacent_find(words, apart) == words.end();
}

std::string grouping_cause(std::string_view text) {
  return quote(trim(text)) +
         " may be one id with thousands separators, or several ids; remove the separators, or put a comma and a space "
         "between ids";
}

constexpr std::string_view empty_cell_cause =
    "a cell is empty, so an id is missing or this heads a column of row numbers; save the ids alone, in pandas with "
    "index=False, header=False";

/// The number of cells, if the line is a row of a table. A list in brackets is none.
std::size_t cells_in(const IdLine& line) {
  const std::string_view text = line.content;
  const std::size_t delimiter = text.find_first_of(",;") != npos ? text.find_first_of(",;") : text.find('\t');
  return text.find_first_of("[]()") != npos ? 0
         : delimiter == npos                ? 1
                                            : static_cast<std::size_t>(std::ranges::count(text, text[delimiter])) + 1;
}

/// Before its last id. `ColumnCheck` looks at the other cells.
bool has_empty_cell(const IdLine& line) {
  if (line.words.empty()) {
    return trim(line.content) == "\"\"";
  }
  std::string_view rest(line.content.begin(), line.words.back().begin());
  if (line.content.find_first_of(",;") == npos) {
    const auto skips_cell = [](auto left, auto right) { return between(left, right).find("\t\t") != npos; };
    return std::ranges::adjacent_find(line.words, skips_cell) != line.words.end();
  }
  for (std::size_t end = 0; (end = rest.find_first_of(",;")) != npos; rest.remove_prefix(end + 1)) {
    if (rest.substr(0, end).find_first_not_of(" \t\"") == npos) {
      return true;
    }
  }
  return false;
}

bool has_decimal_comma(const IdLine& line) {
  if (line.words.size() != 2 || between(line.words[0], line.words[1]) != "," || !all_digits(line.words[0])) {
    return false;
  }
  const std::string_view after = line.words[1];
  return after == "00" || (after.find_first_of("eE") != npos && after.find('.') == npos);
}

}  // namespace

std::optional<Ambiguity> ambiguity_in(const IdLine& line) {
  const std::string_view comment = line.whole.substr(line.content.size());
  for (const std::string_view error : {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!", "#NULL!"}) {
    if (comment.starts_with(error)) {
      return Ambiguity{line.number, quote(error) + " is a spreadsheet's error, where an id should be"};
    }
  }
  if (has_empty_cell(line)) {
    return Ambiguity{line.number, std::string(empty_cell_cause)};
  }
  if (has_decimal_comma(line)) {
    return Ambiguity{line.number, quote(trim(line.content)) + " may have a decimal comma; save ids as whole numbers"};
  }
  if (line.content.find('"') != npos) {
    for (const std::string_view cell : split(line.content, "\"")) {
      if (cell.size() + 2 < trim(line.content).size() && looks_grouped(split(cell, ", ")) &&
          all_digits(cell.substr(0, 1)) && !cell.ends_with(',')) {
        return Ambiguity{line.number, grouping_cause(cell)};
      }
    }
  }
  return std::nullopt;
}

void ColumnCheck::see(const IdLine& line) {
  if (line.words.empty()) {
    empty_row_ = empty_row_ == 0 && has_columns_ && cells_in(line) > 1 ? line.number : empty_row_;
    return;
  }
  const auto first = sdk::to_number<std::size_t>(line.words[0]);
  if (lines_ == 0) {
    first_line_ = line.number;
    first_number_ = first == 1 ? 1 : 0;
  }
  numbered_ &= line.words.size() == 2 && first == first_number_ + lines_;
  ++lines_;
  watch_cells(line);
  watch_grouping(line);
  watch_points(line);
}

/// A column that is empty in every row is only a spreadsheet's padding, or a comma after each id.
void ColumnCheck::watch_cells(const IdLine& line) {
  const std::size_t cells = cells_in(line);
  if (cells < 2) {
    return;
  }
  has_columns_ |= line.words.size() > 1;
  if (empty_row_ != 0 && !empty_cell_) {
    empty_cell_ = {empty_row_, "all cells of a row are empty, so ids are missing; fill them in, or remove the row"};
  }
  const auto [number, ids] = rows_by_cells_.try_emplace(cells, line.number, line.words.size()).first->second;
  // A list that was wrapped has a comma after each line's last id, but not after the list's.
  const bool may_end_list = line.content.find(", ") != npos && ids + 1 == cells && line.words.size() == cells;
  if (ids != line.words.size() && !may_end_list && !empty_cell_) {
    empty_cell_ = {ids < line.words.size() ? number : line.number, std::string(empty_cell_cause)};
  }
}

/// A list like "100,200" looks grouped too, so it takes more: a group like 007, or single ids on other lines, or a
/// short first number, and no line that can only be a list. np.savetxt puts a space between columns, so there a short
/// first number counts only if the lines are several, or differ in length.
void ColumnCheck::watch_grouping(const IdLine& line) {
  const auto& words = line.words;
  spaced_triples_ &= std::ranges::all_of(words, [](auto word) { return word.size() == 3; }) &&
                     line.content.find_first_of(",'") == npos;
  if (!looks_grouped(words)) {
    plain_list_ |= words.size() > 1;
    like_a_column_ |= words.size() == 1;
    return;
  }
  if (!grouped_) {
    grouped_ = {line.number, grouping_cause(line.content)};
    groups_ = words.size();
  }
  starts_short_ |= words[0].size() < 3;
  could_be_columns_ &= words.size() == groups_ && between(words[0], words[1]) == " ";
  padded_ |= std::any_of(words.begin() + 1, words.end(), [](auto word) { return word.starts_with('0'); });
}

/// "250.000" is 250 beside "1234.000" or "7.0", but beside "17" and no other decimals it is more likely 250000.
void ColumnCheck::watch_points(const IdLine& line) {
  for (const std::string_view word : line.words) {
    const std::size_t point = word.find('.');
    if (point == npos) {
      has_integer_ = true;
    } else if (word.substr(point) != ".000" || !starts_a_grouped_number(word.substr(0, point))) {
      has_decimal_ = true;
    } else if (!pointed_) {
      pointed_ = {line.number, quote(word) +
                                   " may have a decimal point or a thousands separator, since other ids have "
                                   "neither; save ids as plain whole numbers"};
    }
  }
}

std::optional<Ambiguity> ColumnCheck::ambiguity() const {
  constexpr std::size_t least_numbered_lines = 3;
  if (empty_cell_) {
    return empty_cell_;
  }
  if (numbered_ && lines_ >= least_numbered_lines) {
    return Ambiguity{first_line_,
                     "the first column counts the lines, so it may be row numbers and not ids; remove it, or "
                     "put all ids on one line"};
  }
  if (pointed_ && has_integer_ && !has_decimal_) {
    return pointed_;
  }
  const bool is_column =
      lines_ > 1 && !spaced_triples_ && (like_a_column_ || (starts_short_ && (lines_ > 2 || !could_be_columns_)));
  return !plain_list_ && (padded_ || is_column) ? grouped_ : std::nullopt;
}

}  // namespace tenon::cli
