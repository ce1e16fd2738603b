// Getting one URL again and again: its login, its cookies, and where its redirects lead.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include <tenon/sdk/http/client.hpp>
#include <tenon/sdk/http/extra_headers.hpp>
#include <tenon/storage/component.hpp>

namespace tenon::storage::http {

/// Any thread may use it, also in a forked child.
class TENON_API Resource {
 public:
  /// Throws `Code::invalid_argument` for what is no URL. `logins` says where else one could have been given.
  Resource(const Client& client, const Uri& uri, const ExtraHeaders& extra, std::string logins);

  [[nodiscard]] const Client& client() const { return *client_; }
  [[nodiscard]] const std::string& url() const { return first_.url; }

  /// One attempt: it throws a `Failure` unless the object comes. It goes straight to where the redirects led
  /// before, for as long as that works.
  void get(const Headers& headers, const Receiver& receiver);

 private:
  /// Where the object last came from.
  struct Target {
    Request request;  ///< Without headers or receiver.
    unsigned number = 0;
  };

  [[nodiscard]] std::optional<Target> target() const;
  void forget(const Target& stale);
  [[nodiscard]] Credentials login_at(const Url& url) const;
  /// Calls `arrived` with the last request before the receiver sees its answer.
  void follow(Request request, const Headers& headers, const Receiver& receiver,
              const std::function<void(const Request&)>& arrived);

  const Client* client_;
  Url url_;
  Request first_;
  std::string logins_;
  mutable sdk::ForkSafeMutex mutex_;
  std::optional<Target> target_;
  unsigned targets_ = 0;
  std::atomic<bool> leads_elsewhere_ = false;
  sdk::PerProcess<std::timed_mutex> resolving_;
};

/// For `Component::open` and `stat`. `uri` is for messages. What its server cannot send in ranges is fetched whole.
/// An empty `address` means its URL.
TENON_API std::unique_ptr<Input> open_resource(const Context& context, const std::shared_ptr<Resource>& resource,
                                               const std::string& uri, const std::string& address = {});
TENON_API Entry stat_resource(const Context& context, const std::shared_ptr<Resource>& resource,
                              const std::string& uri);

}  // namespace tenon::storage::http
