// A storage component that reads swift://CONTAINER/NAME from OpenStack Swift, through the SDK's HTTP client.
//
//   c++ -std=c++20 -shared -fPIC swift_storage.cpp -o tenon_storage_swift.so $(pkg-config --cflags --libs tenon-http)
#include <tenon/sdk/http/download.hpp>
#include <tenon/sdk/http/url.hpp>

namespace {

using namespace tenon::storage;

constexpr tenon::Param<std::string> endpoint{.name = "endpoint", .help = "The account's storage URL."};
constexpr tenon::Param<std::string> token{
    .name = "token", .secret = true, .help = "A Keystone token. Public containers need none."};

class Swift final : public Component {
 public:
  using Component::Component;

  std::unique_ptr<Input> open(const Uri& uri) override {
    const http::Request request = request_for(uri);
    const http::Response head = client_.attempts("open", uri.text).run([&] { return send(request, "HEAD", {}, {}); });
    return std::make_unique<http::RangedInput>(
        client_, uri.text, http::Version::of(head),
        [this, request](http::Headers range, http::Receiver receiver) {
          send(request, "GET", std::move(range), std::move(receiver));
        },
        request.url);
  }

 private:
  [[nodiscard]] http::Request request_for(const Uri& uri) const {
    http::Request request{.url = get(endpoint) + "/" + http::encode(uri.authority + "/" + http::plain_path(uri), "/"),
                          .role = "Swift"};
    if (const std::string secret = get(token); !secret.empty()) {
      request.headers["x-auth-token"] = secret;
      request.secrets = {secret};
    }
    return request;
  }

  http::Response send(http::Request request, const char* method, http::Headers more, http::Receiver receiver) const {
    request.method = method;
    request.headers.merge(more);
    request.receiver = std::move(receiver);
    http::Response response = client_.send(request);
    if (!response.ok()) {
      throw http::refusal(request, response);
    }
    return response;
  }

  http::Client client_{context(), name()};
};

}  // namespace

TENON_COMPONENT(Swift, {.name = "swift", .priority = 50, .summary = "OpenStack Swift, read-only", .keys = "swift"},
                endpoint, token);
