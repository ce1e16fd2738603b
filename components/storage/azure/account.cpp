#include "account.hpp"

#include <map>

#include <fmt/core.h>

#include <tenon/sdk/http/tokens.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::azure {
namespace {

using http::setting_or_variable;

/// By lower-case name. Microsoft publishes the emulator's account and key.
std::map<std::string, std::string> connection_string() {
  const std::string text = setting_or_variable("", {"AZURE_STORAGE_CONNECTION_STRING"});
  std::map<std::string, std::string> fields;
  for (const std::string_view field : sdk::split(text, ";")) {
    const std::size_t equals = field.find('=');
    if (equals == std::string_view::npos) {
      throw Error(Code::bad_parameter, "AZURE_STORAGE_CONNECTION_STRING must be NAME=VALUE;NAME=VALUE...", 0,
                  "storage/azure");
    }
    fields[sdk::lower(sdk::trim(field.substr(0, equals)))] = sdk::trim(field.substr(equals + 1));
  }
  if (sdk::lower(fields["usedevelopmentstorage"]) == "true") {
    fields["accountname"] = "devstoreaccount1";
    fields["accountkey"] = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";
    fields.try_emplace("blobendpoint", "http://127.0.0.1:10000/devstoreaccount1");
  }
  return fields;
}

/// The keys and the endpoint in the environment are for its own account, and never go to another.
Account find_account(std::string name, const Choices& choices) {
  auto fields = connection_string();
  const std::string own =
      setting_or_variable(fields["accountname"], {"AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"});
  name = !name.empty() ? name : choices.account.empty() ? own : choices.account;
  Account account{.name = name, .endpoint = choices.endpoint, .key = {}, .sas = {}};
  if (name == own || own.empty()) {
    account.key = setting_or_variable(fields["accountkey"], {"AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"});
    account.sas = setting_or_variable(fields["sharedaccesssignature"], {"AZURE_STORAGE_SAS_TOKEN"});
    account.endpoint = setting_or_variable(choices.endpoint.empty() ? fields["blobendpoint"] : choices.endpoint,
                                           {"AZURE_STORAGE_SERVICE_ENDPOINT", "AZURE_STORAGE_ENDPOINT"});
  }
  const bool is_name = !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == name.npos;
  if (!is_name && (!name.empty() || account.endpoint.empty() || !account.key.empty())) {
    throw Error(Code::bad_parameter,
                name.empty()
                    ? "no storage account is named; set AZURE_STORAGE_ACCOUNT, AZURE_STORAGE_CONNECTION_STRING "
                      "or storage_azure_account"
                    : "the name of a storage account has only lower-case letters and digits",
                0, "storage/azure");
  }
  fields.try_emplace("defaultendpointsprotocol", "https");
  fields.try_emplace("endpointsuffix", "core.windows.net");
  const std::string usual =
      fmt::format("{}://{}.blob.{}", fields["defaultendpointsprotocol"], name, fields["endpointsuffix"]);
  account.endpoint = http::endpoint_in(account.endpoint.empty() ? usual : account.endpoint, "the Azure endpoint");
  return account;
}

}  // namespace

// Of a host in the URI only the account is taken, so that no URI can send a token elsewhere.
Blob Blob::parse(const Uri& uri, const Choices& choices) {
  std::string container = uri.authority;
  std::string path = http::plain_path(uri);
  std::string host;
  if (const std::size_t at = container.find('@'); at != std::string::npos) {
    host = container.substr(at + 1);
    container.resize(at);
  } else if (container.find('.') != std::string::npos) {
    host = std::exchange(container, path.substr(0, path.find('/')));
    path.erase(0, container.size() + 1);
  }
  if (container.empty() || http::encode(container, "$") != container || container.find('.') != std::string::npos) {
    throw Error(Code::invalid_argument,
                fmt::format("{} is not a usable URI: it needs the form az://CONTAINER/NAME, or "
                            "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/NAME",
                            sdk::quote(uri.text)),
                0, "storage/azure");
  }
  return {find_account(host.substr(0, host.find('.')), choices), container, path};
}

std::string Blob::url() const {
  return account.endpoint + "/" + container + (path.empty() ? "" : "/" + http::encode(path, "/"));
}

}  // namespace tenon::storage::azure
