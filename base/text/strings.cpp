#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tenon/sdk/text.hpp>

namespace tenon::sdk {
namespace {

constexpr std::array<std::string_view, 7> spaces{" ", "\t", "\r", "\n", "\f", "\v", "\xC2\xA0"};

std::string shift_range(std::string_view text, char first, char last, int by) {
  std::string result(text);
  for (char& c : result) {
    c = c >= first && c <= last ? static_cast<char>(c + by) : c;
  }
  return result;
}

/// The length of the character that `text` starts with, or 0 if that is not UTF-8.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return 1;
  }
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) {
    return 0;
  }
  char32_t code = lead & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if (std::countl_one(static_cast<unsigned char>(c)) != 1) {
      return 0;
    }
    code = code << 6U | (static_cast<unsigned char>(c) & 0x3FU);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  return code >= least[length - 2] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

/// The same, or 0 if a terminal should not be given it.
std::size_t printable_length(std::string_view text) {
  const std::size_t length = character_length(text);
  const auto last = static_cast<unsigned char>(text[std::max<std::size_t>(length, 1) - 1]);
  const bool is_control = length == 1 ? last < ' ' || last == 0x7F : text.front() == '\xC2' && last < 0xA0;
  return is_control ? 0 : length;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (const std::size_t length = text.empty() ? 0 : character_length(text)) {
    text.remove_prefix(length);
  }
  return text.empty();
}

std::string_view trim(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : spaces) {
      text.remove_prefix(text.starts_with(space) ? space.size() : 0);
      text.remove_suffix(text.ends_with(space) ? space.size() : 0);
    }
  }
  return text;
}

bool has_space(std::string_view text) {
  return std::ranges::any_of(spaces, [&](std::string_view it) { return text.find(it) != std::string_view::npos; });
}

std::string_view without_bom(std::string_view text) { return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0); }

// Not std::tolower, which follows the application's locale.
std::string lower(std::string_view text) { return shift_range(text, 'A', 'Z', 'a' - 'A'); }
std::string upper(std::string_view text) { return shift_range(text, 'a', 'z', 'A' - 'a'); }

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> items;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (const auto item = trim(text.substr(0, end)); !item.empty()) {
      items.push_back(item);
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line(text.begin(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

std::string printable(std::string_view text, std::string_view also) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = also.find(text.front()) == std::string_view::npos ? printable_length(text) : 0;
    if (length == 0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    result += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 120;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

std::string python_string(std::string_view text) { return "'" + printable(text, "'\\") + "'"; }

std::string indented_lines(std::vector<std::string> lines, std::size_t most) {
  if (lines.size() > most) {
    lines[most] = fmt::format("and {} more", lines.size() - most);
    lines.resize(most + 1);
  }
  return lines.empty() ? "" : "\n  " + join(lines, "\n  ");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::string_view prefixes = "KMGTPE";
  const auto power = static_cast<unsigned>(std::bit_width(bytes | 1U) - 1) / 10;
  return power == 0 ? fmt::format("{} B", bytes)
                    : fmt::format("{:.1f} {}iB", static_cast<double>(bytes) / static_cast<double>(1ULL << 10 * power),
                                  prefixes[power - 1]);
}

std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return fmt::format("{:016x}", hash);
}

// Up to the last @, since people do not escape the @ and / in their passwords.
std::string without_login(std::string_view text) {
  constexpr auto npos = std::string_view::npos;
  const std::size_t at = text.rfind('@');
  if (at == npos) {
    return std::string(text);
  }
  const std::size_t slashes = text.substr(0, at).find("://");
  const std::size_t start = slashes == npos ? 0 : slashes + 3;
  const std::string_view login = text.substr(start, at - start);
  const std::size_t colon = login.find(':');
  const bool is_path = slashes == npos && login.find(":/") != npos;  // As in mca_base_verbose's file:/PATH.
  const bool has_password = colon < login.find('/') && !is_path;
  const bool is_token = slashes != npos && login.find('/') == npos;
  return has_password || is_token ? std::string(text).replace(start, login.size(), "***") : std::string(text);
}

}  // namespace tenon::sdk
