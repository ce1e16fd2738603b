#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/http/object_store.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::http {

ObjectStore::Page ObjectStore::next_entries(const Uri& directory, std::string token) {
  for (bool exists = false;;) {
    Page page = list_page(directory, token);
    page.exists = exists = exists || page.exists || !page.entries.empty();
    if (!page.next.empty() && page.next == token) {
      throw Error(Code::io,
                  fmt::format("cannot list {}: the service sends the same page again", sdk::printable(directory.text)),
                  0, name());
    }
    if (!page.entries.empty() || page.next.empty()) {
      std::ranges::stable_sort(page.entries, {}, &Entry::name);
      return page;
    }
    token = std::move(page.next);
  }
}

Error ObjectStore::no_directory(const Uri& uri) const {
  return {Code::not_found, fmt::format("cannot list {}: there is no such directory", sdk::printable(uri.text)), 404,
          name()};
}

template <class Call>
auto ObjectStore::unless_directory(const Uri& uri, Call call) -> std::optional<decltype(call())> {
  if (uri.path.empty() || uri.path.ends_with('/')) {
    return next_entries(uri, {}).exists ? std::nullopt : throw no_directory(uri);
  }
  try {
    return call();
  } catch (const Error& error) {
    try {
      if (error.code() == Code::not_found && next_entries(uri, {}).exists) {
        return std::nullopt;
      }
    } catch (const Error& other) {
      // One may be allowed to read, but not to list.
      if (other.code() != Code::permission_denied && other.code() != Code::not_found) {
        throw;
      }
    }
    throw;
  }
}

std::unique_ptr<Input> ObjectStore::open(const Uri& uri) {
  auto input = unless_directory(uri, [&] { return open_object(uri); });
  if (!input) {
    throw Error(Code::invalid_argument, fmt::format("cannot open {}: it is a directory", sdk::printable(uri.text)), 0,
                name());
  }
  return std::move(*input);
}

Entry ObjectStore::stat(const Uri& uri) {
  return unless_directory(uri, [&] { return stat_object(uri); }).value_or(Entry{.kind = Kind::directory});
}

Pages ObjectStore::list(const Uri& directory) {
  Page first = next_entries(directory, {});
  if (!first.exists) {
    throw no_directory(directory);
  }
  return [this, directory, page = std::move(first)]() mutable {
    if (page.entries.empty() && !page.next.empty()) {
      page = next_entries(directory, page.next);
    }
    return std::exchange(page.entries, {});
  };
}

}  // namespace tenon::storage::http
