#include "listing.hpp"

#include <algorithm>

namespace tenon::storage::s3 {
namespace {

struct Page {
  std::vector<Entry> entries{};
  bool has_marker = false;
  std::string next{};  ///< Empty after the last.
};

Page fetch(const Service& service, const Object& directory, std::string_view verb, http::Query query) {
  const std::string prefix = directory.key.empty() ? "" : directory.key + "/";
  // Encoded, since XML cannot carry every character that a key can.
  query.insert({{"list-type", "2"}, {"delimiter", "/"}, {"prefix", prefix}, {"encoding-type", "url"}});
  http::Attempts attempts = service.attempts(verb, directory);
  const Answer answer = attempts.run(
      [&] { return service.send(directory.with_key(""), {.query = query, .result = "ListBucketResult"}); });
  const pugi::xml_node result = answer.result();
  const auto name_of = [&](const char* text) {
    const std::string key = key_in(answer, text);
    return key.starts_with(prefix) ? key.substr(prefix.size())
                                   : throw attempts.error(Code::io, "the service listed a key that is not in it");
  };
  Page page{.next = result.child_value("NextContinuationToken")};
  if (result.child("IsTruncated").text().as_bool() && (page.next.empty() || page.next == query["continuation-token"])) {
    throw attempts.error(Code::io, "the service says that there is more, but not how to get it");
  }
  for (const pugi::xml_node item : result.children("CommonPrefixes")) {
    const std::string name = name_of(item.child_value("Prefix"));
    page.entries.push_back({.name = name.substr(0, name.rfind('/')), .kind = Kind::directory});
  }
  for (const pugi::xml_node item : result.children("Contents")) {
    Entry entry{
        .name = name_of(item.child_value("Key")),
        .size = item.child("Size").text().as_ullong(),
        .modified = http::parse_time(item.child_value("LastModified")).value_or(http::Time()).time_since_epoch(),
        .version = item.child_value("ETag")};
    page.has_marker |= entry.name.empty();
    // A marker that holds data is listed, so that nothing passes over it in silence.
    if (!entry.name.empty() || entry.size != 0) {
      page.entries.push_back(std::move(entry));
    }
  }
  std::ranges::stable_sort(page.entries, {}, &Entry::name);
  return page;
}

}  // namespace

Contents look_inside(const Service& service, const Object& directory, std::string_view verb) {
  const Page page = fetch(service, directory, verb, {{"max-keys", "2"}});
  if (!page.entries.empty() || !page.next.empty()) {
    return Contents::some;
  }
  return page.has_marker || directory.key.empty() ? Contents::empty : Contents::absent;
}

Pages list(const Service& service, const Object& directory) {
  return [&service, directory, query = std::optional<http::Query>(std::in_place)]() mutable {
    Page page;
    while (query && page.entries.empty()) {
      page = fetch(service, directory, "list", *query);
      query = page.next.empty() ? std::nullopt : std::optional(http::Query{{"continuation-token", page.next}});
    }
    return std::move(page.entries);
  };
}

}  // namespace tenon::storage::s3
