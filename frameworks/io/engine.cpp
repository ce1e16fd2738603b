#include "frameworks/io/engine.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/io/params.hpp"

namespace tenon::io {
namespace {

/// The last resort, which needs nothing from the system.
class BlockingQueue final : public Queue {
 public:
  [[nodiscard]] unsigned depth() const override { return 1; }

  std::size_t exchange(std::span<const Operation> fresh, std::span<Completion> finished) noexcept override {
    finished.front() = perform(fresh.front());
    return 1;
  }
};

Tuning read_tuning(const Context& context) {
  const auto get = [&](const auto& param) { return context.get(Component::framework_name, param); };
  return {.mmap = get(params::mmap),
          .direct = get(params::direct),
          .cache_share = get(params::cache_share),
          .load_threads = get(params::load_threads),
          .queues = get(params::queues),
          .scratch = get(params::scratch),
          .merge_gap = get(params::merge_gap),
          .max_read = get(params::max_read),
          .alignment = get(params::alignment),
          .window = get(params::window)};
}

Counters find_counters(const Context& context) {
  const auto named = [&](const char* name) -> auto& { return context.counter(std::string("io.") + name); };
  return {.reads = named("reads"),
          .bytes_read = named("bytes_read"),
          .writes = named("writes"),
          .bytes_written = named("bytes_written"),
          .retries = named("retries"),
          .fallbacks = named("fallbacks"),
          .gathers = named("gathers"),
          .cached_rows = named("cached_rows"),
          .direct_reads = named("direct_reads"),
          .buffered_reads = named("buffered_reads"),
          .cache_loads = named("cache_loads"),
          .huge_page_passes = named("huge_page_passes"),
          .queue_slots = named("queue_slots")};
}

}  // namespace

Engine::Engine(const Context& context)
    : tuning(read_tuning(context)),
      counters(find_counters(context)),
      log(context.log(Component::framework_name)),
      loaders(context, tuning.load_threads),
      component_(&context.select<Component>()) {}

void Engine::with_queue(const FileHandle& file, const std::function<void(QueueContext&)>& use) {
  const sdk::LongWait wait(log, "for the file system of", file.name());
  std::unique_lock lock(mutex_);
  sdk::IdlePool<QueueContext>& pool = queues_.try_emplace(file.file_system(), tuning.queues).first->second;
  lock.unlock();
  auto queue = pool.take([this](bool is_first) { return make_queue(is_first); });
  const sdk::ScopeExit finish([&] {
    file.count_transfer();
    if (queue->is_broken()) {
      queue.remove();
    }
  });
  use(*queue);
}

/// A limit that the probe just fitted under may refuse the next queue. Then callers share the ones that exist, and
/// if none does, make do without.
std::unique_ptr<QueueContext> Engine::make_queue(bool is_first) {
  std::unique_ptr<Queue> queue;
  try {
    queue = component_->make_queue();
  } catch (const std::exception& error) {
    ++counters.fallbacks;
    if (!is_first) {
      return nullptr;
    }
    log.warn(fmt::format("{} cannot make a queue: {}. Continuing with one blocking call at a time, which is slow.",
                         component_->name(), error.what()));
    queue = std::make_unique<BlockingQueue>();
  }
  counters.queue_slots += queue->depth();
  return std::make_unique<QueueContext>(std::move(queue), component_->name(), counters.retries);
}

}  // namespace tenon::io
