#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>

#include <tenon/base/error.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/sdk/wait.hpp>

#include "base/core.hpp"

void*& tenon::detail::current_work() noexcept {
  thread_local void* work = nullptr;
  return work;
}

namespace tenon::sdk {
namespace {

using Body = std::function<void(std::size_t)>;

/// The state of one `for_each`. A helper that starts late finds no index left, and never touches the body.
class SharedLoop {
 public:
  SharedLoop(std::size_t count, const Body& body) : count_(count), body_(&body) {}

  void help() {
    const InterruptedBy caller(interrupted_);
    void* const own = std::exchange(detail::current_work(), callers_work_);
    work();
    detail::current_work() = own;
  }

  void work() {
    std::unique_lock lock(mutex_);
    ++helping_;
    while (next_ < count_ && !error_) {
      const std::size_t index = next_++;
      lock.unlock();
      attempt([&] { (*body_)(index); });
      lock.lock();
    }
    --helping_;
    left_.notify_all();
  }

  void finish() {
    const auto have_all_left = [this](auto time) {
      std::unique_lock lock(mutex_);
      return left_.wait_for(lock, time, [this] { return helping_ == 0; });
    };
    while (!attempt([&] { wait_until(never, have_all_left); })) {
    }
    const std::scoped_lock lock(mutex_);
    next_ = count_;
    if (error_) {
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
  }

 private:
  /// Keeps the first exception, unless an interruption follows: the caller must learn of that.
  template <class Call>
  bool attempt(Call call) try {
    call();
    return true;
  } catch (const Error& error) {
    keep(error.code() == Code::interrupted && !interrupted_.exchange(true));
    return false;
  } catch (...) {
    keep(false);
    return false;
  }

  void keep(bool overrules) {
    const std::scoped_lock lock(mutex_);
    error_ = error_ && !overrules ? error_ : std::current_exception();
  }

  std::atomic<bool> interrupted_ = false;
  std::size_t count_;
  const Body* body_;
  void* callers_work_ = detail::current_work();
  std::mutex mutex_;
  std::condition_variable left_;
  std::size_t next_ = 0;
  unsigned helping_ = 0;
  std::exception_ptr error_;
};

template <class Start>
void share_loop(std::size_t count, std::size_t width, const Body& body, Start start_helper) {
  if (count == 1) {
    body(0);
    return;
  }
  const auto loop = std::make_shared<SharedLoop>(count, body);
  for (std::size_t helper = 1; helper < std::min(count, width); ++helper) {
    start_helper([loop] { loop->help(); });
  }
  loop->work();
  loop->finish();
}

}  // namespace

Threads::Threads(const Context& context) : pool_(detail::Core::of(context).thread_pool()) {}

bool Threads::try_start(std::function<void()> task) const { return pool_->try_start(std::move(task)); }

void Threads::for_each(std::size_t count, std::size_t width, const Body& body) const {
  share_loop(count, width, body, [this](const auto& helper) { (void)try_start(helper); });
}

struct TaskGroup::Queue {
  void run_all() {
    std::unique_lock lock(mutex);
    while (!tasks.empty()) {
      std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
    }
    --running;
    idle.notify_all();
  }

  std::mutex mutex;
  std::condition_variable idle;
  std::deque<std::function<void()>> tasks;
  unsigned running = 0;
};

TaskGroup::Local::Local() : queue(std::make_shared<Queue>()) {}

TaskGroup::~TaskGroup() {
  Queue& queue = *local_.get().queue;
  std::unique_lock lock(queue.mutex);
  queue.idle.wait(lock, [&] { return queue.running == 0; });
}

void TaskGroup::post(std::function<void()> task) {
  const std::shared_ptr<Queue> queue = local_.get().queue;
  std::unique_lock lock(queue->mutex);
  queue->tasks.push_back(std::move(task));
  if (queue->running >= std::max(limit_, 1U)) {
    return;
  }
  ++queue->running;
  lock.unlock();
  if (!threads_.try_start([queue] { queue->run_all(); })) {
    queue->run_all();
  }
}

void TaskGroup::for_each(std::size_t count, const Body& body) {
  share_loop(count, std::size_t{limit_} + 1, body, [this](const auto& helper) { post(helper); });
}

}  // namespace tenon::sdk
