#include "frameworks/table/opening/pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>
#include <tenon/storage/names.hpp>

#include "frameworks/table/opening/choice.hpp"
#include "frameworks/table/opening/sequence.hpp"

namespace tenon::table {
namespace {

bool exists(const Context& context, const std::string& uri) try {
  (void)storage::stat(context, uri);
  return true;
} catch (const Error& error) {
  // S3 refuses a missing name if one may list only a prefix of the bucket.
  return error.code() == Code::not_found || error.code() == Code::permission_denied ? false : throw;
}

/// `directory` is empty or ends in a slash. As in a shell, a `*` does not match a dot that starts a name. A broken link
/// or a directory that cannot be read is an error, since leaving its part out would shift the rows after it.
void find_files(const Context& context, const std::string& directory, std::span<const std::string> segments,
                std::vector<std::string>& found) {
  const std::string& pattern = segments.front();
  const storage::Pages next_page = storage::list(context, directory.empty() ? "." : directory);
  for (auto page = next_page(); !page.empty(); page = next_page()) {
    for (const storage::Entry& entry : page) {
      if (!matches(pattern, entry.name) || (entry.name.starts_with('.') && !pattern.starts_with('.'))) {
        continue;
      }
      if (segments.size() == 1 && entry.kind != storage::Kind::directory) {
        found.push_back(directory + entry.name);
      } else if (segments.size() > 1 &&
                 (entry.kind == storage::Kind::directory || (entry.link && entry.kind == storage::Kind::other))) {
        find_files(context, directory + entry.name + '/', segments.subspan(1), found);
      }
    }
  }
}

}  // namespace

bool matches(std::string_view pattern, std::string_view name) {
  std::string escaped;
  for (const char c : pattern) {
    escaped += c == '?' || c == '[' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  return fnmatch(escaped.c_str(), std::string(name).c_str(), FNM_PATHNAME) == 0;
}

bool is_naturally_before(const std::string& one, const std::string& other) {
  return strverscmp(one.c_str(), other.c_str()) < 0;
}

std::vector<std::string> expand(const Context& context, const std::string& source) {
  const storage::Uri uri = storage::Uri::parse(source);
  if (uri.path.find('*') == std::string::npos || component_for_scheme(context, uri) != nullptr) {
    return {source};
  }
  if (!storage::capabilities(context, source).list || exists(context, source)) {
    return {source};
  }
  std::vector<std::string> found;
  const std::size_t fixed = uri.path.rfind('/', uri.path.find('*')) + 1;
  const std::string origin = uri.scheme == "file" ? "" : source.substr(0, source.size() - uri.path.size());
  const std::filesystem::path rest = uri.path.substr(fixed);
  find_files(context, origin + uri.path.substr(0, fixed), std::vector<std::string>(rest.begin(), rest.end()), found);
  if (found.empty()) {
    throw Error(Code::not_found,
                sdk::printable(uri.text) + ": no file matches this pattern" +
                    (source.ends_with(".zarr") ? "; for Zarr stores, add /zarr.json or /.zarray" : ""));
  }
  std::ranges::sort(found, is_naturally_before);
  std::vector<std::string> shown;
  std::ranges::transform(found, std::back_inserter(shown), [](const auto& it) { return storage::Uri::parse(it).text; });
  try {
    require_sequence(shown, storage::Uri::parse(origin + uri.path).text, Extent::whole);
  } catch (const Error& error) {
    refuse(fmt::format("{}: {}. If these files are meant, put them in order as a list, which is taken as it is",
                       sdk::printable(uri.text), error.what()));
  }
  return found;
}

}  // namespace tenon::table
