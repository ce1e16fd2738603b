// Access keys or a bearer token, and the clock that they expire by.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>

#include <tenon/base/api.hpp>
#include <tenon/sdk/http/message.hpp>

namespace tenon::storage::http {

using Time = std::chrono::sys_seconds;

struct Keys {
  std::string id{};  ///< Empty: requests go unsigned.
  std::string secret{};
  std::string token{};
  std::optional<Time> expiry{};
  std::string origin{};  ///< For messages: where they are from, or where there were none.
  enum class Kind {
    fixed,
    in_file,  ///< Another program may replace them.
    fetched,
  } kind = Kind::fixed;

  bool operator==(const Keys&) const = default;
};

/// "2026-01-31T12:00:00Z", also with a fraction or an offset.
TENON_API std::optional<Time> parse_time(const std::string& iso);

/// The service's time, as far as it is known.
class TENON_API ServiceClock {
 public:
  [[nodiscard]] Time now() const { return local() + offset_.load(); }
  /// Takes the time of a refusal, and returns true, if a request that was signed at `used` was too far from it.
  bool correct(const Response& refusal, Time used);

 private:
  static Time local() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

  std::atomic<std::chrono::seconds> offset_{};
};

}  // namespace tenon::storage::http
