#include "service.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "call_headers.hpp"
#include "chain.hpp"
#include "profile.hpp"
#include "signature.hpp"

namespace tenon::storage::s3 {
namespace {

constexpr std::string_view host_letters = "abcdefghijklmnopqrstuvwxyz0123456789-";
constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
constexpr std::size_t longest_key = 1024;
constexpr unsigned slow_patience = 30;

bool is_made_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

http::Url endpoint_of(const Service::Route& route) {
  const std::string usual = usual_endpoint("s3", route.region);
  const auto url = http::Url::parse(route.endpoint.empty() ? usual : route.endpoint);
  if (!url || !url->user.empty() || url->rest.find('?') != std::string::npos) {
    throw http::Failure{.code = Code::bad_parameter,
                        .text =
                            "the endpoint (AWS_ENDPOINT_URL, storage_s3_endpoint or the profile's endpoint_url) "
                            "must have the form https://HOST[:PORT] or http://HOST[:PORT], with no login: keys go in "
                            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"};
  }
  return *url;
}

http::Request request_for(const Object& object, const Call& call, const Service::Route& route, const Keys& keys,
                          Time time) {
  http::Url url = endpoint_of(route);
  http::Headers extra = route.headers.for_url(url);
  // A dot in a bucket's name would not match the service's certificate.
  const bool in_host = route.addressing == "virtual" || (route.addressing != "path" && route.endpoint.empty() &&
                                                         is_made_of(object.bucket, host_letters));
  std::string path = url.rest.ends_with('/') ? url.rest : url.rest + "/";
  if (in_host) {
    url.host = object.bucket + "." + url.host;
    extra.merge(route.headers.for_url(url));
  } else {
    path += object.bucket + (object.key.empty() ? "" : "/");
  }
  path += http::encode(object.key, "/");
  const std::string query = http::encode(call.query);
  http::Request request{.method = call.method,
                        .url = url.origin() + path + (query.empty() ? "" : "?") + query,
                        .headers = headers_for(object, call, extra),
                        .body = call.body,
                        .receiver = call.receiver,
                        .patience = call.slow ? slow_patience : 1,
                        .role = "S3",
                        .secrets = route.headers.secrets()};
  request.secrets.insert(request.secrets.end(), {keys.secret, keys.token});
  request.headers["host"] = url.host;
  if (route.wants_checksum && call.method == "PUT") {
    request.headers["content-md5"] = content_md5(call.body);
  }
  if (!keys.id.empty()) {
    sign(request, path, query, keys, {.region = route.region, .time = time});
  }
  return request;
}

bool has_expired(std::string_view code) { return code == "ExpiredToken" || code == "TokenRefreshRequired"; }

/// Whether looking for keys again may help. Running a program or asking a service needs a better reason than a file.
bool doubts(const Answer& answer, const Keys& keys) {
  const std::string_view code = answer.document.child("Error").child_value("Code");
  return (answer.status == 400 || answer.status == 403) &&
         (keys.kind != Keys::Kind::fetched || has_expired(code) || code == "InvalidToken" || code == "InvalidTokenId" ||
          code == "InvalidAccessKeyId");
}

/// Google answers in the dialect that it was asked in.
void add_amazons_names(http::Headers& headers) {
  constexpr std::string_view googles = "x-goog-";
  for (auto it = headers.lower_bound(googles); it != headers.end() && it->first.starts_with(googles); ++it) {
    headers.emplace("x-amz-" + it->first.substr(googles.size()), it->second);
  }
}

Vendor vendor_of(const Service::Route& route, const Answer& answer) {
  const std::string server = sdk::lower(answer.header("server"));
  if (answer.headers.contains("x-guploader-uploadid") || server == "uploadserver") {
    return Vendor::google;
  }
  if (endpoint_of(route).name().ends_with(".r2.cloudflarestorage.com") || server == "cloudflare") {
    return Vendor::cloudflare;
  }
  return route.endpoint.empty() || server == "amazons3" ? Vendor::amazon : route.vendor;
}

http::Failure failure_in(const http::Request& request, const Answer& answer, const Keys& keys) {
  const pugi::xml_node error = answer.document.child("Error");
  const std::string_view code = error.child_value("Code");
  if (answer.ok() && !error) {
    http::Failure cut_short = http::nonsense(request, "answered with what is not S3's XML, or not all of it");
    cut_short.transient = true;
    return cut_short;
  }
  http::Failure failure =
      http::refusal(request, answer, error ? fmt::format("{}: {}", code, error.child_value("Message")) : "");
  const auto is_one_of = [&](std::initializer_list<std::string_view> codes) {
    return std::ranges::count(codes, code) != 0;
  };
  if (is_one_of({"InternalError", "ServiceUnavailable"})) {
    failure.transient = failure.may_have_acted = true;
  } else if (is_one_of({"SlowDown", "RequestTimeout", "OperationAborted", "ConditionalRequestConflict"})) {
    failure.transient = true;
    failure.may_have_acted = false;
  } else if (has_expired(code) || code == "InvalidToken") {
    failure.code = Code::permission_denied;
    failure.transient = has_expired(code) && keys.kind != Keys::Kind::fixed;
  } else if (is_one_of({"EntityTooLarge", "QuotaExceeded", "XMinioAdminBucketQuotaExceeded"})) {
    failure.code = Code::no_space;
  } else if (answer.status == 412 || code == "PreconditionFailed") {
    const bool wants_free_name =
        request.headers.contains("if-none-match") || request.headers.contains("x-goog-if-generation-match");
    failure.code = wants_free_name ? Code::already_exists : Code::changed;
  }
  if (failure.code == Code::permission_denied) {
    failure.text += fmt::format(keys.id.empty() ? fmt::runtime(" (the request was anonymous, since {})")
                                                : fmt::runtime(" (with the keys from {})"),
                                keys.origin);
  }
  return failure;
}

/// Mistakes in the files are reported by the first request, since the component itself is sound.
std::string ca_file_of(const Service::Choices& choices) try {
  return Profiles(choices.profile).ca_file();
} catch (const Error&) {
  return {};
}

}  // namespace

std::string key_in(const Answer& listing, std::string text) {
  if (listing.result().child_value("EncodingType") != std::string_view("url")) {
    return text;
  }
  std::ranges::replace(text, '+', ' ');
  return http::decode(text);
}

Object Object::parse(const Uri& uri) {
  const auto refuse = [&](std::string_view cause) {
    return Error(Code::invalid_argument, fmt::format("{} is not a usable name: {}", sdk::quote(uri.text), cause), 0,
                 "storage/s3");
  };
  if (!is_made_of(uri.authority, name_letters) || uri.authority.starts_with('.')) {
    throw refuse(
        "it needs the form s3://BUCKET/KEY; the endpoint and the keys are set in AWS_ENDPOINT_URL and the like");
  }
  if (uri.authority.ends_with("--x-s3") || uri.authority.ends_with("--xa-s3")) {
    throw Error(Code::unsupported,
                sdk::quote(uri.text) +
                    " is in a directory bucket of S3 Express, whose hosts and sessions Tenon does not support",
                0, "storage/s3");
  }
  const Object object{.uri = uri.text, .bucket = uri.authority, .key = http::plain_path(uri)};
  return object.key.size() <= longest_key ? object : throw refuse("S3's keys have at most 1024 bytes");
}

Service::Service(const Context& context, const std::string& component, Choices choices)
    : choices_(std::move(choices)),
      client_(context, component, ca_file_of(choices_)),
      keys_(
          [this] {
            return choices_.anonymous ? Keys{.origin = "storage_s3_anonymous is set"}
                                      : find_keys(Providers(client_, clock_), choices_.profile, choices_.region);
          },
          clock_, client_) {}

Service::Route Service::route_to(const std::string& bucket) const {
  Routes& routes = routes_.get();
  const std::scoped_lock lock(routes.mutex);
  if (!routes.by_bucket.contains(bucket)) {
    const Profiles profiles(choices_.profile);
    const std::string style = sdk::lower(profiles.settings(profiles.chosen())["s3.addressing_style"]);
    routes.by_bucket.emplace(bucket, Route{.region = first_of({choices_.region, profiles.region(), "us-east-1"}),
                                           .endpoint = profiles.endpoint("s3", choices_.endpoint),
                                           .addressing = first_of({choices_.addressing, style}),
                                           .headers = {"storage_s3_headers", choices_.headers}});
  }
  return routes.by_bucket.at(bucket);
}

bool Service::should_test_condition(const std::string& bucket, bool in_parts) const {
  const Vendor known = vendor(bucket);
  Routes& routes = routes_.get();
  const std::scoped_lock lock(routes.mutex);
  return known != Vendor::amazon && known != Vendor::google &&
         !std::exchange(routes.by_bucket.at(bucket).has_tested_condition.at(in_parts ? 1 : 0), true);
}

bool Service::learn(const std::string& bucket, const Route& used, const Answer& answer) const {
  Routes& routes = routes_.get();
  const std::scoped_lock lock(routes.mutex);
  Route& route = routes.by_bucket.at(bucket);
  if (route.vendor == Vendor::other) {
    route.vendor = vendor_of(route, answer);
  }
  if (answer.ok()) {
    return false;
  }
  const pugi::xml_node error = answer.document.child("Error");
  // Only its name is taken, never a Location, so the keys go nowhere that the user did not configure.
  if (const std::string region = first_of({answer.header("x-amz-bucket-region"), error.child_value("Region")});
      is_made_of(region, host_letters) && region != used.region) {
    route.region = region;
    return true;
  }
  // Under Object Lock, AWS takes no data without a checksum.
  route.wants_checksum |= std::string_view(error.child_value("Message")).find("Content-MD5") != std::string::npos;
  return route.wants_checksum && !used.wants_checksum;
}

Answer Service::send(const Object& object, const Call& call) const {
  constexpr int most_corrections = 4;
  for (int corrections = 0;; ++corrections) {
    const Route route = route_to(object.bucket);
    const Keys keys = keys_.get();
    const Time time = clock_.now();
    const http::Request request = request_for(object, call, route, keys, time);
    Answer answer{client_.send(request)};
    add_amazons_names(answer.headers);
    const bool parsed = answer.document.load_buffer(answer.body.data(), answer.body.size(),
                                                    pugi::parse_default | pugi::parse_ws_pcdata_single);
    const bool has_other_route = learn(object.bucket, route, answer);
    if (answer.ok() && (call.result == nullptr || (parsed && answer.document.child(call.result)))) {
      return answer;
    }
    if (corrections == most_corrections ||
        !(has_other_route || clock_.correct(answer, time) || (doubts(answer, keys) && keys_.replace(keys)))) {
      throw failure_in(request, answer, keys);
    }
  }
}

bool Service::is_unlisted(const Object& object) const try {
  const http::Query query{{"list-type", "2"}, {"prefix", object.key}, {"max-keys", "1"}, {"encoding-type", "url"}};
  const Answer answer = send(object.with_key(""), {.query = query, .result = "ListBucketResult"});
  const pugi::xml_node first = answer.result().child("Contents");
  // It sorts before all other keys that start with it.
  return first ? key_in(answer, first.child_value("Key")) != object.key
               : !answer.result().child("IsTruncated").text().as_bool();
} catch (const http::Failure& failure) {
  if (failure.transient) {
    throw;
  }
  return false;
}

std::optional<http::Response> Service::head(const Object& object, std::string_view verb) const {
  return attempts(verb, object).run([&]() -> std::optional<http::Response> {
    try {
      return send(object, {.method = "HEAD"});
    } catch (const http::Failure& failure) {
      if (failure.status == 404) {
        return std::nullopt;
      }
      if (failure.transient || failure.status == 0) {
        throw;
      }
    }
    // The answer to a HEAD has no body, and so no cause.
    http::Response headers;
    const auto wants = [&](const http::Response& response) {
      headers = response;
      return false;
    };
    try {
      send(object, {.receiver = {.wants = wants}});
    } catch (const http::Failure& failure) {
      // Keys that may list only some prefixes get a 403 for what is not there.
      if (failure.status == 404 || (failure.status == 403 && is_unlisted(object))) {
        return std::nullopt;
      }
      throw;
    }
    return headers;
  });
}

}  // namespace tenon::storage::s3
