#include "login.hpp"

#include <array>
#include <filesystem>
#include <fstream>

#include <fmt/chrono.h>

#include <tenon/sdk/base64.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/sha256.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::azure {
namespace {

const char* const resource = "https://storage.azure.com/";

std::string variable(const char* name) { return http::setting_or_variable("", {name}); }

/// A service principal's secret, or the workload identity of a pod.
http::Keys from_application(const http::Client& client) {
  http::Query form{{"grant_type", "client_credentials"},
                   {"client_id", variable("AZURE_CLIENT_ID")},
                   {"scope", fmt::format("{}.default", resource)}};
  if (const std::string secret = variable("AZURE_CLIENT_SECRET"); !secret.empty()) {
    form["client_secret"] = secret;
  } else {
    try {
      form["client_assertion"] = sdk::trim(sdk::read_file(variable("AZURE_FEDERATED_TOKEN_FILE"), 1U << 20U));
    } catch (const Error& error) {
      throw Error(Code::bad_parameter, fmt::format("AZURE_FEDERATED_TOKEN_FILE: {}", error.what()), 0, "storage/azure");
    }
    form["client_assertion_type"] = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
  }
  const std::string named = variable("AZURE_AUTHORITY_HOST");
  const std::string host = named.empty() ? "login.microsoftonline.com" : named;
  const std::string url = fmt::format(
      "{}/{}/oauth2/v2.0/token",
      http::endpoint_in(host.find("://") == std::string::npos ? "https://" + host : host, "AZURE_AUTHORITY_HOST"),
      http::encode(variable("AZURE_TENANT_ID")));
  return http::fetch_token(client, http::token_request(url, form), "the application in AZURE_CLIENT_ID");
}

/// Found without asking the network. It is empty outside Azure.
std::optional<http::Request> identity_request() {
  http::Query query{{"api-version", "2018-02-01"}, {"resource", resource}};
  if (const std::string id = variable("AZURE_CLIENT_ID"); !id.empty()) {
    query["client_id"] = id;
  }
  http::Request request{.headers = {{"metadata", "true"}}, .role = "the identity service", .is_direct = true};
  if (const std::string own = variable("IDENTITY_ENDPOINT"); !own.empty() && !variable("IDENTITY_HEADER").empty()) {
    query["api-version"] = "2019-08-01";
    request.url = own + "?" + http::encode(query);
    request.secrets = {request.headers["x-identity-header"] = variable("IDENTITY_HEADER")};
    return request;
  }
  std::string tag;
  std::getline(std::ifstream("/sys/class/dmi/id/chassis_asset_tag"), tag);
  const std::string named = variable("AZURE_POD_IDENTITY_AUTHORITY_HOST");
  if (named.empty() && tag != "7783-7084-3265-9085-8269-3286-77") {
    return std::nullopt;
  }
  request.url =
      http::endpoint_in(named.empty() ? "http://169.254.169.254" : named, "AZURE_POD_IDENTITY_AUTHORITY_HOST") +
      "/metadata/identity/oauth2/token?" + http::encode(query);
  return request;
}

bool has_used_the_cli() {
  const std::string own = variable("AZURE_CONFIG_DIR");
  std::error_code absent;
  return std::filesystem::exists((own.empty() ? variable("HOME") + "/.azure" : own) + "/azureProfile.json", absent);
}

/// Not through gmtime, whose lock a forked child can inherit held.
std::string http_date() {
  using namespace std::chrono;
  constexpr std::array day_names{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  constexpr std::array month_names{"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const auto now = floor<seconds>(system_clock::now());
  const sys_days today = floor<days>(now);
  const year_month_day date(today);
  return fmt::format("{}, {:02} {} {} {:%T} GMT", day_names.at(weekday(today).c_encoding()), unsigned{date.day()},
                     month_names.at(unsigned{date.month()} - 1), int{date.year()}, now - today);
}

/// Of the headers that a signature covers, a read has only the range.
std::string text_to_sign(const http::Request& request, const http::Query& query, const std::string& account) {
  const auto range = request.headers.find("range");
  std::string text = request.method + std::string(11, '\n') + (range == request.headers.end() ? "" : range->second);
  for (const auto& [name, value] : request.headers) {
    text += name.starts_with("x-ms-") ? fmt::format("\n{}:{}", name, value) : "";
  }
  text += "\n/" + account + http::Url::parse(request.url).value_or(http::Url()).rest;
  for (const auto& [name, value] : query) {
    text += fmt::format("\n{}:{}", name, value);
  }
  return text;
}

}  // namespace

http::Keys find_keys(const http::Client& client, const Account& account) {
  if (!account.key.empty()) {
    if (!sdk::from_base64(account.key)) {
      throw Error(Code::bad_parameter, "the storage account's key is not in base64", 0, "storage/azure");
    }
    return {.id = "key", .secret = account.key, .origin = "the account's key in the environment"};
  }
  if (!account.sas.empty()) {
    http::Keys keys =
        http::bearer(account.sas.substr(account.sas.starts_with('?') ? 1 : 0), "the SAS in the environment");
    keys.id = "sas";
    return keys;
  }
  if (!variable("AZURE_TENANT_ID").empty() && !variable("AZURE_CLIENT_ID").empty() &&
      !(variable("AZURE_CLIENT_SECRET") + variable("AZURE_FEDERATED_TOKEN_FILE")).empty()) {
    return from_application(client);
  }
  if (const auto request = identity_request()) {
    try {
      return http::fetch_token(client, *request, "the managed identity");
    } catch (const Error& error) {
      if (error.native_code() != 400) {  // The machine has none.
        throw;
      }
    }
  }
  if (has_used_the_cli()) {
    return http::token_from_command(
        client, {"az", "account", "get-access-token", "--resource", resource, "--query", "accessToken", "-o", "tsv"});
  }
  return {.origin =
              "set AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN or AZURE_STORAGE_CONNECTION_STRING, or run 'az login'"};
}

void authorize(http::Request& request, const http::Query& query, const Account& account, const http::Keys& keys) {
  request.headers["x-ms-version"] = "2021-08-06";
  request.headers["x-ms-date"] = http_date();
  std::string rest = http::encode(query);
  if (keys.id == "key") {
    const std::string key = sdk::from_base64(keys.secret).value_or("");
    request.headers["authorization"] =
        fmt::format("SharedKey {}:{}", account.name,
                    sdk::to_base64(sdk::hmac_sha256(key, text_to_sign(request, query, account.name))));
  } else if (keys.id == "sas") {
    rest += (rest.empty() ? "" : "&") + keys.token;
  } else if (!keys.id.empty()) {
    request.headers["authorization"] = "Bearer " + keys.token;
  }
  request.url += rest.empty() ? "" : "?" + rest;
}

}  // namespace tenon::storage::azure
