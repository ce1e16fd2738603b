#include <iomanip>
#include <map>
#include <sstream>

#include <tenon/base/error.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/http/netrc.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::http {
namespace {

constexpr std::size_t max_file_size = 1U << 20U;

/// Other users' homes, as in a container, hold no logins for this one.
std::string read_netrc() try {
  const std::string named(sdk::environment("NETRC"));
  const std::string path = named.empty() ? std::string(sdk::environment("HOME")) + "/.netrc" : named;
  std::string text = named.empty() && access(path.c_str(), F_OK) != 0 ? "" : sdk::read_file(path, max_file_size);
  if (text.find('\0') != std::string::npos) {
    throw Error(Code::bad_format, sdk::printable(path) + " is UTF-16 or binary; save it as UTF-8");
  }
  return text;
} catch (const Error& error) {
  throw Error(Code::bad_parameter, error.what(), 0, "storage/http");
}

void skip_macro(std::istream& words) {
  for (std::string line; std::getline(words, line) && !sdk::trim(line).empty();) {
  }
}

using Entry = std::map<std::string, std::string>;

/// The first value of a keyword counts, so that what follows a mistyped or commented `machine` is never another host's.
std::vector<Entry> entries_in(const std::string& text) {
  std::istringstream words(text);
  std::vector<Entry> entries(1);
  for (std::string keyword, value; words >> keyword;) {
    keyword = sdk::lower(keyword);
    if (keyword.starts_with('#')) {
      std::getline(words, value);
      if (const std::string comment = keyword + value; sdk::trim(comment.substr(1)).starts_with("machine ")) {
        entries.emplace_back();
      }
    } else if (keyword == "macdef") {
      skip_macro(words);
    } else if (keyword == "default") {
      entries.emplace_back();
    } else if (words >> std::quoted(value)) {
      if (keyword == "machine") {
        entries.emplace_back();
      }
      entries.back().emplace(keyword == "user" ? "login" : keyword, value);
    }
  }
  return entries;
}

}  // namespace

Credentials netrc_login(const std::string& host, const std::string& user) {
  for (Entry& it : entries_in(std::string(sdk::without_bom(read_netrc())))) {
    if (sdk::lower(it["machine"]) == host && !it["password"].empty() && (user.empty() || it["login"] == user)) {
      return {.user = it["login"], .password = it["password"]};
    }
  }
  return {.user = user};
}

}  // namespace tenon::storage::http
