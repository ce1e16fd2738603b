// What all the files of one context share.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include <tenon/base/context.hpp>
#include <tenon/io/component.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/idle_pool.hpp>
#include <tenon/sdk/threads.hpp>

#include "frameworks/io/file_handle.hpp"
#include "frameworks/io/queue_context.hpp"
#include "frameworks/io/reopened.hpp"

namespace tenon::io {

/// The values of the parameters in params.hpp.
struct Tuning {
  bool mmap;
  bool direct;
  unsigned cache_share;
  unsigned load_threads;
  unsigned queues;
  std::size_t scratch;
  std::size_t merge_gap;
  std::size_t max_read;
  std::size_t alignment;
  std::size_t window;
};

struct Counters {
  Counter& reads;
  Counter& bytes_read;
  Counter& writes;
  Counter& bytes_written;
  Counter& retries;
  Counter& fallbacks;
  Counter& gathers;
  Counter& cached_rows;
  Counter& direct_reads;
  Counter& buffered_reads;
  Counter& cache_loads;
  Counter& huge_page_passes;
  Counter& queue_slots;
};

class Engine {
 public:
  /// Selects the component.
  explicit Engine(const Context& context);

  /// Calls `use` with a queue. It waits if `io_base_queues` are in use on the file's file system, so that one
  /// that hangs holds up no other.
  void with_queue(const FileHandle& file, const std::function<void(QueueContext&)>& use);

  const Tuning tuning;
  const Counters counters;
  const Log& log;
  sdk::TaskGroup loaders;
  sdk::PerProcess<ReopenedFiles> reopened;

 private:
  std::unique_ptr<QueueContext> make_queue(bool is_first);

  Component* component_;
  sdk::ForkSafeMutex mutex_;
  std::map<dev_t, sdk::IdlePool<QueueContext>> queues_;
};

}  // namespace tenon::io
