#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/fork.hpp>

namespace tenon::sdk {
namespace {

std::atomic<std::uint64_t> forks = 0;

// Not a recursive_mutex: that knows its owner by thread id, which changes in the child.
std::mutex setup_mutex;
thread_local unsigned setup_depth = 0;
// A plain pointer, since a context may be used while the thread's other variables are being destroyed.
thread_local std::vector<std::function<void()>>* postponed = nullptr;

void lock_setup() {
  if (setup_depth++ == 0) {
    setup_mutex.lock();
  }
}

void unlock_setup() {
  if (--setup_depth == 0) {
    setup_mutex.unlock();
  }
}

// Atomics and polling, since a child could not use a condition variable on which the parent's threads were waiting.
constexpr std::chrono::microseconds poll_interval(100);
std::atomic<unsigned> delaying_threads = 0;
std::atomic<unsigned> waiting_forks = 0;
thread_local unsigned delay_depth = 0;

void begin_delay() {
  while (true) {
    ++delaying_threads;  // First, so that a fork which this thread does not see sees this thread.
    if (waiting_forks == 0) {
      return;
    }
    --delaying_threads;
    while (waiting_forks != 0) {
      std::this_thread::sleep_for(poll_interval);
    }
  }
}

/// Returns with the setup lock. It never holds that or new delays off while it waits for the other, since a thread that
/// has one may need the other.
void wait_for_delays() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (true) {
    ++waiting_forks;
    while (delaying_threads > std::min(delay_depth, 1U) && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(poll_interval);
    }
    if (setup_depth != 0 || setup_mutex.try_lock()) {
      ++setup_depth;
      return;
    }
    --waiting_forks;
    const std::scoped_lock wait(setup_mutex);
  }
}

void run_postponed() {
  if (setup_depth == 0 && delay_depth == 0 && postponed != nullptr) {
    const std::unique_ptr<std::vector<std::function<void()>>> tasks(std::exchange(postponed, nullptr));
    for (const auto& task : *tasks) {
      task();
    }
  }
}

std::mutex registry_mutex;
std::set<std::mutex*>* fork_safe_mutexes = nullptr;  // Never destroyed, since threads may still be working at exit.

void before_fork() {
  wait_for_delays();
  registry_mutex.lock();
  std::ranges::for_each(*fork_safe_mutexes, &std::mutex::lock);
}

void after_fork() {
  std::ranges::for_each(*fork_safe_mutexes, &std::mutex::unlock);
  registry_mutex.unlock();
  unlock_setup();
  --waiting_forks;
}

[[gnu::constructor]] void watch_for_forks() {
  fork_safe_mutexes = new std::set<std::mutex*>;
  pthread_atfork(before_fork, after_fork, [] {
    ++forks;
    waiting_forks = 1;
    delaying_threads = std::min(delay_depth, 1U);
    after_fork();
  });
}

}  // namespace

ForkGuard::ForkGuard() noexcept : generation_(forks.load(std::memory_order_relaxed)) {}

bool ForkGuard::is_here() const noexcept { return generation_ == forks.load(std::memory_order_relaxed); }

void ForkGuard::require_here(std::string_view what) const {
  if (!is_here()) {
    throw Error(Code::forked, fmt::format("{} belongs to the parent of this forked process", what));
  }
}

ForkSafeMutex::ForkSafeMutex() {
  const std::scoped_lock lock(registry_mutex);
  fork_safe_mutexes->insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::scoped_lock lock(registry_mutex);
  fork_safe_mutexes->erase(this);
}

SetupLock::SetupLock() { lock_setup(); }

SetupLock::~SetupLock() {
  unlock_setup();
  run_postponed();
}

void SetupLock::outside(std::function<void()> task) {
  if (setup_depth == 0 && delay_depth == 0) {
    task();
    return;
  }
  postponed = postponed == nullptr ? new std::vector<std::function<void()>> : postponed;
  postponed->push_back(std::move(task));
}

ForkDelay::ForkDelay() {
  if (delay_depth++ == 0) {
    begin_delay();
  }
}

ForkDelay::~ForkDelay() {
  if (--delay_depth == 0) {
    --delaying_threads;
    run_postponed();
  }
}

ForkDelay::Lifted::Lifted() : depth_(std::exchange(delay_depth, 0)) { delaying_threads -= std::min(depth_, 1U); }

ForkDelay::Lifted::~Lifted() {
  if (depth_ != 0) {
    begin_delay();
  }
  delay_depth = depth_;
}

bool ForkDelay::is_held() noexcept { return delay_depth != 0; }

bool ForkDelay::is_fork_waiting() noexcept { return waiting_forks != 0; }

}  // namespace tenon::sdk
