// What keeps Tenon working in a forked child, where the parent's threads are gone and its locks may be held.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include <tenon/base/api.hpp>

namespace tenon::sdk {

/// Remembers which process made an object.
class TENON_API ForkGuard {
 public:
  ForkGuard() noexcept;
  [[nodiscard]] bool is_here() const noexcept;
  /// Throws `Code::forked` in a child, saying that `what` belongs to the parent.
  void require_here(std::string_view what) const;

 private:
  std::uint64_t generation_;
};

/// Holds the one lock around loading, selection and other first uses. It is recursive, and `fork` waits for it, so
/// that no child inherits such work half done. It may be held for seconds, so keep it off a gather's path.
class TENON_API SetupLock {
 public:
  SetupLock();
  SetupLock(const SetupLock&) = delete;
  SetupLock& operator=(const SetupLock&) = delete;
  ~SetupLock();

  /// Runs `task`, which must not throw, now or as soon as this thread holds neither the lock nor a `ForkDelay`. It is
  /// for calls into the application, whose own locks another thread may be holding while it forks.
  static void outside(std::function<void()> task);
};

/// Makes `fork` wait while this thread is inside a library whose locks a child would find held, such as OpenSSL.
/// Any number of threads may hold one, and they nest. Meanwhile the thread cannot be interrupted, so do not wait for a
/// peer. After ten seconds `fork` goes ahead regardless.
class TENON_API ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();

  /// Lets `fork` and interruptions through while it lasts, at a point where the library holds no lock.
  class TENON_API Lifted {
   public:
    Lifted();
    Lifted(const Lifted&) = delete;
    Lifted& operator=(const Lifted&) = delete;
    ~Lifted();

   private:
    unsigned depth_;
  };

  /// Whether this thread holds one.
  [[nodiscard]] static bool is_held() noexcept;
  /// Whether another thread is waiting to fork. Long work should then lift its delay.
  [[nodiscard]] static bool is_fork_waiting() noexcept;
};

/// A mutex that `fork` waits for, so that a child inherits what it guards whole. Hold it briefly, and meanwhile neither
/// take another lock nor make or destroy another of these.
class TENON_API ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();
};

/// A T that each process makes for itself on first use. A child abandons its parent's without destroying it, since
/// that would join threads that do not exist or disturb queues that the parent still uses.
template <class T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (const Slot* slot = slot_.load(); slot != nullptr && slot->fork_guard.is_here()) {
      delete slot;
    }
  }

  /// Racing threads may each construct a T, of which one is kept.
  template <class... Args>
  T& get(Args&&... args) {
    Slot* slot = slot_.load(std::memory_order_acquire);
    if (slot != nullptr && slot->fork_guard.is_here()) {
      return slot->value;
    }
    std::unique_ptr<Slot> fresh(new Slot{.fork_guard = {}, .value = T(std::forward<Args>(args)...)});
    return slot_.compare_exchange_strong(slot, fresh.get()) ? fresh.release()->value : slot->value;
  }

 private:
  struct Slot {
    ForkGuard fork_guard;
    T value;
  };
  std::atomic<Slot*> slot_ = nullptr;
};

}  // namespace tenon::sdk
