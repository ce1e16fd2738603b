// Google Cloud Storage, for reading, through its JSON API.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/http/download.hpp>
#include <tenon/sdk/http/object_store.hpp>
#include <tenon/sdk/text.hpp>

#include "login.hpp"

namespace {

using namespace tenon;
using namespace tenon::storage;
using Json = nlohmann::json;

constexpr Param<std::string> endpoint{
    .name = "endpoint", .level = 2, .help = "The service's URL. Empty means STORAGE_EMULATOR_HOST, or Google's."};
constexpr Param<std::string> token{.name = "token",
                                   .level = 2,
                                   .secret = true,
                                   .help = "An OAuth access token. Empty means the application default credentials."};
constexpr Param<bool> anonymous{.name = "anonymous", .level = 1, .help = "Send no login, even if there is one."};
constexpr Param<std::string> billing_project{
    .name = "billing_project", .level = 2, .help = "The project that pays, for a bucket with Requester Pays."};

std::string cause_in(const http::Response& response) {
  const Json answer = Json::parse(response.body, nullptr, false);
  const Json::json_pointer message("/error/message");
  if (answer.is_object() && answer.contains(message) && answer[message].is_string()) {
    return answer[message];
  }
  return answer.is_discarded() && !response.body.starts_with('<') ? response.body : "";
}

/// Large numbers come as text.
std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

Entry entry_of(const Json& object) {
  const auto time = http::parse_time(object.value("updated", "")).value_or(http::Time());
  return {.size = Json::parse(text_of(object.at("size"))).get<std::uint64_t>(),
          .modified = time.time_since_epoch(),
          .version = text_of(object.at("generation"))};
}

class Gcs final : public http::ObjectStore {
 public:
  using ObjectStore::ObjectStore;

  Rank query() override { return qualified("Google Cloud Storage, read-only, through " + http::Client::describe()); }

 private:
  std::unique_ptr<Input> open_object(const Uri& uri) override {
    const Entry entry = ask(uri, "open", object_path(uri), {}, [&](const Json& object) {
      if (object.value("contentEncoding", "") == "gzip") {
        throw client_.attempts("open", uri.text)
            .error(Code::unsupported, "it is stored with Content-Encoding: gzip, so the service sends no ranges of it");
      }
      return entry_of(object);
    });
    // The generation stands in for the ETag, which differs between Google's APIs and changes with the metadata.
    const auto get = [this, uri, generation = entry.version](const http::Headers& range,
                                                             const http::Receiver& receiver) {
      const auto wants = [&](http::Response response) {
        const std::string sent = response.header("x-goog-generation");
        response.headers["etag"] = sent.empty() ? generation : sent;
        return receiver.wants(response);
      };
      send("/download" + object_path(uri), {{"alt", "media"}, {"generation", generation}}, range,
           {wants, receiver.take});
    };
    return std::make_unique<http::RangedInput>(client_, uri.text, http::Version{entry.size, entry.version}, get,
                                               service() + object_path(uri));
  }

  Entry stat_object(const Uri& uri) override { return ask(uri, "look up", object_path(uri), {}, entry_of); }

  Page list_page(const Uri& directory, const std::string& next) override {
    const std::string path = http::plain_path(directory);
    const std::string prefix = path.empty() ? "" : path + "/";
    http::Query query{{"delimiter", "/"}, {"prefix", prefix}, {"pageToken", next}};
    std::erase_if(query, [](const auto& item) { return item.second.empty(); });
    return ask(directory, "list", bucket_path(directory), query, [&](const Json& answer) {
      Page page{.next = answer.value("nextPageToken", ""), .exists = path.empty()};
      const auto name_of = [&](const std::string& key) { return key.substr(std::min(prefix.size(), key.size())); };
      for (const Json& inner : answer.value("prefixes", Json::array())) {
        const std::string name = name_of(inner);
        page.entries.push_back({.name = name.substr(0, name.rfind('/')), .kind = Kind::directory});
      }
      for (const Json& object : answer.value("items", Json::array())) {
        Entry entry = entry_of(object);
        entry.name = name_of(object.at("name"));
        page.exists = true;
        if (!entry.name.empty() || entry.size != 0) {  // An empty one only marks the directory.
          page.entries.push_back(std::move(entry));
        }
      }
      return page;
    });
  }

  [[nodiscard]] std::string service() const {
    const std::string named = http::setting_or_variable(get(endpoint), {"STORAGE_EMULATOR_HOST"});
    if (named.empty()) {
      return "https://storage.googleapis.com";
    }
    const bool is_bare_host = get(endpoint).empty() && named.find("://") == std::string::npos;
    return http::endpoint_in(is_bare_host ? "http://" + named : named, "storage_gcs_endpoint or STORAGE_EMULATOR_HOST");
  }

  [[nodiscard]] std::string bucket_path(const Uri& uri) const {
    if (uri.authority.empty() || uri.authority.front() == '.' || http::encode(uri.authority) != uri.authority) {
      throw client_.attempts("use", uri.text).error(Code::invalid_argument, "it needs the form gs://BUCKET/NAME");
    }
    return fmt::format("/storage/v1/b/{}/o", uri.authority);
  }

  [[nodiscard]] std::string object_path(const Uri& uri) const {
    return bucket_path(uri) + "/" + http::encode(http::plain_path(uri));
  }

  http::Response send(const std::string& path, http::Query query, const http::Headers& headers = {},
                      const http::Receiver& receiver = {}) const {
    if (const std::string project = get(billing_project); !project.empty()) {
      query["userProject"] = project;
    }
    const auto make = [&](const http::Keys& keys) {
      http::Request request{.url = service() + path + (query.empty() ? "" : "?" + http::encode(query)),
                            .headers = headers,
                            .receiver = receiver,
                            .role = "Cloud Storage"};
      if (!keys.id.empty()) {
        request.headers["authorization"] = "Bearer " + keys.token;
      }
      return request;
    };
    return http::send_with_keys(client_, keys_, make, cause_in);
  }

  template <class Read>
  std::invoke_result_t<Read, Json> ask(const Uri& uri, std::string_view verb, const std::string& path,
                                       const http::Query& query, Read read) const {
    http::Attempts attempts = client_.attempts(verb, uri.text);
    const http::Response response = attempts.run([&] { return send(path, query); });
    try {
      return read(Json::parse(response.body));
    } catch (const Json::exception&) {
      throw attempts.error(Code::io, "the answer is not that of Cloud Storage's JSON API");
    }
  }

  http::Client client_{context(), name()};
  http::ServiceClock clock_;
  mutable http::KeyCache keys_{[this] {
                                 return get(anonymous) ? http::Keys{.origin = "storage_gcs_anonymous is set"}
                                                       : gcs::find_token(client_, get(token));
                               },
                               clock_, client_};
};

}  // namespace

TENON_COMPONENT(Gcs,
                {.name = "gcs",
                 .priority = 50,
                 .summary = "Google Cloud Storage, read-only",
                 .version = TENON_VERSION,
                 .keys = "gs,gcs"},
                endpoint, token, anonymous, billing_project);
