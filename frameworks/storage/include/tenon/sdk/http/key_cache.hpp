// Keeping keys, and getting new ones before they expire.
#pragma once

#include <exception>
#include <functional>
#include <mutex>

#include <tenon/base/log.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/http/client.hpp>
#include <tenon/sdk/http/keys.hpp>

namespace tenon::storage::http {

/// One thread fetches for all, while the others go on with keys that still hold. A forked child starts with its
/// parent's keys, and renews them by itself.
class TENON_API KeyCache {
 public:
  KeyCache(std::function<Keys()> fetch, const ServiceClock& clock, const Client& client)
      : fetch_(std::move(fetch)), clock_(&clock), log_(&client.log()), component_(client.component()) {}

  Keys get();
  /// For keys that the service has refused. Returns whether there are others now.
  bool replace(const Keys& refused);

 private:
  struct State {
    std::optional<Keys> keys{};
    Time renewal = Time::max();
    unsigned fetches = 0;
    std::exception_ptr failure{};  ///< Of the last fetch.
  };

  [[nodiscard]] State state() const;
  /// Fetches, unless another thread has done so since `seen`.
  State renew(const State& seen);

  std::function<Keys()> fetch_;
  const ServiceClock* clock_;
  const Log* log_;
  std::string component_;
  mutable sdk::ForkSafeMutex mutex_;
  State state_;
  sdk::PerProcess<std::timed_mutex> fetching_;
};

}  // namespace tenon::storage::http
