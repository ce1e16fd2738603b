#include "providers.hpp"

#include <algorithm>
#include <array>
#include <pugixml.hpp>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/http/command.hpp>
#include <tenon/sdk/text.hpp>

#include "ec2.hpp"
#include "profile.hpp"
#include "signature.hpp"

namespace tenon::storage::s3 {
namespace {

constexpr std::size_t max_token_size = 1U << 20U;
constexpr unsigned command_patience = 10;  // It may wait for a login in a browser.

/// `field` gives the text of a name in the answer.
template <class Field>
Keys keys_in(Field field, const std::string& origin) {
  const std::string expiry = field("Expiration");
  Keys keys{.id = field("AccessKeyId"),
            .secret = field("SecretAccessKey"),
            .token = first_of({field("SessionToken"), field("Token")}),
            .expiry = http::parse_time(expiry),
            .origin = origin,
            .kind = Keys::Kind::fetched};
  if (keys.id.empty() || keys.secret.empty() || (!expiry.empty() && !keys.expiry)) {
    throw Error(Code::permission_denied,
                fmt::format("cannot get keys from {}: the answer has {}", origin,
                            keys.id.empty() || keys.secret.empty() ? "no AccessKeyId and SecretAccessKey"
                                                                   : "an Expiration that is no ISO 8601 time"),
                0, "storage/s3");
  }
  return keys;
}

Keys keys_in_json(const std::string& text, const std::string& origin) {
  const auto json = nlohmann::json::parse(text, nullptr, false);
  if (json.is_discarded()) {
    throw Error(Code::permission_denied, fmt::format("cannot get keys from {}: the answer is not JSON alone", origin),
                0, "storage/s3");
  }
  const auto field = [&](const char* name) {
    return json.contains(name) && json[name].is_string() ? json[name].get<std::string>() : "";
  };
  return keys_in(field, origin);
}

http::Url url_in(const std::string& text, std::string_view setting) {
  const auto url = http::Url::parse(text);
  if (!url || !url->user.empty()) {
    refuse(fmt::format("{} must be a URL that starts with https:// or http://, and has no login", setting));
  }
  return *url;
}

bool is_local(const std::string& host) {
  constexpr std::array agents{"localhost", "[::1]", "169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"};
  return std::ranges::count(agents, host) != 0 ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

std::string body_of(const http::Client& client, const http::Request& request) {
  http::Response response = client.send(request);
  if (!response.ok()) {
    throw http::refusal(request, response);
  }
  return std::move(response.body);
}

/// Nothing that the caller of a storage function could take for "there is no such object".
template <class Fetch>
Keys fetching(http::Attempts attempts, Fetch fetch) {
  return attempts.run([&] {
    try {
      return fetch();
    } catch (http::Failure& failure) {
      failure.code = failure.transient ? failure.code : Code::permission_denied;
      throw;
    }
  });
}

/// What the later requests need. Version 1 of the instance service needs no token, and serves where none comes.
http::Headers session_headers(const http::Client& client, http::Request& for_token, bool allows_v1) try {
  for_token.secrets = {body_of(client, for_token)};
  return {{"x-aws-ec2-metadata-token", for_token.secrets.front()}};
} catch (const http::Failure& failure) {
  const bool has_no_tokens = failure.code == Code::timed_out || (failure.status >= 403 && failure.status <= 405);
  return allows_v1 && has_no_tokens ? http::Headers() : throw;
}

}  // namespace

Keys Providers::from_command(std::vector<std::string> words, const std::string& origin) const {
  std::string output;
  try {
    output = http::run_command(std::move(words), client_->timeout() * command_patience);
  } catch (const Error& error) {
    const bool is_own = error.code() == Code::interrupted || error.code() == Code::timed_out;
    throw Error(is_own ? error.code() : Code::permission_denied,
                fmt::format("cannot get keys from {}: {}", origin, error.what()), 0, "storage/s3");
  }
  return keys_in_json(output, origin);
}

Keys Providers::from_sts(const Sts& sts, http::Query form, const Keys& source) const {
  const std::string origin = "the role " + sdk::printable(form["RoleArn"]);
  const http::Url url = url_in(sts.endpoint, "STS's endpoint");
  const std::string text = http::encode(form);
  return fetching(client_->attempts("get keys from", origin), [&] {
    http::Request request{.method = "POST",
                          .url = url.origin() + url.rest,
                          .headers = {{"content-type", "application/x-www-form-urlencoded"}, {"host", url.host}},
                          .body = http::Body::of(text),
                          .role = "STS",
                          .secrets = {form["WebIdentityToken"], source.secret, source.token}};
    const Time time = clock_->now();
    if (!source.id.empty()) {
      sign(request, url.rest, "", source, {.service = "sts", .region = sts.region, .time = time}, text);
    }
    const http::Response response = client_->send(request);
    pugi::xml_document document;
    document.load_buffer(response.body.data(), response.body.size());
    const auto field = [&](std::string_view name) {
      return std::string(document.find_node([&](pugi::xml_node it) { return it.name() == name; }).child_value());
    };
    if (response.ok()) {
      return keys_in(field, origin);
    }
    const std::string code = field("Code");
    http::Failure failure = http::refusal(request, response, code.empty() ? "" : code + ": " + field("Message"));
    failure.transient |= clock_->correct(response, time) || code == "Throttling" || code == "IDPCommunicationError";
    throw failure;
  });
}

Keys Providers::from_container() const {
  const std::string relative = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const std::string full = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (relative.empty() && full.empty()) {
    return {};
  }
  const http::Url url = url_in(relative.empty() ? full : "http://169.254.170.2" + relative, "the container's URI");
  if (url.scheme != "https" && !is_local(url.name())) {
    refuse("AWS_CONTAINER_CREDENTIALS_FULL_URI must use https://, or lead to loopback or to the agent of ECS or EKS");
  }
  const std::string file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  const std::string token = file.empty() ? variable("AWS_CONTAINER_AUTHORIZATION_TOKEN") : read_token(file);
  const http::Request request{.url = url.origin() + url.rest,
                              .headers = token.empty() ? http::Headers() : http::Headers{{"authorization", token}},
                              .role = "the agent",
                              .secrets = {token},
                              .is_direct = is_local(url.name())};
  const std::string origin = "the container's role";
  return fetching(client_->attempts("get keys from", origin),
                  [&] { return keys_in_json(body_of(*client_, request), origin); });
}

Keys Providers::from_instance(Section settings) const {
  const auto setting = [&](const std::string& name) {
    return first_of({variable(("AWS_" + sdk::upper(name)).c_str()), settings[name]});
  };
  const std::string named = setting("ec2_metadata_service_endpoint");
  if (sdk::lower(variable("AWS_EC2_METADATA_DISABLED")) == "true" || (named.empty() && !is_on_ec2())) {
    return {};
  }
  const bool is_ipv6 = sdk::lower(setting("ec2_metadata_service_endpoint_mode")) == "ipv6";
  const std::string usual = is_ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
  const std::string start = url_in(first_of({named, usual}), "the instance service's endpoint").origin() + "/latest/";
  // From a container that is one hop too far, no answer ever comes.
  const sdk::Seconds timeout(
      std::clamp(sdk::to_number<double>(setting("metadata_service_timeout")).value_or(1), 0.1, 60.));
  const std::string origin = "the instance's role";
  return fetching(client_->attempts("get keys from", origin), [&, silences = 0]() mutable -> Keys {
    http::Request request{.method = "PUT",
                          .url = start + "api/token",
                          .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "300"}},
                          .role = "the instance service",
                          .timeout = timeout,
                          .is_direct = true};
    try {
      request.headers = session_headers(*client_, request, sdk::lower(setting("ec2_metadata_v1_disabled")) != "true");
      request.method = "GET";
      request.url = start + "meta-data/iam/security-credentials/";
      request.url += http::encode(sdk::trim(body_of(*client_, request)), "+=,@");
    } catch (const http::Failure& failure) {
      if (failure.transient && (failure.status != 0 || ++silences == 1)) {
        throw;
      }
      return {.origin = failure.text};
    }
    return keys_in_json(body_of(*client_, request), origin);
  });
}

std::string read_token(const std::string& path) try {
  return std::string(sdk::trim(sdk::without_bom(sdk::read_file(at_home(path), max_token_size))));
} catch (const Error& error) {
  refuse(error.what());
}

}  // namespace tenon::storage::s3
