#include "frameworks/table/opening/part_number.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <utility>

#include <tenon/sdk/text.hpp>

namespace tenon::table {
namespace {

/// Takes a text apart from its start.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), rest_(text) {}

  [[nodiscard]] std::string_view taken() const { return text_.substr(0, text_.size() - rest_.size()); }
  [[nodiscard]] bool is_at_digit() const { return rest_.find_first_of(digits) == 0; }

  bool skip(std::initializer_list<std::string_view> choices) {
    const auto* const found = std::ranges::find_if(choices, [this](auto it) { return rest_.starts_with(it); });
    rest_.remove_prefix(found == choices.end() ? 0 : found->size());
    return found != choices.end();
  }

  /// Of exactly `width` digits, or else of all that there are.
  std::optional<std::uint64_t> number(std::optional<std::size_t> width = {}) {
    const std::size_t present = std::min(rest_.find_first_not_of(digits), rest_.size());
    const std::size_t size = width.value_or(present);
    return size > present ? std::nullopt
                          : sdk::to_number<std::uint64_t>(std::exchange(rest_, rest_.substr(size)).substr(0, size));
  }

 private:
  std::string_view text_;
  std::string_view rest_;
};

/// With one, two or three fields: the year, the month and the day.
template <int Fields>
std::optional<PartNumber> read_date(std::string_view text) {
  using namespace std::chrono;
  Scanner scanner(text);
  const auto field = [&](int position) {
    return position > Fields
               ? 1U
               : (scanner.skip({"-", "_", ".", "/"}), static_cast<unsigned>(scanner.number(2).value_or(0)));
  };
  const std::uint64_t years = scanner.number(4).value_or(0);
  const year_month_day date{year(static_cast<int>(years)), month(field(2)), day(field(3))};
  if (years < 1850 || years > 2100 || !date.ok() || scanner.is_at_digit()) {
    return std::nullopt;
  }
  const auto days = static_cast<std::uint64_t>((sys_days(date) - sys_days(year(1) / 1 / 1)).count());
  const std::uint64_t value = Fields == 1 ? years : Fields == 2 ? years * 12 + unsigned{date.month()} : days;
  return PartNumber{.text = scanner.taken(), .value = value, .is_date = true};
}

std::optional<PartNumber> read_range(std::string_view text) {
  Scanner scanner(text);
  const auto first = scanner.number();
  const auto end = scanner.skip({"-to-", "_to_", "to", "-", "_"}) ? scanner.number() : std::nullopt;
  return first && end > first ? std::optional(PartNumber{scanner.taken(), *first, end}) : std::nullopt;
}

std::optional<PartNumber> read_counter(std::string_view text) {
  Scanner scanner(text);
  const std::uint64_t value = scanner.number().value_or(UINT64_MAX - 1);
  const std::string_view plain = scanner.taken();
  const auto count =
      scanner.skip({"-of-", "_of_", ".of.", " of ", "of", "_world", "-world"}) ? scanner.number() : std::nullopt;
  return PartNumber{.text = count ? scanner.taken() : plain, .value = value, .count = count};
}

/// "0_1, 0_2" is a rank and its part, and "0_512, 1_640" a part and its size.
bool are_ranges(const std::vector<PartNumber>& numbers) {
  const auto rises = [](const PartNumber& one, const PartNumber& next) {
    return next.value > one.value + 1 && next.end > one.end;
  };
  return numbers.size() > 1 && std::ranges::adjacent_find(numbers, std::not_fn(rises)) == numbers.end();
}

}  // namespace

std::vector<PartNumber> read_numbers(std::span<const std::string_view> texts, bool may_be_dates) {
  constexpr std::array with_dates{read_date<3>, read_date<2>, read_date<1>, read_range, read_counter};
  std::vector<PartNumber> numbers;
  for (const auto read : std::span(with_dates).last(may_be_dates ? with_dates.size() : 2)) {
    numbers.clear();
    for (const std::string_view text : texts) {
      const std::optional<PartNumber> number = read(text);
      if (!number) {
        break;
      }
      numbers.push_back(*number);
    }
    if (numbers.size() == texts.size() && (read != read_range || are_ranges(numbers))) {
      break;
    }
  }
  return numbers;
}

bool is_date_with_year_last(std::string_view text) {
  Scanner scanner(text);
  std::uint64_t field = scanner.number(2).value_or(0);
  for (int fields = 1; fields < 3 && field >= 1 && field <= 31 && scanner.skip({"-", "_", "."}); ++fields) {
    field = scanner.number().value_or(0);
    if (field >= 1900 && field <= 2040) {
      return true;
    }
  }
  return false;
}

std::size_t hex_word_length(std::string_view text) {
  constexpr std::size_t shortest = 6;
  constexpr std::size_t uuid = 36;
  const std::size_t length = std::min(text.find_first_not_of("0123456789abcdefABCDEF"), text.size());
  if (length == 8 && text.size() >= uuid && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-') {
    return uuid;
  }
  const bool ends = length == text.size() || std::isalpha(static_cast<unsigned char>(text[length])) == 0;
  return length >= shortest && ends ? length : 0;
}

}  // namespace tenon::table
