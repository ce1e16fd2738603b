// What went wrong with a request, and trying it again.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <tenon/base/context.hpp>
#include <tenon/base/error.hpp>
#include <tenon/sdk/http/message.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::storage::http {

/// One attempt's. `Attempts::run` turns it into an `Error`, so it never leaves a component.
struct TENON_API Failure {
  Code code = Code::io;
  std::string text{};  ///< Names the hop and the cause.
  int status = 0;      ///< 0 if no answer came.
  bool transient = false;
  bool retry_longer = false;  ///< It may take minutes, as a fail-over does, and so gets more retries.
  bool may_have_acted = false;
  std::chrono::seconds retry_after{};
};

/// The time in a `Date` or `Last-Modified` header.
TENON_API std::optional<std::chrono::sys_seconds> parse_date(const std::string& text);

/// "the DataNode at 10.0.0.7:9864"
TENON_API std::string hop(const Request& request);

/// Judges an unwelcome answer by its status. `cause` is the service's own account, if it gave one.
TENON_API Failure refusal(const Request& request, const Response& response, std::string cause = {});

/// An answer that makes no sense. `complaint` follows the hop's name.
TENON_API Failure nonsense(const Request& request, std::string_view complaint);

struct TENON_API RetryPolicy {
  RetryPolicy(const Context& context, std::string owner);

  std::string component;
  unsigned retries;
  std::chrono::duration<double> delay;
  std::chrono::duration<double> timeout;  ///< The most that a failing service may ask to be waited for.
  std::chrono::duration<double> rate_limit_wait;
  const Log* log;
  Counter* counter;
};

/// The tries at one operation.
class TENON_API Attempts {
 public:
  /// Messages start "cannot `verb` `uri`".
  Attempts(const RetryPolicy& policy, std::string_view verb, std::string_view uri);

  /// Calls `attempt` until it returns, or throws a failure that will not pass or is one too many.
  template <class Attempt>
  auto run(Attempt attempt) {
    const sdk::LongWait wait(*policy_->log, "to", action_);
    while (true) {
      try {
        return attempt();
      } catch (const Failure& failure) {
        back_off(failure);
      }
    }
  }

  /// For clearing up after an error, which should not delay its report for long.
  Attempts& briefly() {
    retries_ = std::min(retries_, 1U);
    is_brief_ = true;
    return *this;
  }
  /// A transfer that advances gets all its retries again.
  void note_progress() { backoff_.reset(); }
  /// Whether the service may have carried out an attempt that failed.
  [[nodiscard]] bool in_doubt() const { return in_doubt_; }
  void note_doubt(const Failure& failure) { in_doubt_ |= failure.may_have_acted; }

  [[nodiscard]] Error error(Code code, std::string_view cause, int status = 0) const;
  /// For an operation that ended in `cause` while in doubt, and whose effect could not be found.
  [[nodiscard]] Error unknown_outcome(const Error& cause) const;

 private:
  void back_off(const Failure& failure);

  const RetryPolicy* policy_;
  std::string action_;
  unsigned retries_;
  sdk::Backoff backoff_;
  bool is_brief_ = false;
  bool in_doubt_ = false;
};

}  // namespace tenon::storage::http
