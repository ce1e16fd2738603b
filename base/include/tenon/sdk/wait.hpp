// Waiting in a way that Ctrl-C and `Request::cancel` can end.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <mutex>

#include <tenon/base/log.hpp>

namespace tenon::sdk {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Seconds = std::chrono::duration<double>;

inline constexpr Deadline never = Deadline::max();

/// Calls `wait_for` until it returns true, and returns false if it has not done so by the deadline. Each call may block
/// for the time that it is given, a tenth of a second at most. Between calls, an interruption throws
/// `Code::interrupted`, so `wait_for` must not return with a lock held unless it has succeeded.
TENON_API bool wait_until(Deadline deadline, const std::function<bool(std::chrono::milliseconds)>& wait_for);

TENON_API void sleep_unless_interrupted(Seconds time);
/// For `poll`'s `events`. Returns false at the deadline.
TENON_API bool wait_for_descriptor(int fd, short events, Deadline deadline);
/// For a mutex that another thread may hold while it waits for a peer.
[[nodiscard]] TENON_API std::unique_lock<std::timed_mutex> lock_unless_interrupted(std::timed_mutex& mutex);

/// For long work that does not wait. Throws `Code::interrupted` if this thread has been interrupted.
TENON_API void interruption_point();

template <class Future>
bool wait_unless_interrupted(const Future& future, Deadline deadline = never) {
  interruption_point();
  return wait_until(deadline, [&](auto time) { return future.wait_for(time) == std::future_status::ready; });
}

/// The pauses between tries. Each is twice the last, up to a limit, less a random part that keeps ranks out of step.
class TENON_API Backoff {
 public:
  Backoff(Seconds first, Seconds longest) : first_(first), longest_(longest) {}

  Seconds next();
  void sleep() { sleep_unless_interrupted(next()); }
  /// How many pauses there have been.
  [[nodiscard]] unsigned count() const { return count_; }
  void reset() { count_ = 0; }

 private:
  Seconds first_;
  Seconds longest_;
  unsigned count_ = 0;
};

/// For a wait that may be long. If it lasts over a second, it says so at `info`: once while this thread passes an
/// `interruption_point`, and once at its end. One inside another speaks for both.
class TENON_API LongWait {
 public:
  /// The texts must outlast it. A message is "waited 8.0 s `purpose` `subject`".
  LongWait(const Log& log, std::string_view purpose, std::string_view subject = {}) {
    if (log.shows(Level::info)) {
      begin(log, purpose, subject);
    }
  }
  LongWait(const LongWait&) = delete;
  LongWait& operator=(const LongWait&) = delete;
  ~LongWait() {
    if (log_ != nullptr) {
      end();
    }
  }

 private:
  friend void interruption_point();
  void begin(const Log& log, std::string_view purpose, std::string_view subject) noexcept;
  void end() noexcept;
  void report(bool is_over) noexcept;

  const Log* log_ = nullptr;
  LongWait* outer_ = nullptr;
  std::string_view purpose_;
  std::string_view subject_;
  Clock::time_point start_;
  Clock::duration reported_{};  // By those inside it.
  bool has_spoken_ = false;
};

struct InterruptCheck {
  int (*function)(void*) = nullptr;  ///< Not 0 interrupts. It is asked about ten times a second.
  void* data = nullptr;
};

/// For this thread. Returns the one before.
TENON_API InterruptCheck set_interrupt_check(InterruptCheck check);
/// Python runs its signal handlers in the check, so call this before taking a lock that a wait may hold.
TENON_API void require_outside_interrupt_check();

/// For a step that would leave something behind if it were broken off. While it lasts, this thread's waits go on
/// regardless, for a few seconds at most.
class TENON_API DeferInterrupts {
 public:
  DeferInterrupts();
  DeferInterrupts(const DeferInterrupts&) = delete;
  DeferInterrupts& operator=(const DeferInterrupts&) = delete;
  ~DeferInterrupts();

 private:
  Deadline next_check_;
};

/// While it lasts, this thread's waits end once another thread sets `flag`.
class InterruptedBy {
 public:
  explicit InterruptedBy(std::atomic<bool>& flag)
      : before_(set_interrupt_check({[](void* it) { return *static_cast<std::atomic<bool>*>(it) ? 1 : 0; }, &flag})) {}
  InterruptedBy(const InterruptedBy&) = delete;
  InterruptedBy& operator=(const InterruptedBy&) = delete;
  ~InterruptedBy() { set_interrupt_check(before_); }

 private:
  InterruptCheck before_;
};

}  // namespace tenon::sdk
