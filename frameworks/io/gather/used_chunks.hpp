// The chunks that one batch has read from, each of which is checked for changes once, at its end.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include <tenon/io/layout.hpp>
#include <tenon/sdk/copiers.hpp>

namespace tenon::io {

class UsedChunks {
 public:
  /// For a batch of `items` rows or ranges, in about so many `chunks`.
  UsedChunks(std::size_t chunks, std::size_t items);

  /// Thread-safe.
  void add(const Chunk& chunk) {
    if (auto& slot = seen_[chunk.number() & (seen_.size() - 1)]; slot.load(std::memory_order_relaxed) != &chunk) {
      slot.store(&chunk, std::memory_order_relaxed);
      list(chunk);
    }
  }

  void require_unchanged(Copiers& copiers);

 private:
  void list(const Chunk& chunk);
  void drop_duplicates();

  std::vector<std::atomic<const Chunk*>> seen_;  // It spares most pieces the lock.
  std::mutex mutex_;
  std::vector<const Chunk*> chunks_;
  std::size_t distinct_ = 0;
};

}  // namespace tenon::io
