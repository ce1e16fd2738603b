#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/http/command.hpp>
#include <tenon/sdk/http/tokens.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::http {
namespace {

constexpr std::chrono::seconds assumed_life(300);

Time now() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

/// Some services give numbers as text.
std::string field(const nlohmann::json& json, const char* name) {
  return !json.contains(name) ? "" : json[name].is_string() ? json[name].get<std::string>() : json[name].dump();
}

Keys expiring(Keys keys, Time expiry) {
  keys.expiry = expiry;
  keys.kind = Keys::Kind::fetched;
  return keys;
}

}  // namespace

std::string setting_or_variable(std::string_view setting, std::initializer_list<const char*> variables) {
  setting = sdk::trim(setting);
  for (const char* const variable : variables) {
    setting = setting.empty() ? sdk::trim(sdk::environment(variable)) : setting;
  }
  return std::string(setting);
}

std::string endpoint_in(std::string text, std::string_view setting) {
  text.erase(text.find_last_not_of('/') + 1);
  const auto url = text.find("://") == std::string::npos ? std::nullopt : Url::parse(text);
  if (!url || !url->user.empty() || text.find_first_of("?#") != std::string::npos) {
    throw Error(Code::bad_parameter,
                fmt::format("{} must be a URL that starts with https:// or http://, with no login or query", setting));
  }
  return text;
}

Keys bearer(std::string_view token, std::string origin) {
  token = sdk::trim(sdk::without_bom(token));
  if (token.empty() || std::ranges::any_of(token, [](char c) { return c <= ' ' || c > '~'; })) {
    throw Error(Code::bad_parameter, fmt::format("{} must give one token, and nothing else", origin));
  }
  return {.id = "bearer", .token = std::string(token), .origin = std::move(origin)};
}

Request token_request(std::string url, const Query& form) {
  Request request{.method = "POST",
                  .url = std::move(url),
                  .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                  .body = Body::of(encode(form)),
                  .role = "the login service"};
  for (const auto& [name, value] : form) {
    if (name.ends_with("secret") || name.ends_with("token") || name.ends_with("assertion")) {
      request.secrets.push_back(value);
    }
  }
  return request;
}

Keys fetch_token(const Client& client, const Request& request, const std::string& origin) {
  return client.attempts("get a token from", origin).run([&] {
    const Response response = client.send(request);
    const auto answer = nlohmann::json::parse(response.body, nullptr, false);
    if (!response.ok()) {
      const std::string cause = field(answer, "error_description");
      Failure failure = refusal(request, response, cause.empty() ? field(answer, "error") : cause);
      failure.code = failure.transient ? failure.code : Code::permission_denied;  // It must not pass for "no object".
      throw Failure(failure);
    }
    if (field(answer, "access_token").empty()) {
      throw nonsense(request, "sent no access_token");
    }
    const auto life = sdk::to_number<unsigned>(field(answer, "expires_in"));
    return expiring(bearer(field(answer, "access_token"), origin),
                    now() + (life ? std::chrono::seconds(*life) : assumed_life));
  });
}

Keys token_from_command(const Client& client, std::vector<std::string> words) {
  const std::string origin = "the " + words.front() + " command";
  try {
    return expiring(bearer(run_command(std::move(words), client.timeout()), origin), now() + assumed_life);
  } catch (const Error& error) {
    throw Error(error.code() == Code::interrupted ? error.code() : Code::permission_denied,
                fmt::format("cannot get a token from {}: {}", origin, error.what()), 0, client.component());
  }
}

Response send_with_keys(const Client& client, KeyCache& keys, const std::function<Request(const Keys&)>& make,
                        const std::function<std::string(const Response&)>& cause_in) {
  for (bool is_first = true;; is_first = false) {
    const Keys used = keys.get();
    Request request = make(used);
    request.secrets.insert(request.secrets.end(), {used.secret, used.token});
    Response response = client.send(request);
    if (response.ok()) {
      return response;
    }
    if (response.status != 401 || !is_first || !keys.replace(used)) {
      Failure failure = refusal(request, response, cause_in(response));
      if (failure.code == Code::permission_denied) {
        failure.text += (used.id.empty() ? " (it had no login: " : " (the login is from ") + used.origin + ")";
      }
      throw Failure(failure);
    }
  }
}

}  // namespace tenon::storage::http
