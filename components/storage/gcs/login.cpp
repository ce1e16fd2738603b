#include "login.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/base64.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::gcs {
namespace {

using http::setting_or_variable;
using Json = nlohmann::json;

constexpr const char* scope = "https://www.googleapis.com/auth/devstorage.read_only";

[[noreturn]] void refuse(const std::string& path, std::string_view cause) {
  throw Error(Code::bad_parameter, fmt::format("cannot log in with {}: {}", sdk::printable(path), cause), 0,
              "storage/gcs");
}

std::string to_base64url(std::string_view bytes) {
  std::string text = sdk::to_base64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

/// RS256. It is empty unless `pem` is a private key with no passphrase.
std::string signature_of(std::string_view text, const std::string& pem) {
  const sdk::ForkDelay inside_openssl;
  const std::unique_ptr<BIO, int (*)(BIO*)> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, [](char*, int, int, void*) { return 0; }, nullptr), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> signer(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(4096, '\0');
  std::size_t size = signature.size();
  const bool is_signed = key && signer &&
                         EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
                         EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                        reinterpret_cast<const unsigned char*>(text.data()), text.size()) == 1;
  ERR_clear_error();
  return signature.substr(0, is_signed ? size : 0);
}

http::Query assertion_of(const Json& account, const std::string& audience, const std::string& path) {
  const std::time_t now = std::time(nullptr);
  const Json header{{"alg", "RS256"}, {"typ", "JWT"}, {"kid", account.value("private_key_id", "")}};
  const Json claims{
      {"iss", account.at("client_email")}, {"scope", scope}, {"aud", audience}, {"iat", now}, {"exp", now + 3600}};
  const std::string text = to_base64url(header.dump()) + '.' + to_base64url(claims.dump());
  const std::string signature = signature_of(text, account.at("private_key"));
  if (signature.empty()) {
    refuse(path, "its private_key is not an RSA key in PEM form");
  }
  return {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
          {"assertion", text + '.' + to_base64url(signature)}};
}

http::Keys from_file(const http::Client& client, const std::string& path) {
  std::string text;
  try {
    text = sdk::read_file(path, 1U << 20U);
  } catch (const Error& error) {
    refuse(path, error.what());
  }
  try {
    const Json account = Json::parse(text);
    const std::string type = account.at("type");
    if (type != "service_account" && type != "authorized_user") {  // Federation and impersonation.
      return http::token_from_command(client, {"gcloud", "auth", "application-default", "print-access-token"});
    }
    const std::string url = account.value("token_uri", "https://oauth2.googleapis.com/token");
    const http::Query form = type == "service_account" ? assertion_of(account, url, path)
                                                       : http::Query{{"grant_type", "refresh_token"},
                                                                     {"client_id", account.at("client_id")},
                                                                     {"client_secret", account.at("client_secret")},
                                                                     {"refresh_token", account.at("refresh_token")}};
    return http::fetch_token(client, http::token_request(url, form), sdk::printable(path));
  } catch (const Json::exception&) {  // Its message might quote the key.
    refuse(path, "it is not the JSON of a service account's key or of 'gcloud auth application-default login'");
  }
}

/// Found without asking the network. It is empty outside Google's cloud.
std::string metadata_host() {
  std::string product;
  std::getline(std::ifstream("/sys/class/dmi/id/product_name"), product);
  const bool is_at_google =
      product.starts_with("Google") || !setting_or_variable("", {"K_SERVICE", "CLOUD_RUN_JOB"}).empty();
  const std::string named = setting_or_variable("", {"GCE_METADATA_HOST", "GCE_METADATA_ROOT"});
  if (sdk::lower(setting_or_variable("", {"NO_GCE_CHECK"})) == "true") {
    return "";
  }
  return named.empty() && is_at_google ? "metadata.google.internal" : named;
}

http::Keys from_metadata(const http::Client& client, const std::string& host) try {
  return http::fetch_token(client,
                           {.url = "http://" + host + "/computeMetadata/v1/instance/service-accounts/default/token",
                            .headers = {{"metadata-flavor", "Google"}},
                            .role = "the metadata server",
                            .is_direct = true},
                           "the instance's service account");
} catch (const Error& error) {
  if (error.native_code() != 404) {
    throw;
  }
  return {.origin = "the instance has no service account"};
}

}  // namespace

http::Keys find_token(const http::Client& client, const std::string& setting) {
  if (const std::string token =
          setting_or_variable(setting, {"GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"});
      !token.empty()) {
    return http::bearer(token, setting.empty() ? "the access token in the environment" : "storage_gcs_token");
  }
  if (const std::string named = setting_or_variable("", {"GOOGLE_APPLICATION_CREDENTIALS"}); !named.empty()) {
    return from_file(client, named);
  }
  const std::string own = setting_or_variable("", {"CLOUDSDK_CONFIG"});
  const std::string usual = (own.empty() ? setting_or_variable("", {"HOME"}) + "/.config/gcloud" : own) +
                            "/application_default_credentials.json";
  if (std::error_code absent; std::filesystem::exists(usual, absent)) {
    return from_file(client, usual);
  }
  const std::string host = metadata_host();
  return host.empty() ? http::Keys{.origin =
                                       "set GOOGLE_APPLICATION_CREDENTIALS, or run 'gcloud auth "
                                       "application-default login'"}
                      : from_metadata(client, host);
}

}  // namespace tenon::storage::gcs
