// The threads that copy rows out of memory.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include <tenon/sdk/threads.hpp>

namespace tenon::io {

/// One for each context, so that all its gathers together use no more helpers than there are CPUs.
///
/// Waking a thread takes longer than copying a small batch, so a helper spins briefly before it goes back to the
/// context's pool. It stops as soon as something else wants its CPU. A caller never waits for one that has yet to wake.
class TENON_API Copiers {
 public:
  /// Copying a row takes as long as copying this many bytes more.
  static constexpr std::size_t cost_per_row = 128;

  explicit Copiers(const Context& context);

  /// How many threads copy, the caller included.
  unsigned count();

  /// Calls `copy(first, last)` for stretches that together make 0 up to `count`.
  template <class Copy>
  void share(std::size_t count, std::size_t row_bytes, const Copy& copy) {
    if (const std::size_t cost = row_bytes + cost_per_row; count > 1 && count * cost >= 2 * least_chunk) {
      share_chunks(count, cost, std::cref(copy));
    } else if (count != 0) {
      copy(0, count);
    }
  }

  /// After a copy of `bytes`. If more CPUs would have helped and there is only one, it notes that for the current
  /// table.
  void note_if_alone(std::uint64_t bytes) {
    if (constexpr std::uint64_t large = 256U << 10U; bytes >= large && count() == 1) {
      note_one_cpu();
    }
  }

 private:
  void note_one_cpu();

  static constexpr std::size_t least_chunk = 12U << 10U;

  class Pool;
  /// A forked worker is often bound to fewer CPUs than its parent.
  struct Local {
    Local(const sdk::Threads& threads, unsigned most);
    std::shared_ptr<Pool> pool;
  };

  void share_chunks(std::size_t count, std::size_t cost, const std::function<void(std::size_t, std::size_t)>& copy);

  sdk::Threads threads_;
  unsigned most_;
  const Log* log_;
  std::atomic<bool> has_noted_ = false;
  sdk::PerProcess<Local> local_;
};

}  // namespace tenon::io
