// Which storage account, container and blob a URI means.
#pragma once

#include <string>

#include <tenon/storage/uri.hpp>

namespace tenon::storage::azure {

/// Each beats what the environment says, unless it is empty.
struct Choices {
  std::string account;
  std::string endpoint;
};

struct Account {
  std::string name;
  std::string endpoint;  ///< With no final slash.
  std::string key;       ///< In base64. These two are empty unless the environment has them for this account.
  std::string sas;
};

struct Blob {
  Account account;
  std::string container;
  std::string path;  ///< Without a slash at either end.

  /// Throws `Code::invalid_argument` or `Code::bad_parameter`.
  static Blob parse(const Uri& uri, const Choices& choices);

  [[nodiscard]] std::string url() const;
};

}  // namespace tenon::storage::azure
