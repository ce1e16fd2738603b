#include "name_nodes.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/http/url.hpp>
#include <tenon/sdk/text.hpp>

#include "escaping.hpp"
#include "hadoop_conf.hpp"

namespace tenon::storage::hdfs {
namespace {

using Addresses = std::vector<std::string>;

struct Address {
  explicit Address(std::string_view text) {
    const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
    host = sdk::lower(text.substr(0, colon));
    port = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  }

  [[nodiscard]] bool is(const Address& other) const {
    return host == other.host && (port.empty() || other.port.empty() || port == other.port);
  }

  std::string host;
  std::string port;
};

/// Without a port, those of Hadoop 3 and then Hadoop 2.
Addresses with_port(const Address& address, bool tls) {
  if (!address.port.empty()) {
    return {address.host + ":" + address.port};
  }
  return {address.host + (tls ? ":9871" : ":9870"), address.host + (tls ? ":50470" : ":50070")};
}

/// Looks things up as Hadoop's clients do. A NameNode's settings end in "", ".SERVICE" or ".SERVICE.NODE".
class Resolver {
 public:
  Resolver(const std::string& directory, std::string_view scheme)
      : conf_(directory),
        tls_(scheme == "swebhdfs" || (scheme == "hdfs" && sdk::lower(conf_.get("dfs.http.policy")) == "https_only")) {}

  [[nodiscard]] bool tls() const { return tls_; }

  [[nodiscard]] std::string default_authority() const {
    const std::string current = conf_.get("fs.defaultFS");
    const std::string name = current.empty() ? conf_.get("fs.default.name") : current;
    return sdk::lower(name).starts_with("hdfs://") ? Uri::parse(name).authority : "";
  }

  [[nodiscard]] Addresses services() const {
    const std::string list = conf_.get("dfs.nameservices");
    const auto names = sdk::split(list);
    return {names.begin(), names.end()};
  }

  [[nodiscard]] Addresses of_service(const std::string& service) const {
    const std::string nodes = conf_.get("dfs.ha.namenodes." + service);
    Addresses found = nodes.empty() ? of_node("." + service, "") : Addresses();
    for (const std::string_view node : sdk::split(nodes)) {
      std::ranges::copy(of_node(fmt::format(".{}.{}", service, node), ""), std::back_inserter(found));
    }
    return found;
  }

  [[nodiscard]] Addresses of_rpc_address(const Address& wanted) const {
    for (const std::string& suffix : conf_.suffixes(rpc_key)) {
      if (wanted.is(Address(conf_.get(rpc_key + suffix)))) {
        return of_node(suffix, wanted.host);
      }
    }
    return wanted.is(Address(default_authority())) ? of_node("", wanted.host) : Addresses();
  }

 private:
  [[nodiscard]] Addresses of_node(const std::string& suffix, const std::string& known_host) const {
    const std::string current = conf_.get((tls_ ? "dfs.namenode.https-address" : "dfs.namenode.http-address") + suffix);
    Address web(current.empty() ? conf_.get((tls_ ? "dfs.https.address" : "dfs.http.address") + suffix) : current);
    if (web.host.empty() || web.host == "0.0.0.0" || web.host == "[::]") {
      web.host = known_host.empty() ? Address(conf_.get(rpc_key + suffix)).host : known_host;
    }
    return web.host.empty() ? Addresses() : with_port(web, tls_);
  }

  static constexpr const char* rpc_key = "dfs.namenode.rpc-address";

  HadoopConf conf_;
  bool tls_;
};

Error unusable(const Uri& uri, std::string_view cause) {
  return {Code::invalid_argument, fmt::format("cannot find the NameNode of {}: {}", sdk::printable(uri.text), cause), 0,
          "storage/hdfs"};
}

Addresses as_origins(const Uri& uri, Addresses addresses, bool tls) {
  for (std::string& address : addresses) {
    const auto url = http::Url::parse((tls ? "https://" : "http://") + address);
    if (!url || url->rest != "/" || address.find('#') != std::string::npos) {
      throw unusable(uri, "its HTTP address " + sdk::quote(address) + " is not HOST:PORT");
    }
    address = url->origin();
  }
  return addresses;
}

}  // namespace

std::string take_gateway_path(Uri& uri) {
  const std::size_t root = (uri.path + '/').find(std::string(api_root) + '/');
  if (uri.scheme == "hdfs" || uri.authority.empty() || root == std::string::npos) {
    return "";
  }
  const std::string gateway = http::plain_path({.text = uri.text, .path = uri.path.substr(0, root)});
  uri.path.erase(0, root + api_root.size());
  return gateway.empty() ? "" : '/' + http::encode(gateway, "/");
}

std::vector<std::string> find_name_nodes(const Uri& uri, const std::string& gateway, std::string conf_dir) {
  if (uri.authority.find('@') != std::string::npos) {
    throw unusable(uri, "a login does not go into the URI; see storage_hdfs_user, storage_hdfs_token and ~/.netrc");
  }
  if (!gateway.empty()) {
    return {as_origins(uri, {uri.authority}, uri.scheme == "swebhdfs").front() + gateway};
  }
  const bool is_rpc = uri.scheme == "hdfs";
  Addresses direct;
  for (const std::string_view address : sdk::split(is_rpc ? "" : std::string_view(uri.authority))) {
    std::ranges::copy(with_port(Address(address), uri.scheme == "swebhdfs"), std::back_inserter(direct));
  }
  if (!direct.empty() && !Address(uri.authority).port.empty()) {
    return as_origins(uri, direct, uri.scheme == "swebhdfs");
  }
  conf_dir = conf_directory(conf_dir);
  const Resolver resolver(conf_dir, uri.scheme);
  const std::string authority = uri.authority.empty() ? resolver.default_authority() : uri.authority;
  Addresses found = resolver.of_service(authority);
  if (found.empty() && !authority.empty()) {
    found = direct.empty() ? resolver.of_rpc_address(Address(authority)) : direct;
  }
  if (found.empty()) {
    if (std::error_code ignored; !std::filesystem::is_directory(conf_dir, ignored)) {
      conf_dir += " (which is no directory)";
    }
    const std::string what = authority.empty() ? "an HDFS as fs.defaultFS" : sdk::quote(authority);
    throw unusable(uri,
                   fmt::format("Hadoop's configuration in {} does not name {}{}\n  Set HADOOP_CONF_DIR, or give the "
                               "NameNode's HTTP address, as in webhdfs://HOST:9870/PATH",
                               sdk::printable(conf_dir), what, sdk::did_you_mean(authority, resolver.services())));
  }
  return as_origins(uri, found, resolver.tls());
}

}  // namespace tenon::storage::hdfs
