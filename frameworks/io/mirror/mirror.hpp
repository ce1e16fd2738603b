// A remote layout's copies in the node's cache, as layouts that the executor reads like any local file.
#pragma once

#include <mutex>
#include <unordered_map>

#include <tenon/io/layout.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::io {

/// Thread-safe, and a forked child may use it. Once a copy is lost, its owner starts over with a new mirror.
class Mirror {
 public:
  /// `origin` must outlast it, as it must its own layouts.
  explicit Mirror(const Layout& origin);

  /// For batches that the copies have all of.
  [[nodiscard]] std::shared_ptr<const Layout> local() const;
  /// For the others: each piece is in a copy if that has it, and otherwise at the service.
  [[nodiscard]] std::shared_ptr<const Layout> mixed() const;
  /// Once it `is_complete`: as `local`, but faster. If the origin is plain, so is this, and it may outlast the mirror.
  [[nodiscard]] std::shared_ptr<const Layout> complete() const;

  /// Whether the copies have these pieces, as far as this process has seen.
  [[nodiscard]] bool has(std::span<const Piece> pieces, std::span<const Axis> axes) const;
  /// Fetches what the copies lack of a batch of `rows`, whose pieces `locate` gives to its visitor. Returns whether
  /// they lacked any.
  bool fill(std::uint64_t rows, const std::function<void(const Visitor&)>& locate);
  /// The same for the whole table.
  void fill_all();
  /// Whether the copies that are open have the whole table.
  [[nodiscard]] bool is_complete();
  /// Whether one of them has been evicted. With many copies it looks only now and then.
  [[nodiscard]] bool holds_evicted();
  /// Whether the node has the byte at that offset of the rows.
  [[nodiscard]] bool has_byte(std::uint64_t offset);

 private:
  class View;
  struct Opened {
    const Chunk* origin;
    std::shared_ptr<const Copy> copy;
  };

  struct Extents {
    explicit Extents(const Layout& layout) : all(layout.extents(0, layout.traits.rows, 0)) {}
    std::vector<ChunkRange> all;
  };

  /// Null unless it is open.
  [[nodiscard]] const Opened* find(const Chunk& origin) const {
    auto& slot = recent_[origin.number() & (recent_.size() - 1)];
    const Opened* const seen = slot.load(std::memory_order_acquire);
    return seen != nullptr && seen->origin == &origin ? seen : search(origin, slot);
  }
  const Opened* search(const Chunk& origin, std::atomic<const Opened*>& slot) const;
  const Copy* open(const Chunk& origin, bool creates);

  const Layout* origin_;
  mutable std::vector<std::atomic<const Opened*>> recent_;  // It spares most pieces the lock.
  mutable sdk::ForkSafeMutex mutex_;
  std::unordered_map<const Chunk*, Opened> opened_;
  sdk::PerProcess<Extents> extents_;
  std::atomic<sdk::Deadline> next_look_{};
};

}  // namespace tenon::io
