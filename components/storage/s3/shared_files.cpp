#include "shared_files.hpp"

#include <pwd.h>

#include <array>
#include <optional>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::s3 {
namespace {

using sdk::printable;
using sdk::trim;

constexpr auto npos = std::string_view::npos;
constexpr std::size_t max_file_size = 16U << 20U;

/// Without the comment after it, or the quotes around it.
std::string_view bare(std::string_view value) {
  for (const std::string_view comment : {" #", "\t#", " ;", "\t;"}) {
    value = value.substr(0, value.find(comment));
  }
  value = trim(value);
  const bool quoted = value.size() > 1 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return quoted ? value.substr(1, value.size() - 2) : value;
}

/// "profile x", however it is spaced and quoted.
std::string section_name(std::string_view header) {
  const std::string_view inside = trim(header.substr(1, header.find(']') - 1));
  const std::size_t gap = std::min(inside.find_first_of(" \t"), inside.size());
  const std::string_view kind = inside.substr(0, gap);
  const std::string name(bare(inside.substr(gap)));
  return name.empty() ? std::string(inside) : fmt::format("{} {}", kind, name);
}

/// Takes a section's lines, of which one that is indented may belong to the one before.
class SectionReader {
 public:
  explicit SectionReader(Section& section) : section_(&section) {}

  /// Returns false for what is no setting.
  bool take(std::string_view line, std::size_t indent) {
    const bool is_indented = !last_.empty() && indent > last_indent_;
    const std::size_t delimiter = line.find_first_of("=:");
    if (is_indented && (delimiter == npos || last_ == "credential_process")) {
      std::string& value = (*section_)[last_];
      value.append(value.empty() ? "" : " ").append(line);
      return true;
    }
    if (delimiter == npos) {
      return false;
    }
    const std::string name = sdk::lower(trim(line.substr(0, delimiter)));
    const std::string_view value = line.substr(delimiter + 1);
    if (is_indented && (*section_)[last_].empty()) {
      (*section_)[fmt::format("{}.{}", last_, name)] = bare(value);
    } else {
      (*section_)[name] = name == "credential_process" ? trim(value) : bare(value);  // A command has its own quotes.
      last_ = name;
      last_indent_ = indent;
    }
    return true;
  }

 private:
  Section* section_;
  std::string last_;  // The last setting that is not nested.
  std::size_t last_indent_ = 0;
};

Sections parse(std::string_view text, const std::string& path, const char* first_heading) {
  if (text.find('\0') != npos) {
    refuse(printable(path) + " is UTF-16 or binary; save it as UTF-8");
  }
  Sections sections;
  std::optional<SectionReader> reader;
  if (first_heading != nullptr) {
    reader.emplace(sections[first_heading]);
  }
  text = sdk::without_bom(text);
  for (unsigned number = 1; !text.empty(); ++number) {
    const std::string_view whole = sdk::take_line(text);
    const std::string_view line = trim(whole);
    if (line.empty() || line.front() == '#' || line.front() == ';') {
      continue;
    }
    if (line.front() == '[' && line.find(']') != npos) {
      reader.emplace(sections[section_name(line)]);
    } else if (!reader || !reader->take(line, static_cast<std::size_t>(line.data() - whole.data()))) {
      refuse(fmt::format("{}:{}: expected {}", printable(path), number,
                         reader ? "name = value" : "a heading such as [default] first"));
    }
  }
  if (auto common = sections.extract("DEFAULT")) {  // Python's parser gives these to every section.
    for (auto& [title, own] : sections) {
      own.insert(common.mapped().begin(), common.mapped().end());
    }
  }
  return sections;
}

std::string home_directory() {
  if (std::string named = variable("HOME"); !named.empty()) {
    return named;
  }
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 16384> room{};
  getpwuid_r(geteuid(), &account, room.data(), room.size(), &found);
  return found == nullptr ? "" : found->pw_dir;
}

}  // namespace

void refuse(const std::string& cause) { throw Error(Code::bad_parameter, cause, 0, "storage/s3"); }

std::string variable(const char* name) { return std::string(trim(sdk::environment(name))); }

std::string at_home(const std::string& path) {
  for (const std::string_view start : {"~/", "$HOME/", "${HOME}/"}) {
    if (path.starts_with(start)) {
      return home_directory() + path.substr(start.size() - 1);
    }
  }
  return path;
}

Sections read_sections(const std::string& path, const char* first_heading) try {
  return parse(sdk::read_file(path, max_file_size), path, first_heading);
} catch (const Error& error) {
  // A container's user often has root's HOME.
  const std::string home = home_directory();
  const bool is_in_others_home = path.starts_with(home + '/') && access(home.c_str(), X_OK) != 0;
  if (!is_in_others_home && (error.code() != Code::not_found || sdk::is_symbolic_link(path))) {
    refuse(error.what());
  }
  return {};
}

}  // namespace tenon::storage::s3
