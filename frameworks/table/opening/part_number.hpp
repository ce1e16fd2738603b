// The ways in which the names of parts are numbered.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace tenon::table {

inline constexpr std::string_view digits = "0123456789";

/// A counter ("00003", "3-of-12"), a range of rows ("1000-1999") or a date ("2024", "2024-03", "20240301").
struct PartNumber {
  std::string_view text;
  std::uint64_t value = 0;               ///< A date counts years, months or days.
  std::optional<std::uint64_t> end{};    ///< Of a range, which may include it or not.
  std::optional<std::uint64_t> count{};  ///< The 12 in "3-of-12".
  bool is_date = false;

  /// How many digits it has.
  [[nodiscard]] std::size_t width() const { return std::min(text.find_first_not_of(digits), text.size()); }
  [[nodiscard]] bool is_padded() const { return !is_date && width() > 1 && text.starts_with('0'); }
  [[nodiscard]] bool follows(const PartNumber& before) const {
    return value == before.end.value_or(before.value) + 1 || value == before.end;
  }
};

/// The number that each of `texts` starts with, in the one notation that fits them all. Each starts with a digit.
std::vector<PartNumber> read_numbers(std::span<const std::string_view> texts, bool may_be_dates);

/// Whether `text` starts as "03-2024" or "01-03-2024" does.
bool is_date_with_year_last(std::string_view text);

/// The length of the word of six or more hex digits, or of the UUID, that `text` starts with, or 0.
std::size_t hex_word_length(std::string_view text);

}  // namespace tenon::table
