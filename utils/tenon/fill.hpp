// The argument of `--fill`.
#pragma once

#include <optional>
#include <variant>

#include <tenon/sdk/text.hpp>
#include <tenon/table/values.hpp>

namespace tenon::cli {

using Fill = std::variant<std::int64_t, std::uint64_t, double>;

/// In the first type that holds it. "nan" and "inf" are numbers too.
inline std::optional<Fill> parse_fill(std::string_view text) {
  text = sdk::trim(text);
  if (const auto number = sdk::to_number<std::int64_t>(text)) {
    return *number;
  }
  if (const auto number = sdk::to_number<std::uint64_t>(text)) {
    return *number;
  }
  return sdk::to_number<double>(text);
}

inline Values values_of(const Fill& fill) {
  return std::visit([](const auto& number) { return Values(number); }, fill);
}

}  // namespace tenon::cli
