// Keeping what is costly to make, such as a connection or a pinned buffer, for its next use.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::sdk {

enum class Limit {
  strict,
  unless_stalled,  ///< Takers pass it once nothing has come back for a tenth of a second.
};

/// Thread-safe. It must outlast its leases. In a forked child it starts out empty.
template <class T>
class IdlePool {
  struct State {
    explicit State(std::size_t most) : limit(most) {}

    std::mutex mutex;
    std::condition_variable returned;
    std::vector<std::unique_ptr<T>> idle;
    std::size_t count = 0;  ///< Idle, leased or being made.
    std::size_t limit;
    Clock::time_point last_change;  ///< When one came back, or was taken within the limit.
    bool is_refused = false;        ///< The system grants no more for now.
  };

 public:
  /// Gives its object back when it is destroyed.
  class Lease {
   public:
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    Lease(Lease&& other) noexcept : state_(std::exchange(other.state_, nullptr)), held_(std::move(other.held_)) {}
    ~Lease() {
      if (state_ != nullptr) {
        const std::scoped_lock lock(state_->mutex);
        state_->last_change = Clock::now();
        if (held_ && state_->idle.size() < state_->limit) {
          state_->idle.push_back(std::move(held_));
        } else {
          --state_->count;
        }
        state_->returned.notify_all();
      }
    }

    T& operator*() const { return *held_; }
    T* operator->() const { return held_.get(); }
    /// Takes the object out of the pool for good, as when it has broken.
    std::unique_ptr<T> remove() {
      const std::scoped_lock lock(state_->mutex);
      state_->is_refused = false;
      return std::move(held_);
    }

   private:
    friend class IdlePool;
    Lease(State& state, std::unique_ptr<T> held) : state_(&state), held_(std::move(held)) {}

    State* state_;
    std::unique_ptr<T> held_;
  };

  explicit IdlePool(std::size_t limit = std::numeric_limits<std::size_t>::max(), Limit kind = Limit::strict)
      : limit_(limit), kind_(kind) {}

  /// An idle object, or else a new one from `make(is_first)`. At the limit, it waits for one to come back. So it does
  /// if `make` gives null because the system grants no more, which it may not do for the first.
  template <class Make>
  Lease take(Make make) {
    State& state = state_.get(limit_);
    while (true) {
      std::unique_ptr<T> found;
      bool is_first = false;
      if (const auto got = [&](auto time) { return reserve(state, time, found, is_first); };
          !got(std::chrono::milliseconds())) {
        wait_until(never, got);
      }
      Lease lease(state, std::move(found));
      if (lease.held_ || (lease.held_ = make(is_first))) {
        return lease;
      }
      const std::scoped_lock lock(state.mutex);
      state.is_refused = true;
    }
  }

  /// Destroys all but `kept` of the objects that are idle.
  void trim(std::size_t kept) {
    State& state = state_.get(limit_);
    std::vector<std::unique_ptr<T>> surplus;  // Destroyed after the lock is released.
    const std::scoped_lock lock(state.mutex);
    for (; state.idle.size() > kept; --state.count) {
      surplus.push_back(std::move(state.idle.back()));
      state.idle.pop_back();
    }
  }

 private:
  /// Takes an idle object, or the place of a new one.
  bool reserve(State& state, std::chrono::milliseconds time, std::unique_ptr<T>& found, bool& is_first) const {
    std::unique_lock lock(state.mutex);
    const auto can_go = [&] {
      return !state.idle.empty() || state.count == 0 || (state.count < limit_ && !state.is_refused);
    };
    const auto is_stalled = [&] {
      return kind_ == Limit::unless_stalled && Clock::now() - state.last_change >= std::chrono::milliseconds(100);
    };
    if (can_go() || (!is_stalled() && state.returned.wait_for(lock, time, can_go))) {
      state.last_change = Clock::now();
    } else if (!is_stalled()) {
      return false;
    }
    if (state.idle.empty()) {
      state.idle.reserve(state.count + 1);  // So that giving back cannot fail.
      is_first = state.count++ == 0;
    } else {
      found = std::move(state.idle.back());
      state.idle.pop_back();
    }
    return true;
  }

  std::size_t limit_;
  Limit kind_;
  PerProcess<State> state_;
};

}  // namespace tenon::sdk
