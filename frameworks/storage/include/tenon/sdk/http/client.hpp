// Sending requests through libcurl, over connections that are kept.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

#include <tenon/base/context.hpp>
#include <tenon/sdk/http/attempts.hpp>
#include <tenon/sdk/http/message.hpp>
#include <tenon/sdk/idle_pool.hpp>

namespace tenon::storage::http {

/// Any thread may use it. A forked child makes connections of its own.
class TENON_API Client {
 public:
  /// `ca_file` serves unless `storage_base_ca_file` is set.
  Client(const Context& context, const std::string& component, const std::string& ca_file = {});

  /// One exchange, whatever its status. It follows no redirect, and throws a `Failure` if no whole answer comes.
  [[nodiscard]] Response send(const Request& request) const;

  [[nodiscard]] Attempts attempts(std::string_view verb, std::string_view uri) const { return {policy_, verb, uri}; }

  [[nodiscard]] sdk::Seconds timeout() const { return timeout_; }
  [[nodiscard]] const std::string& component() const { return policy_.component; }
  [[nodiscard]] const Log& log() const { return *policy_.log; }

  /// Warns that clearing up after a writer failed, unless there was nothing to clear.
  void note_leftover(const std::exception& cause) const;

  /// For an open object to hold. When the last one ends, the client closes all but a few of its idle connections.
  class TENON_API Use {
   public:
    explicit Use(const Client& client) : client_(&client) { ++client.users_; }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    const Client* client_;
  };

  /// "libcurl with OpenSSL": what a component gives as its reason.
  static std::string describe();
  static bool has_spnego();

 private:
  /// One transfer at a time, and the connections that are kept for the next.
  struct Handle {
    std::unique_ptr<void, void (*)(void*)> multi;
    std::unique_ptr<void, void (*)(void*)> curl;
  };

  RetryPolicy policy_;
  std::chrono::duration<double> timeout_;
  std::string ca_file_;
  Counter* requests_;
  mutable std::atomic<std::size_t> users_ = 0;
  mutable sdk::IdlePool<Handle> handles_;
};

/// `request` as it goes to where `redirect` points. Its cookies follow, and its credentials stay behind unless the
/// origin is the same. Throws a `Failure` for a step down from TLS, or out of HTTP.
TENON_API Request redirected(Request request, const Response& redirect);

}  // namespace tenon::storage::http
