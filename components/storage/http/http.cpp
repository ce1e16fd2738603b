// Objects on any web server, for reading. Only GET is used, since a signed URL allows no other method.
#include <tenon/sdk/http/download.hpp>
#include <tenon/sdk/storage.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/trace/account.hpp>

#include "resource.hpp"

namespace {

using namespace tenon;
using namespace tenon::storage;

constexpr Param<std::string> extra_headers{
    .name = "headers",
    .level = 1,
    .secret = true,
    .help = "Lines of 'Name: value', or 'HOST Name: value' for one host alone. None follows a redirect elsewhere."};

/// All of an object whose server cannot send ranges.
class SpooledInput final : public Input {
 public:
  SpooledInput(io::File spool, http::Attempts attempts, const http::RangedInput::Get& get) : spool_(std::move(spool)) {
    std::vector<std::byte> held;
    const auto flush = [&] {
      spool_.write(size_, held);
      size_ += held.size();
      trace::Fetched().add(held.size());
      held.clear();
    };
    const auto restart = [&](const http::Response& /*response*/) {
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

class Http final : public storage::Component {
 public:
  using Component::Component;

  Rank query() override { return qualified("web servers, read-only, through " + http::Client::describe()); }

  std::unique_ptr<Input> open(const Uri& uri) override {
    const http::RangedInput::Get fetch = getter(uri);
    const Probe found = probe(uri, fetch);
    if (found.has_ranges && found.version.size) {
      return std::make_unique<http::RangedInput>(client_, uri.text, found.version, fetch);
    }
    trace::note(log(), "no ranges", std::nullopt,
                sdk::printable(uri.text) +
                    " is fetched whole each time that it is opened, since its server sends no ranges. Copy it once "
                    "with 'tenon cp'.");
    return std::make_unique<SpooledInput>(sdk::make_spool(context()), client_.attempts("read", uri.text), fetch);
  }

  Entry stat(const Uri& uri) override {
    http::Version version = probe(uri, getter(uri)).version;
    version.size = version.size ? version.size : open(uri)->size();
    return version.entry();
  }

 private:
  struct Probe {
    http::Version version{};
    bool has_ranges = true;
  };

  [[nodiscard]] http::RangedInput::Get getter(const Uri& uri) const {
    const http::ExtraHeaders extra("storage_http_headers", get(extra_headers));
    return std::bind_front(&web::Resource::get, std::make_shared<web::Resource>(client_, uri, extra));
  }

  [[nodiscard]] Probe probe(const Uri& uri, const http::RangedInput::Get& fetch) const {
    Probe found;
    const auto wants = [&](const http::Response& response) {
      found = {http::Version::of(response), response.status == 206};
      return response.header("content-length") == "1";  // Taking that byte keeps the connection.
    };
    client_.attempts("open", uri.text).run([&] {
      try {
        fetch({{"range", "bytes=0-0"}}, {wants, [](auto /*byte*/) {}});
      } catch (const http::Failure& failure) {
        // An empty object has no first byte, but some servers say the same of every range.
        found = failure.status == 416 ? Probe{.has_ranges = false} : throw failure;
      }
    });
    return found;
  }

  http::Client client_{context(), name()};
};

}  // namespace

TENON_COMPONENT(Http,
                {.name = "http",
                 .priority = 50,
                 .summary = "web servers, read-only",
                 .version = TENON_VERSION,
                 .keys = "http,https"},
                extra_headers);
