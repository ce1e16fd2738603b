// A URL as an object.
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

struct Probe {
  Version version{};
  bool has_ranges = true;
};

Probe probe(Resource& resource, const std::string& uri) {
  Probe found;
  const auto wants = [&](const Response& response) {
    found = {Version::of(response), response.status == 206};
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
    return std::make_unique<RangedInput>(client, uri, found.version, get, address.empty() ? resource->url() : address);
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
