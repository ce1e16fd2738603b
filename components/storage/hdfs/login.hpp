// Proving to a NameNode who is asking.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>

#include <tenon/sdk/http/client.hpp>
#include <tenon/sdk/http/url.hpp>

namespace tenon::storage::hdfs {

/// The user's token serves if there is one. Otherwise the user's name does, until a gateway asks for the password in
/// ~/.netrc, or a NameNode for Kerberos. One login with SPNEGO gets a token for all later requests, a forked child's
/// too.
class Login {
 public:
  struct Settings {
    std::string user;
    std::string token;
    std::string token_file;  ///< Read for each request, so that another program can renew it.
  };

  Login(const http::Client& client, Settings settings) : client_(&client), settings_(std::move(settings)) {}

  /// Completes `request`, whose URL has a query, and sends it to `name_node`. Throws a `http::Failure` if no answer
  /// comes, or no ticket serves.
  http::Response send(const std::string& name_node, http::Request& request);
  /// Whether `refusal` is of a token that the next request would replace.
  [[nodiscard]] bool can_replace_token(const http::Response& refusal) const;

 private:
  [[nodiscard]] std::string users_token() const;
  [[nodiscard]] std::string own_token() const;
  /// One that is not `stale`. Empty if the service gives none.
  std::string fetch_token(const std::string& name_node, const std::string& stale);
  [[nodiscard]] http::Response send_with_password(http::Request& request) const;
  [[nodiscard]] http::Response negotiate(http::Request& request) const;

  const http::Client* client_;
  Settings settings_;
  std::atomic<bool> needs_password_ = false;
  std::atomic<bool> needs_kerberos_ = false;
  std::atomic<bool> gets_tokens_ = true;
  mutable sdk::ForkSafeMutex mutex_;
  std::string token_;
  sdk::PerProcess<std::timed_mutex> fetching_;
};

}  // namespace tenon::storage::hdfs
