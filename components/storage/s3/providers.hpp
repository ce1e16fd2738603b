// The programs and services that give temporary keys.
#pragma once

#include <tenon/sdk/http/client.hpp>
#include <tenon/sdk/http/keys.hpp>
#include <tenon/sdk/http/url.hpp>

#include "shared_files.hpp"

namespace tenon::storage::s3 {

using http::Keys;

/// Each throws an `Error` that names the cause and shows no secret.
class Providers {
 public:
  Providers(const http::Client& client, http::ServiceClock& clock) : client_(&client), clock_(&clock) {}

  /// From a program that prints what a `credential_process` must.
  [[nodiscard]] Keys from_command(std::vector<std::string> words, const std::string& origin) const;

  struct Sts {
    std::string endpoint;
    std::string region;
  };
  /// `form` has the action and its parameters. It is signed with `source`, unless that is empty.
  [[nodiscard]] Keys from_sts(const Sts& sts, http::Query form, const Keys& source) const;

  /// Empty keys outside such a container.
  [[nodiscard]] Keys from_container() const;
  /// Empty keys off EC2, and where the instance has no role. Their origin may then say why.
  [[nodiscard]] Keys from_instance(Section settings) const;

 private:
  const http::Client* client_;
  http::ServiceClock* clock_;
};

/// It is read for each use, since Kubernetes replaces it.
std::string read_token(const std::string& path);

}  // namespace tenon::storage::s3
