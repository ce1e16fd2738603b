// The Python literals that a .npy header is written in.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <tenon/base/error.hpp>

namespace tenon::npy {

/// What is wrong with a header or a type. The caller adds whose it is.
struct Malformed : Error {
  explicit Malformed(const std::string& cause) : Error(Code::bad_format, cause) {}
};

/// A view of the text that it was parsed from.
struct Literal {
  enum class Kind { string, word, tuple, list, dict };

  Kind kind = Kind::word;
  std::string_view source{};     ///< All of it, as written.
  std::string_view text{};       ///< A string's inside, with escapes left alone; or a number, True, False or None.
  std::vector<Literal> items{};  ///< A dict's keys and values alternate.

  /// Throws `Malformed`.
  static Literal parse(std::string_view text);

  /// A dict's value. Throws `Malformed` if it has none.
  [[nodiscard]] const Literal& at(std::string_view key) const;
  /// A tuple of sizes, or one size. Throws `Malformed`.
  [[nodiscard]] std::vector<std::uint64_t> to_shape() const;
};

}  // namespace tenon::npy
