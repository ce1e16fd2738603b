#include <poll.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::sdk {
namespace {

constexpr std::chrono::milliseconds interruption_interval(100);

thread_local InterruptCheck own_check;
thread_local bool is_checking = false;
thread_local Clock::time_point next_check;
thread_local LongWait* innermost_wait = nullptr;

}  // namespace

InterruptCheck set_interrupt_check(InterruptCheck check) { return std::exchange(own_check, check); }

// Python's check takes the GIL, which a thread that waits in `fork` holds.
void interruption_point() {
  if (innermost_wait != nullptr && !innermost_wait->has_spoken_ && !is_checking) {
    innermost_wait->report(false);
  }
  if (own_check.function != nullptr && !is_checking && !ForkDelay::is_held() && Clock::now() >= next_check) {
    next_check = Clock::now() + interruption_interval;
    is_checking = true;
    const int verdict = own_check.function(own_check.data);
    is_checking = false;
    if (verdict != 0) {
      next_check = {};  // Or each of many waits to come would last an interval.
      throw Error(Code::interrupted, "interrupted");
    }
  }
}

void LongWait::begin(const Log& log, std::string_view purpose, std::string_view subject) noexcept {
  log_ = &log;
  outer_ = std::exchange(innermost_wait, this);
  purpose_ = purpose;
  subject_ = subject;
  start_ = Clock::now();
}

void LongWait::end() noexcept {
  innermost_wait = outer_;
  report(true);
  if (outer_ != nullptr) {
    outer_->reported_ += has_spoken_ ? Clock::now() - start_ : reported_;
  }
}

void LongWait::report(bool is_over) noexcept try {
  if (const auto waited = Clock::now() - start_; waited - reported_ > std::chrono::seconds(1)) {
    has_spoken_ = true;
    log_->write(Level::info,
                fmt::format("{} {:.1f} s {}{}{}", is_over ? "waited" : "still waiting after", Seconds(waited).count(),
                            purpose_, subject_.empty() ? "" : " ", printable(subject_)));
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the wait matters more than its message.
}

DeferInterrupts::DeferInterrupts() : next_check_(std::exchange(next_check, Clock::now() + std::chrono::seconds(3))) {}

DeferInterrupts::~DeferInterrupts() { next_check = next_check_; }

void require_outside_interrupt_check() {
  if (is_checking) {
    throw Error(Code::unsupported, "a signal handler cannot do this while it interrupts another call");
  }
}

// The last call begins after the deadline, since it may be this process that was stopped.
bool wait_until(Deadline deadline, const std::function<bool(std::chrono::milliseconds)>& wait_for) {
  while (true) {
    const auto left = std::clamp<Clock::duration>(deadline - Clock::now(), {}, interruption_interval);
    if (wait_for(std::chrono::ceil<std::chrono::milliseconds>(left))) {
      return true;
    }
    if (left == Clock::duration()) {
      return false;
    }
    interruption_point();
  }
}

void sleep_unless_interrupted(Seconds time) {
  wait_until(Clock::now() + std::chrono::duration_cast<Clock::duration>(time), [](auto some) {
    std::this_thread::sleep_for(some);
    return false;
  });
}

bool wait_for_descriptor(int fd, short events, Deadline deadline) {
  pollfd watched{.fd = fd, .events = events, .revents = 0};
  return wait_until(deadline, [&](auto time) { return poll(&watched, 1, static_cast<int>(time.count())) > 0; });
}

std::unique_lock<std::timed_mutex> lock_unless_interrupted(std::timed_mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) {
    // Not the steady clock, whose call GCC 12's ThreadSanitizer does not know as a lock.
    wait_until(never, [&](auto time) { return lock.try_lock_until(std::chrono::system_clock::now() + time); });
  }
  return lock;
}

Seconds Backoff::next() {
  constexpr unsigned most_doublings = 30;
  // The clock's low digits differ between ranks, and between forked workers. A `random_device` can take 100 µs.
  std::minstd_rand random(static_cast<std::uint32_t>(Clock::now().time_since_epoch().count()) * 2654435761U);
  const Seconds full = std::min(first_ * std::exp2(std::min(count_++, most_doublings)), longest_);
  return full * std::uniform_real_distribution(0.5, 1.0)(random);
}

}  // namespace tenon::sdk
