// A URL as an object.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/http/download.hpp>
#include <tenon/sdk/http/resource.hpp>
#include <tenon/sdk/storage.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/trace/account.hpp>

namespace tenon::storage::http {
namespace {

/// All of an object whose server cannot send ranges.
class SpooledInput final : public Input {
 public:
  SpooledInput(io::File spool, Attempts attempts, const RangedInput::Get& get) : spool_(std::move(spool)) {
    std::vector<std::byte> held;
    const auto flush = [&] {
      spool_.write(size_, held);
      size_ += held.size();
      trace::Fetched().add(held.size());
      held.clear();
    };
    const auto restart = [&](const Response& /*response*/) {
      size_ = 0;
      held.clear();
      return true;
    };
    const auto take = [&](std::span<const std::byte> bytes) {
      held.insert(held.end(), bytes.begin(), bytes.end());
      if (held.size() >= 1U << 20U) {
        flush();
      }
    };
    attempts.run([&] { get({}, {restart, take}); });
    flush();
  }

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> into) const override { spool_.read(offset, into); }
  [[nodiscard]] const io::File* file() const override { return &spool_; }

 private:
  io::File spool_;
  std::uint64_t size_ = 0;
};

/// nginx's ETag is only the size and the time in seconds. That misses a change in the same second, or one to a file
/// whose time is fixed, as in Nix's store.
bool hides_changes(const Response& response) {
  const Version version = Version::of(response);
  const auto modified = parse_date(version.modified).value_or(std::chrono::sys_seconds());
  const auto now = parse_date(response.header("date")).value_or(modified);
  return version.etag == fmt::format("\"{:x}-{:x}\"", modified.time_since_epoch().count(), version.size.value_or(0)) &&
         (now - modified <= std::chrono::seconds(2) || modified.time_since_epoch() < std::chrono::years(11));
}

/// Each job has another signature for the same object.
std::string without_signature(const std::string& url) {
  constexpr std::array signatures{"x-amz-signature", "x-goog-signature", "signature", "sig"};
  constexpr std::array terms{
      "expires", "awsaccesskeyid", "googleaccessid", "key-pair-id", "policy", "se", "st", "sp", "skt", "ske"};
  const std::size_t query = std::min(url.find('?'), url.size());
  std::string bare = url.substr(0, query);
  bool is_signed = false;
  for (const std::string_view field : sdk::split(std::string_view(url).substr(query), "?&")) {
    const std::string name = sdk::lower(field.substr(0, field.find('=')));
    if (std::ranges::count(signatures, name) != 0) {
      is_signed = true;
    } else if (!name.starts_with("x-amz-") && !name.starts_with("x-goog-") && std::ranges::count(terms, name) == 0) {
      bare += fmt::format("&{}", field);
    }
  }
  return is_signed ? "signed " + bare : url;
}

struct Probe {
  Version version{};
  bool has_ranges = true;
  bool hides_changes = false;
};

Probe probe(Resource& resource, const std::string& uri) {
  Probe found;
  const auto wants = [&](const Response& response) {
    found = {Version::of(response), response.status == 206, hides_changes(response)};
    return response.header("content-length") == "1";  // Taking that byte keeps the connection.
  };
  resource.client().attempts("open", uri).run([&] {
    try {
      resource.get({{"range", "bytes=0-0"}}, {wants, [](auto /*byte*/) {}});
    } catch (const Failure& failure) {
      // An empty object has no first byte, but some servers say the same of every range.
      found = failure.status == 416 ? Probe{.has_ranges = false} : throw failure;
    }
  });
  return found;
}

}  // namespace

std::unique_ptr<Input> open_resource(const Context& context, const std::shared_ptr<Resource>& resource,
                                     const std::string& uri, const std::string& address) {
  const Client& client = resource->client();
  const RangedInput::Get get = std::bind_front(&Resource::get, resource);
  if (const Probe found = probe(*resource, uri); found.has_ranges && found.version.size) {
    auto input = std::make_unique<RangedInput>(client, uri, found.version, get,
                                               address.empty() ? without_signature(resource->url()) : address);
    if (found.hides_changes) {
      input->distrust_version();
    }
    return input;
  }
  trace::note(client.log(), "no ranges", std::nullopt,
              sdk::printable(uri) +
                  " is fetched whole each time that it is opened, since its server sends no ranges. Copy it once "
                  "with 'tenon cp'.");
  return std::make_unique<SpooledInput>(sdk::make_spool(context), client.attempts("read", uri), get);
}

Entry stat_resource(const Context& context, const std::shared_ptr<Resource>& resource, const std::string& uri) {
  Version version = probe(*resource, uri).version;
  version.size = version.size ? version.size : open_resource(context, resource, uri)->size();
  return version.entry();
}

}  // namespace tenon::storage::http
