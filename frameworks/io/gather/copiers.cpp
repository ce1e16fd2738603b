#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include <fmt/core.h>

#include <tenon/io/component.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/trace/account.hpp>

#include "frameworks/io/params.hpp"

namespace tenon::io {
namespace {

using namespace std::chrono_literals;
using sdk::Clock;

constexpr std::size_t most_chunk = 256U << 10U;
constexpr std::size_t chunks_per_thread = 8;
constexpr std::size_t worth_waking = 384U << 10U;
constexpr std::size_t worth_competing = 8U << 20U;  // For a CPU that is wanted for something else.
constexpr auto longest_spin = 200us;
constexpr auto between_yields = 20us;
constexpr auto slow_yield = 200us;  // Another thread has had the CPU.
constexpr auto standing_back = 10ms;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

struct Job {
  const std::function<void(std::size_t, std::size_t)>* copy;
  std::size_t count;
  std::size_t chunk;
  std::atomic<std::size_t> helpers;  ///< How many should be awake.
  alignas(64) std::atomic<std::size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr error{};
};

/// Where one caller offers its job. A helper counts itself in before it looks, so the job outlasts its visitors.
struct alignas(64) Slot {
  std::atomic<bool> is_taken = false;
  std::atomic<Job*> job = nullptr;
  std::atomic<unsigned> visitors = 0;
};

}  // namespace

class Copiers::Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(sdk::Threads threads, unsigned size, bool may_spin)
      : threads_(std::move(threads)), size_(size), spin_(may_spin ? longest_spin : 0us) {}

  [[nodiscard]] unsigned size() const { return size_; }

  /// A helper is woken for a share that takes longer than waking it. But while jobs follow each other so fast that the
  /// next will find it spinning, any share will do.
  [[nodiscard]] std::size_t helpers_for(std::size_t bytes) const {
    const auto now = Clock::now();
    const std::size_t share = now < busy_until_.load()         ? worth_competing
                              : now - last_end_.load() < spin_ ? least_chunk
                                                               : worth_waking;
    return std::min<std::size_t>(size_ - 1, bytes / share);
  }

  void run(Job& job) {
    auto* const slot = std::ranges::find_if(slots_, [](Slot& it) { return !it.is_taken.exchange(true); });
    if (slot == slots_.end()) {
      job.helpers = 0;
      work(job, 0);
      return;
    }
    slot->job = &job;
    work(job, 2);
    slot->job = nullptr;
    for (const auto start = Clock::now(); slot->visitors != 0;) {
      const auto waited = Clock::now() - start;
      waited < between_yields ? relax()
      : waited < longest_spin ? std::this_thread::yield()
                              : std::this_thread::sleep_for(50us);
    }
    slot->is_taken = false;
    last_end_.store(Clock::now(), std::memory_order_relaxed);
  }

 private:
  /// Whoever takes a chunk also wakes a helper while fewer than `most` are awake, so they start in a tree. Returns
  /// whether there was a chunk left.
  bool work(Job& job, std::size_t most) {
    bool has_worked = false;
    for (std::size_t first = 0; job.next < job.count && (first = job.next.fetch_add(job.chunk)) < job.count;) {
      has_worked = true;
      try {
        wake_one(job, most);
        (*job.copy)(first, std::min(first + job.chunk, job.count));
      } catch (...) {
        job.next = job.count;
        if (!job.has_failed.exchange(true)) {
          job.error = std::current_exception();
        }
      }
    }
    return has_worked;
  }

  void wake_one(Job& job, std::size_t most) {
    unsigned awake = awake_;
    if (awake < most && awake < job.helpers && awake_.compare_exchange_strong(awake, awake + 1) &&
        !threads_.try_start([pool = shared_from_this()] { pool->help(); })) {
      --awake_;
      job.helpers = 0;
    }
  }

  bool visit(Slot& slot) {
    if (slot.job.load(std::memory_order_relaxed) == nullptr) {
      return false;
    }
    ++slot.visitors;
    Job* const job = slot.job;
    const bool has_worked = job != nullptr && work(*job, size_);
    if (job != nullptr) {
      slot.job = nullptr;  // Nothing of it is left, and the slot is its caller's until the visitors have gone.
    }
    --slot.visitors;
    return has_worked;
  }

  void help() {
    auto worked = Clock::now();
    for (auto yielded = worked, now = worked; now - worked <= spin_; now = Clock::now()) {
      if (std::ranges::any_of(slots_, [this](Slot& slot) { return visit(slot); })) {
        yielded = worked = Clock::now();
      } else if (now - yielded < between_yields) {
        relax();
      } else {
        std::this_thread::yield();
        yielded = Clock::now();
        if (yielded - now > slow_yield) {
          busy_until_ = yielded + standing_back;
        }
      }
    }
    --awake_;
  }

  std::array<Slot, 8> slots_;
  sdk::Threads threads_;
  unsigned size_;
  Clock::duration spin_;
  std::atomic<unsigned> awake_ = 0;
  std::atomic<Clock::time_point> busy_until_{};
  alignas(64) std::atomic<Clock::time_point> last_end_{};
};

Copiers::Local::Local(const sdk::Threads& threads, unsigned most) {
  const auto cpus = static_cast<unsigned>(sdk::usable_cpus().size());
  const unsigned quota = sdk::cpu_quota();
  // Under a quota, CPUs that look idle are not free: spinning would use up the whole job's time.
  pool = std::make_shared<Pool>(threads, std::max(std::min({cpus, quota, most}), 1U), quota >= cpus);
}

Copiers::Copiers(const Context& context)
    : threads_(context),
      most_(context.get(Component::framework_name, params::copy_threads)),
      log_(&context.log(Component::framework_name)) {}

unsigned Copiers::count() { return local_.get(threads_, most_).pool->size(); }

// It is said once, for the first table that it slows.
void Copiers::note_one_cpu() {
  if (!has_noted_.exchange(true)) {
    trace::note(*log_, "one CPU", trace::Cause::copy,
                fmt::format("one CPU copies all rows, since {}.",
                            most_ == 1 ? "io_base_copy_threads is 1. Raise that"
                            : sdk::usable_cpus().size() == 1
                                ? "the process may run on no other. Give it more, as with srun --cpus-per-task, "
                                  "mpirun --bind-to none or taskset"
                                : "its cgroup's quota is one CPU. Raise the container's limit"));
  }
}

void Copiers::share_chunks(std::size_t count, std::size_t cost,
                           const std::function<void(std::size_t, std::size_t)>& copy) {
  Pool& pool = *local_.get(threads_, most_).pool;
  const std::size_t bytes = count * cost;
  const std::size_t helpers = pool.helpers_for(bytes);
  const std::size_t chunk =
      (helpers == 0 ? most_chunk : std::clamp(bytes / (chunks_per_thread * (helpers + 1)), least_chunk, most_chunk)) /
          cost +
      1;
  Job job{&copy, count, chunk, std::min(helpers, (count - 1) / chunk)};
  pool.run(job);
  if (job.error) {
    std::rethrow_exception(job.error);
  }
}

}  // namespace tenon::io
