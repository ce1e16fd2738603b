#include "base/os/thread_pool.hpp"

#include <dlfcn.h>

#include <chrono>
#include <system_error>
#include <thread>

#include <tenon/sdk/signals.hpp>

namespace tenon::detail {
namespace {

pthread_key_t exit_key;

/// As a thread ends, OpenSSL frees its state under a global lock. That is in the first round of the keys' destructors,
/// so this one lets forks go on in the second.
void end_delay(void* delay) {
  thread_local bool is_second_round = false;
  if (std::exchange(is_second_round, true)) {
    delete static_cast<sdk::ForkDelay*>(delay);
  } else {
    pthread_setspecific(exit_key, delay);
  }
}

const bool has_exit_key = pthread_key_create(&exit_key, end_delay) == 0;

}  // namespace

ThreadPool::Local::~Local() {
  const std::scoped_lock lock(state->mutex);
  state->stopping = true;
  for (const auto& sleeper : state->idle) {
    sleeper->wake.notify_one();
  }
}

bool ThreadPool::try_start(std::function<void()> task) {
  const std::shared_ptr<State>& state = local_.get().state;
  if (std::unique_lock lock(state->mutex); !state->idle.empty()) {
    const std::shared_ptr<Sleeper> sleeper = std::move(state->idle.back());
    state->idle.pop_back();
    sleeper->task = std::move(task);
    lock.unlock();  // Or the thread would wake only to wait for it.
    sleeper->wake.notify_one();
    return true;
  }
  try {
    // These outlive the lock, whether the task never starts or ends the pool at once.
    const std::shared_ptr<State> kept = state;
    const auto sleeper = std::make_shared<Sleeper>();
    sleeper->task = std::move(task);
    const SignalsBlocked quiet;
    const std::scoped_lock lock(kept->starting);
    std::thread(work, kept, sleeper).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void ThreadPool::work(const std::shared_ptr<State>& state, const std::shared_ptr<Sleeper>& self) {
  constexpr std::chrono::seconds longest_idle(2);
  std::function<void()> task = std::exchange(self->task, nullptr);
  while (task) {
    std::exchange(task, nullptr)();
    std::unique_lock lock(state->mutex);
    state->idle.push_back(self);
    self->wake.wait_for(lock, longest_idle, [&] { return self->task || state->stopping; });
    task = std::exchange(self->task, nullptr);
    if (!task) {
      std::erase(state->idle, self);
    }
  }
  // The C library would free a failed dlopen's message so late that a leak checker at the process's exit reports it.
  while (dlerror() != nullptr) {
  }
  if (has_exit_key) {
    pthread_setspecific(exit_key, new sdk::ForkDelay);
  }
}

}  // namespace tenon::detail
