// Moving a resident table into huge pages, from which random rows come about 1.7 times as fast.
#pragma once

#include <atomic>

#include <tenon/io/layout.hpp>

#include "frameworks/io/engine.hpp"

namespace tenon::io {

/// A file is left in small pages by writing it, and by reading it if it is small or is read in small steps.
/// The kernel may refuse to change that, which does no harm.
class HugePages {
 public:
  /// `engine` and `layout` must outlast it.
  HugePages(const Context& context, const Engine& engine, const Layout& layout);
  HugePages(const HugePages&) = delete;
  HugePages& operator=(const HugePages&) = delete;
  ~HugePages() { is_ending_ = true; }

  /// After a resident batch. The move starts in the background once an eighth of the table has been copied, and again
  /// whenever that amount has grown fourfold, for what has become resident since.
  void count(std::uint64_t bytes) {
    if (std::uint64_t due = due_;
        copied_.fetch_add(bytes, std::memory_order_relaxed) >= due && due_.compare_exchange_strong(due, 4 * due)) {
      tasks_.post([this] { move_all(); });
    }
  }

 private:
  void move_all();
  /// Returns whether the next range is worth a try.
  bool move(const ChunkRange& range);

  const Engine* engine_;
  const Layout* layout_;
  std::uint64_t size_;
  std::atomic<std::uint64_t> due_;
  std::atomic<std::uint64_t> copied_ = 0;
  std::atomic<bool> is_ending_ = false;
  sdk::TaskGroup tasks_;
};

}  // namespace tenon::io
