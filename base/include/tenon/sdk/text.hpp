// Taking apart what users type, and showing it back to them safely.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/api.hpp>

namespace tenon::sdk {

/// Drops white space at both ends, including the no-break spaces that come with text pasted from the web.
TENON_API std::string_view trim(std::string_view text);
/// Whether any of the white space that `trim` knows is anywhere in `text`.
TENON_API bool has_space(std::string_view text);
/// Drops the UTF-8 byte-order mark that Windows editors put first.
TENON_API std::string_view without_bom(std::string_view text);
TENON_API std::string lower(std::string_view text);
TENON_API std::string upper(std::string_view text);

/// The trimmed, non-empty items between any of `separators`.
TENON_API std::vector<std::string_view> split(std::string_view text, std::string_view separators = ",");
TENON_API std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");
/// For the end of a message: each of the first `most` on a line of its own, and then "and N more".
TENON_API std::string indented_lines(std::vector<std::string> lines, std::size_t most);
/// Removes the first line from `text` and returns it. Lines end in LF, CRLF or CR.
TENON_API std::string_view take_line(std::string_view& text);

TENON_API bool is_utf8(std::string_view text);
/// Writes control characters, bytes that are not UTF-8 and those in `also` as `\xNN`.
TENON_API std::string printable(std::string_view text, std::string_view also = {});
/// `printable`, in quotes, and cut short if it is long.
TENON_API std::string quote(std::string_view text);
/// A literal that gives `text` in Python, for a line that the user can run.
TENON_API std::string python_string(std::string_view text);

/// Puts *** in place of the login in `SCHEME://LOGIN@HOST` or `USER:PASSWORD@HOST`.
TENON_API std::string without_login(std::string_view text);

/// "; did you mean NAME?" for the known name nearest to `typed`, or nothing if none is near enough to be meant.
TENON_API std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);
/// The same, or else "; known: a, b". For short lists.
TENON_API std::string suggest_or_list(std::string_view typed, const std::vector<std::string>& known);

/// "1 row" or "2 rows".
TENON_API std::string counted(std::uint64_t count, std::string_view noun);

/// "400 B", "1.5 KiB" or "38.1 MiB".
TENON_API std::string size_text(std::uint64_t bytes);

/// 64-bit FNV-1a in hex. Snapshots store it, so unlike std::hash it never changes. It resists no attacker.
TENON_API std::string digest(std::string_view bytes);

/// The whole of `text` as a number, or nothing if it is not one or does not fit.
template <class T, class... Base>
std::optional<T> to_number(std::string_view text, Base... base) {
  T value{};
  const char* const first = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(first, first + text.size(), value, base...);
  return error == std::errc() && end == first + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace tenon::sdk
