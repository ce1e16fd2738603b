// The context's threads.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include <tenon/base/context.hpp>
#include <tenon/sdk/fork.hpp>

namespace tenon::detail {
class ThreadPool;

/// The gather that this thread works for. `for_each` passes it on to its helpers.
TENON_API void*& current_work() noexcept;
}  // namespace tenon::detail

namespace tenon::sdk {

/// A handle of the context's pool, which a component may keep. The pool grows whenever all its threads are busy, so a
/// task that stalls delays no other. Its threads take none of the application's signals, and end after idling.
class TENON_API Threads {
 public:
  Threads(const Context& context);  // NOLINT(google-explicit-constructor)

  /// Runs `task`, which must not throw, and does not wait for it. Returns false if the system grants no thread.
  [[nodiscard]] bool try_start(std::function<void()> task) const;

  /// Calls `body` for each of 0..count-1, on up to `width` threads, of which this is one. After an exception no more
  /// calls start, and it is rethrown once the others have returned. Interrupting this thread interrupts them all.
  void for_each(std::size_t count, std::size_t width, const std::function<void(std::size_t)>& body) const;

 private:
  std::shared_ptr<detail::ThreadPool> pool_;
};

/// Tasks that share a limit on how many run at once. Destroying it waits for those that it was given.
/// In a forked child it starts out empty.
class TENON_API TaskGroup {
 public:
  TaskGroup(Threads threads, unsigned limit) : threads_(std::move(threads)), limit_(limit) {}
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup();

  /// Tasks start in order, and must not throw. If the system grants no thread, the task runs in this call.
  void post(std::function<void()> task);
  /// As in `Threads`, on this thread and on whichever of the group's are free.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& body);

 private:
  struct Queue;
  struct Local {
    Local();
    std::shared_ptr<Queue> queue;
  };

  Threads threads_;
  unsigned limit_;
  PerProcess<Local> local_;
};

}  // namespace tenon::sdk
