// Objects on any web server, for reading. Only GET is used, since a signed URL allows no other method.
#include <tenon/sdk/http/resource.hpp>

namespace {

using namespace tenon;
using namespace tenon::storage;

constexpr Param<std::string> extra_headers{
    .name = "headers",
    .level = 1,
    .secret = true,
    .help = "Lines of 'Name: value', or 'HOST Name: value' for one host alone. None follows a redirect elsewhere."};

class Http final : public storage::Component {
 public:
  using Component::Component;

  Rank query() override { return qualified("web servers, read-only, through " + http::Client::describe()); }

  std::unique_ptr<Input> open(const Uri& uri) override {
    return http::open_resource(context(), resource(uri), uri.text);
  }
  Entry stat(const Uri& uri) override { return http::stat_resource(context(), resource(uri), uri.text); }

 private:
  [[nodiscard]] std::shared_ptr<http::Resource> resource(const Uri& uri) const {
    const http::ExtraHeaders extra("storage_http_headers", get(extra_headers));
    return std::make_shared<http::Resource>(client_, uri, extra, "the URL, storage_http_headers");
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
