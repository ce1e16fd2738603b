// Reading ranges of files into the page cache, in the background.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

#include <tenon/io/layout.hpp>
#include <tenon/trace/account.hpp>

#include "frameworks/io/engine.hpp"

namespace tenon::io {

/// It keeps the files' handles, and has mappings of its own, so their chunks may be destroyed at any time.
class CacheLoad {
 public:
  static std::shared_ptr<CacheLoad> start(Engine& engine, std::span<const ChunkRange> ranges);
  CacheLoad(std::span<const ChunkRange> ranges, bool maps);

  /// The bytes that have not arrived yet.
  [[nodiscard]] std::uint64_t remaining();
  void wait();
  void abandon();

 private:
  struct Step {
    std::shared_ptr<const FileHandle> file;
    std::uint64_t offset;
    std::size_t size;
  };

  void work();
  void load(const Step& step) const;

  bool maps_;
  trace::Fetched fetched_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::deque<Step> unclaimed_;
  std::uint64_t remaining_ = 0;
};

}  // namespace tenon::io
