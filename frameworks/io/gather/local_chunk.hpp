// What the executor keeps for a chunk that is a local file.
#pragma once

#include <atomic>

#include <tenon/io/chunk.hpp>
#include <tenon/sdk/budget.hpp>

#include "frameworks/io/engine.hpp"

namespace tenon::io {

/// It lasts as long as its chunk, since a fresh mapping costs several times what a gather from it does. Thread-safe.
class LocalChunk {
 public:
  /// Made on first use.
  static const LocalChunk& of(const Chunk& chunk) {
    const LocalChunk* const found = chunk.local_.load(std::memory_order_acquire);
    return found != nullptr ? *found : make(chunk);
  }
  static const std::shared_ptr<const FileHandle>& handle_of(const Chunk& chunk) { return chunk.file()->handle(); }

  LocalChunk(const LocalChunk&) = delete;
  LocalChunk& operator=(const LocalChunk&) = delete;
  ~LocalChunk();

  /// Empty if it is not mapped. Reading it raises SIGBUS once the file has shrunk.
  [[nodiscard]] std::span<std::byte> mapped() const { return mapping_.bytes(); }
  /// Whether the file system keeps it in memory, as tmpfs does.
  [[nodiscard]] bool is_memory() const { return probe_ == Probe::none; }
  /// Whether that byte is in the page cache, whoever owns the file.
  [[nodiscard]] bool is_resident(std::uint64_t offset) const;

  [[nodiscard]] Engine& engine() const { return *engine_; }
  [[nodiscard]] const FileHandle& file() const { return *file_; }
  [[nodiscard]] std::shared_ptr<const Reopened> reopened() const;
  /// Of direct reads.
  [[nodiscard]] std::size_t alignment() const { return alignment_; }

  mutable std::atomic<bool> direct_refused = false;
  mutable std::atomic<bool> has_noted_buffering = false;

 private:
  enum class Probe { none, mincore, trial_read };

  LocalChunk(const File& file, std::uint64_t size);
  static const LocalChunk& make(const Chunk& chunk);

  Context context_;
  Engine* engine_;
  std::shared_ptr<const FileHandle> file_;
  std::size_t alignment_ = 0;
  sdk::Budget::Claim claim_;
  sdk::Mapping mapping_;
  Probe probe_ = Probe::trial_read;
};

}  // namespace tenon::io
