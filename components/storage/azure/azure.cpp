// Azure Blob Storage and Data Lake Storage, for reading.
#include <map>
#include <pugixml.hpp>

#include <tenon/sdk/http/download.hpp>
#include <tenon/sdk/http/object_store.hpp>
#include <tenon/sdk/text.hpp>

#include "login.hpp"

namespace {

using namespace tenon;
using namespace tenon::storage;
using azure::Blob;

constexpr Param<std::string> account{
    .name = "account",
    .level = 1,
    .help = "The storage account. Empty means that of AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT."};
constexpr Param<std::string> endpoint{
    .name = "endpoint",
    .level = 2,
    .help = "The account's URL. Empty means the connection string's, AZURE_STORAGE_SERVICE_ENDPOINT, or Azure's."};
constexpr Param<bool> anonymous{.name = "anonymous", .level = 1, .help = "Send no login, even if there is one."};

/// An answer to HEAD has only the code.
std::string cause_in(const http::Response& response) {
  pugi::xml_document answer;
  answer.load_buffer(response.body.data(), response.body.size());
  const std::string code = response.header("x-ms-error-code");
  const std::string message = answer.child("Error").child_value("Message");
  return code + (code.empty() || message.empty() ? "" : ": ") + message;
}

Entry entry_of(pugi::xml_node item, std::size_t prefix) {
  const pugi::xml_node key = item.child("Name");
  const pugi::xml_node facts = item.child("Properties");
  std::string name = key.attribute("Encoded").as_bool() ? http::decode(key.child_value()) : key.child_value();
  name.erase(0, prefix);
  if (item.name() == std::string_view("BlobPrefix") ||
      facts.child_value("ResourceType") == std::string_view("directory")) {
    return {.name = name.substr(0, name.rfind('/')), .kind = Kind::directory};
  }
  const std::string etag = facts.child_value("Etag");  // Only a header has it in quotes.
  Entry entry = http::Version{facts.child("Content-Length").text().as_ullong(),
                              etag.starts_with('"') ? etag : '"' + etag + '"', facts.child_value("Last-Modified")}
                    .entry();
  entry.name = std::move(name);
  return entry;
}

class Azure final : public http::ObjectStore {
 public:
  using ObjectStore::ObjectStore;

  Rank query() override { return qualified("Azure Blob Storage, read-only, through " + http::Client::describe()); }

 private:
  std::unique_ptr<Input> open_object(const Uri& uri) override {
    const Blob blob = parse(uri);
    const auto get = [this, blob](http::Headers range, http::Receiver receiver) {
      send(blob, {.headers = std::move(range), .receiver = std::move(receiver)});
    };
    return std::make_unique<http::RangedInput>(client_, uri.text, version_of(uri, "open"), get, blob.url());
  }

  Entry stat_object(const Uri& uri) override { return version_of(uri, "look up").entry(); }

  Page list_page(const Uri& directory, const std::string& next) override {
    Blob container = parse(directory);
    const std::string prefix = container.path.empty() ? "" : std::exchange(container.path, "") + "/";
    http::Query query{
        {"restype", "container"}, {"comp", "list"}, {"delimiter", "/"}, {"prefix", prefix}, {"marker", next}};
    std::erase_if(query, [](const auto& item) { return item.second.empty(); });
    http::Attempts attempts = client_.attempts("list", directory.text);
    const http::Response response = attempts.run([&] { return send(container, {}, query); });
    pugi::xml_document answer;
    if (!answer.load_buffer(response.body.data(), response.body.size(),
                            pugi::parse_default | pugi::parse_ws_pcdata_single) ||
        !answer.child("EnumerationResults")) {
      throw attempts.error(Code::io, "the answer is no list of blobs");
    }
    Page page{.next = std::string(sdk::trim(answer.document_element().child_value("NextMarker"))),
              .exists = prefix.empty()};
    for (const pugi::xml_node item : answer.document_element().child("Blobs").children()) {
      if (item.type() == pugi::node_element) {
        page.exists = true;
        if (Entry entry = entry_of(item, prefix.size()); !entry.name.empty() || entry.size != 0) {
          page.entries.push_back(std::move(entry));
        }
      }
    }
    return page;
  }

  [[nodiscard]] Blob parse(const Uri& uri) const { return Blob::parse(uri, {get(account), get(endpoint)}); }

  [[nodiscard]] http::Version version_of(const Uri& uri, std::string_view verb) const {
    const Blob blob = parse(uri);
    http::Attempts attempts = client_.attempts(verb, uri.text);
    const http::Response head =
        blob.path.empty() ? http::Response() : attempts.run([&] { return send(blob, {.method = "HEAD"}); });
    if (blob.path.empty() || head.header("x-ms-meta-hdi_isfolder") == "true") {
      throw attempts.error(Code::not_found, "it is no blob");
    }
    const http::Version version = http::Version::of(head);
    return version.size ? version : throw attempts.error(Code::io, "the service gave no size");
  }

  http::Response send(const Blob& blob, const http::Request& bare, const http::Query& query = {}) const {
    const auto make = [&](const http::Keys& keys) {
      http::Request request = bare;
      request.url = blob.url();
      request.role = "Azure";
      azure::authorize(request, query, blob.account, keys);
      return request;
    };
    return http::send_with_keys(client_, keys_for(blob.account), make, cause_in);
  }

  [[nodiscard]] http::KeyCache& keys_for(const azure::Account& owner) const {
    if (const std::scoped_lock lock(mutex_); keys_.contains(owner.name)) {
      return *keys_.at(owner.name);
    }
    const auto find = [this, owner] {
      return get(anonymous) ? http::Keys{.origin = "storage_azure_anonymous is set"} : azure::find_keys(client_, owner);
    };
    const auto fresh = std::make_shared<http::KeyCache>(find, clock_, client_);
    const std::scoped_lock lock(mutex_);
    return *keys_.try_emplace(owner.name, fresh).first->second;
  }

  http::Client client_{context(), name()};
  http::ServiceClock clock_;
  mutable sdk::ForkSafeMutex mutex_;
  mutable std::map<std::string, std::shared_ptr<http::KeyCache>> keys_;  // By account.
};

}  // namespace

TENON_COMPONENT(Azure,
                {.name = "azure",
                 .priority = 50,
                 .summary = "Azure Blob Storage, read-only",
                 .version = TENON_VERSION,
                 .keys = "az,abfs,abfss"},
                account, endpoint, anonymous);
