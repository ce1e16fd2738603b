// Addressing, signing and sending S3's requests, and understanding its errors.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <pugixml.hpp>
#include <string>

#include <tenon/sdk/http/client.hpp>
#include <tenon/sdk/http/extra_headers.hpp>
#include <tenon/sdk/http/key_cache.hpp>
#include <tenon/sdk/http/url.hpp>

namespace tenon::storage::s3 {

struct Object {
  std::string uri{};  ///< For messages.
  std::string bucket{};
  std::string key{};  ///< Empty for the bucket itself.

  /// The key has no final slash. Throws `Code::invalid_argument`.
  static Object parse(const Uri& uri);
  [[nodiscard]] Object with_key(std::string other) const { return {uri, bucket, std::move(other)}; }
};

struct Call {
  std::string method = "GET";
  http::Query query{};
  http::Headers headers{};
  http::Body body{};
  http::Receiver receiver{};
  /// The root of the XML that must come back. The service may have sent its 200 before it failed.
  const char* result = nullptr;
  bool slow = false;  ///< It has the service copy or join data.
};

struct Answer : http::Response {
  pugi::xml_document document{};

  [[nodiscard]] pugi::xml_node result() const { return document.document_element(); }
};

/// The key that `text` stands for in that listing.
std::string key_in(const Answer& listing, std::string text);

inline bool is_forbidden(const Error& error) { return error.native_code() == 403; }

/// Who runs the service, where that changes what it takes.
enum class Vendor { other, amazon, google, cloudflare };

class Service {
 public:
  /// Each beats what the AWS variables and files say, unless it is empty.
  struct Choices {
    std::string endpoint;
    std::string region;
    std::string profile;
    std::string addressing;
    std::string headers;
    bool anonymous;
  };

  Service(const Context& context, const std::string& component, Choices choices);

  [[nodiscard]] const http::Client& client() const { return client_; }
  [[nodiscard]] http::Attempts attempts(std::string_view verb, const Object& object) const {
    return client_.attempts(verb, object.uri);
  }

  /// One attempt: it throws a `http::Failure` unless the call succeeds. A bucket's other region, the service's time
  /// and renewed keys are tried at once.
  Answer send(const Object& object, const Call& call) const;
  /// The object's headers, or nothing if it is not there.
  [[nodiscard]] std::optional<http::Response> head(const Object& object, std::string_view verb) const;

  [[nodiscard]] std::string endpoint(const std::string& bucket) const { return route_to(bucket).endpoint; }
  /// It is known once the bucket has answered anything.
  [[nodiscard]] Vendor vendor(const std::string& bucket) const { return route_to(bucket).vendor; }
  /// True once for each bucket and kind of upload, unless the vendor is known to obey `If-None-Match`.
  [[nodiscard]] bool should_test_condition(const std::string& bucket, bool in_parts) const;

  /// How a bucket is reached.
  struct Route {
    std::string region{};
    std::string endpoint{};
    std::string addressing{};
    http::ExtraHeaders headers;
    Vendor vendor = Vendor::other;
    bool wants_checksum = false;
    std::array<bool, 2> has_tested_condition{};
  };

 private:
  struct Routes {
    std::mutex mutex;
    std::map<std::string, Route> by_bucket;
  };

  [[nodiscard]] Route route_to(const std::string& bucket) const;
  /// Whether `answer` tells of a better route than `used`.
  bool learn(const std::string& bucket, const Route& used, const Answer& answer) const;
  /// Whether a listing shows that there is no such key.
  [[nodiscard]] bool is_unlisted(const Object& object) const;

  Choices choices_;
  http::Client client_;
  mutable http::ServiceClock clock_;
  mutable http::KeyCache keys_;
  mutable sdk::PerProcess<Routes> routes_;
};

}  // namespace tenon::storage::s3
