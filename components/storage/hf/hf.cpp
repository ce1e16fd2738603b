// Repositories on the Hugging Face Hub, for reading.
#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/http/object_store.hpp>
#include <tenon/sdk/http/resource.hpp>
#include <tenon/sdk/http/tokens.hpp>
#include <tenon/sdk/text.hpp>

#include "location.hpp"

namespace {

using namespace tenon;
using namespace tenon::storage;
using hf::Location;
using http::setting_or_variable;

constexpr Param<std::string> endpoint{
    .name = "endpoint", .level = 2, .help = "The Hub's URL. Empty means HF_ENDPOINT, or huggingface.co."};
constexpr Param<std::string> token{
    .name = "token",
    .level = 1,
    .secret = true,
    .help = "An access token. Empty means HF_TOKEN, or the one that 'hf auth login' has stored."};

bool is_on(const char* variable) {
  const std::string value = sdk::lower(setting_or_variable("", {variable}));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::string token_path() {
  const auto under = [](const char* variable, const char* rest) {
    const std::string directory = setting_or_variable("", {variable});
    return directory.empty() ? "" : directory + rest;
  };
  for (const std::string& path :
       {under("HF_TOKEN_PATH", ""), under("HF_HOME", "/token"), under("XDG_CACHE_HOME", "/huggingface/token")}) {
    if (!path.empty()) {
      return path.starts_with("~/") ? under("HOME", "") + path.substr(1) : path;
    }
  }
  return under("HOME", "/.cache/huggingface/token");
}

/// The URL in `<URL>; rel="next"`, or nothing.
std::string next_in(const std::string& links) {
  const std::size_t end = links.rfind('>', links.find("rel=\"next\""));
  const std::size_t start = links.rfind('<', end) + 1;
  return links.find("rel=\"next\"") == std::string::npos || start == 0 ? "" : links.substr(start, end - start);
}

class Hub final : public http::ObjectStore {
 public:
  using ObjectStore::ObjectStore;

  Rank query() override { return qualified("the Hugging Face Hub, read-only, through " + http::Client::describe()); }

  std::string snapshot(const Uri& uri, Snapshots& known) override {
    const Location location = Location::parse(uri);
    std::string& commit = known[sdk::pack(name(), location.prefix(), location.revision)];
    commit = commit.empty() ? commit_of(location, uri) : commit;
    return fmt::format("hf://{}@{}/{}", location.prefix(), commit, location.path);
  }

 private:
  struct Answer {
    nlohmann::json json;
    std::string next;
  };

  // A file keeps its name in the node's cache through later commits, since its ETag is a hash of its bytes.
  std::unique_ptr<Input> open_object(const Uri& uri) override {
    const Location location = Location::parse(uri);
    return http::open_resource(context(), file(uri), uri.text, sdk::pack(hub(), location.prefix(), location.path));
  }

  Entry stat_object(const Uri& uri) override { return http::stat_resource(context(), file(uri), uri.text); }

  Page list_page(const Uri& directory, const std::string& next) override {
    const Location location = Location::parse(directory);
    const std::string prefix = location.path.empty() ? "" : location.path + "/";
    const std::string first = fmt::format("{}/tree/{}{}", api(location), revision_of(location),
                                          http::encode(location.path.empty() ? "" : "/" + location.path, "/"));
    const Answer answer = ask(next.empty() ? first : next, "list", directory);
    Page page{.next = answer.next, .exists = location.path.empty()};
    try {
      for (const nlohmann::json& item : answer.json) {
        if (const std::string path = item.at("path"); path.starts_with(prefix)) {
          page.entries.push_back({.name = path.substr(prefix.size()),
                                  .kind = item.at("type") == "file" ? Kind::object : Kind::directory,
                                  .size = item.value("size", std::uint64_t{0})});
        }
      }
    } catch (const nlohmann::json::exception&) {
      throw client_.attempts("list", directory.text).error(Code::io, "the Hub's answer is no list of files");
    }
    return page;
  }

  [[nodiscard]] std::string hub() const {
    if (is_on("HF_HUB_OFFLINE")) {
      throw Error(Code::unavailable, "HF_HUB_OFFLINE is set, and opening an hf:// URI always asks the Hub", 0, name());
    }
    const std::string named = setting_or_variable(get(endpoint), {"HF_ENDPOINT"});
    return named.empty() ? "https://huggingface.co" : http::endpoint_in(named, "storage_hf_endpoint or HF_ENDPOINT");
  }

  [[nodiscard]] std::string api(const Location& location) const {
    return fmt::format("{}/api/{}/{}", hub(), location.kind, location.repository);
  }

  static std::string revision_of(const Location& location) {
    return location.revision.empty() ? "main" : http::encode(location.revision);
  }

  [[nodiscard]] http::ExtraHeaders login() const {
    std::string secret = get(token);
    if (std::error_code absent; secret.empty() && !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
      secret = setting_or_variable("", {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
      if (secret.empty() && std::filesystem::is_regular_file(token_path(), absent)) {
        secret = sdk::trim(sdk::read_file(token_path(), 64U << 10U));
      }
    }
    constexpr const char* origin = "storage_hf_token, HF_TOKEN or the Hub's token file";
    return {origin, secret.empty() ? "" : "Authorization: Bearer " + http::bearer(secret, origin).token};
  }

  [[nodiscard]] std::shared_ptr<http::Resource> resource(const std::string& url) const {
    return std::make_shared<http::Resource>(client_, Uri::parse(url), login(), "HF_TOKEN, 'hf auth login'");
  }

  [[nodiscard]] std::shared_ptr<http::Resource> file(const Uri& uri) const {
    const Location location = Location::parse(uri);
    if (location.path.empty()) {
      throw client_.attempts("open", uri.text).error(Code::not_found, "it names no file");
    }
    return resource(fmt::format("{}/{}/resolve/{}/{}", hub(), location.prefix(), revision_of(location),
                                http::encode(location.path, "/")));
  }

  [[nodiscard]] Answer ask(const std::string& url, std::string_view verb, const Uri& uri) const {
    constexpr std::size_t largest = 64U << 20U;
    std::string body;
    std::string links;
    const auto start = [&](const http::Response& response) {
      body.clear();
      links = response.header("link");
      return true;
    };
    const auto take = [&](std::span<const std::byte> bytes) {
      if (body.append(reinterpret_cast<const char*>(bytes.data()), bytes.size()).size() > largest) {
        throw http::Failure{.text = "the Hub's answer is over 64 MiB"};
      }
    };
    client_.attempts(verb, uri.text).run([&] { resource(url)->get({}, {start, take}); });
    // A mirror passes on the Hub's own links, and the token must go nowhere else.
    const std::string next = next_in(links);
    const std::size_t query = next.find('?');
    if (!next.empty() && query == std::string::npos) {
      throw client_.attempts(verb, uri.text).error(Code::io, "the Hub says that there is more, but not how to get it");
    }
    return {nlohmann::json::parse(body, nullptr, false),
            next.empty() ? "" : url.substr(0, url.find('?')) + next.substr(query)};
  }

  [[nodiscard]] std::string commit_of(Location location, const Uri& uri) const {
    if (!location.has_commit()) {
      const std::string revision = location.revision.empty() ? "" : "/revision/" + revision_of(location);
      const nlohmann::json facts = ask(api(location) + revision + "?expand=sha", "open", uri).json;
      location.revision = facts.contains("sha") && facts["sha"].is_string() ? facts["sha"].get<std::string>() : "";
    }
    if (!location.has_commit()) {
      throw client_.attempts("open", uri.text).error(Code::io, "the Hub does not name the revision's commit");
    }
    return location.revision;
  }

  http::Client client_{context(), name()};
};

}  // namespace

TENON_COMPONENT(Hub,
                {.name = "hf",
                 .priority = 50,
                 .summary = "the Hugging Face Hub, read-only",
                 .version = TENON_VERSION,
                 .keys = "hf"},
                endpoint, token);
