#include "frameworks/io/gather/cache_load.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include <tenon/sdk/wait.hpp>

#include "frameworks/io/gather/disk_meter.hpp"
#include "frameworks/io/gather/local_chunk.hpp"

namespace tenon::io {

std::shared_ptr<CacheLoad> CacheLoad::start(Engine& engine, std::span<const ChunkRange> ranges) {
  auto load = std::make_shared<CacheLoad>(ranges, engine.tuning.mmap);
  for (std::size_t left = std::min<std::size_t>(engine.tuning.load_threads, load->unclaimed_.size()); left != 0;
       --left) {
    engine.loaders.post([load] { load->work(); });
  }
  return load;
}

CacheLoad::CacheLoad(std::span<const ChunkRange> ranges, bool maps) : maps_(maps) {
  constexpr std::uint64_t huge_page = sdk::Mapping::huge_page;
  constexpr std::uint64_t step = 8 * huge_page;
  for (const ChunkRange& range : ranges) {
    for (std::uint64_t offset = range.begin / huge_page * huge_page; offset < range.end; offset += step) {
      unclaimed_.push_back({LocalChunk::handle_of(*range.chunk), offset, std::min(step, range.end - offset)});
      remaining_ += unclaimed_.back().size;
    }
  }
}

std::uint64_t CacheLoad::remaining() {
  const std::scoped_lock lock(mutex_);
  return remaining_;
}

void CacheLoad::wait() {
  work();  // The loaders may all be busy with another table.
  sdk::wait_until(sdk::never, [this](auto time) {
    std::unique_lock lock(mutex_);
    return finished_.wait_for(lock, time, [this] { return remaining_ == 0; });
  });
}

void CacheLoad::abandon() {
  const std::scoped_lock lock(mutex_);
  for (; !unclaimed_.empty(); unclaimed_.pop_back()) {
    remaining_ -= unclaimed_.back().size;
  }
}

void CacheLoad::work() {
  std::unique_lock lock(mutex_);
  while (!unclaimed_.empty()) {
    const Step step = std::move(unclaimed_.front());
    unclaimed_.pop_front();
    lock.unlock();
    const DiskMeter meter;
    load(step);
    fetched_.add(meter.bytes());
    lock.lock();
    remaining_ -= step.size;
    if (remaining_ == 0) {
      finished_.notify_all();
    }
    lock.unlock();
    sdk::interruption_point();
    lock.lock();
  }
}

/// Neither way raises SIGBUS on a file that shrinks. Errors are left for the gather that needs the bytes.
void CacheLoad::load(const Step& step) const try {
  const auto fd = step.file->descriptor();
  if (const auto mapping = maps_ ? sdk::Mapping::of_file(fd->get(), step.offset, step.size) : sdk::Mapping()) {
    mapping.advise(MADV_HUGEPAGE);  // Huge pages make both the load and later gathers faster.
    if (madvise(mapping.bytes().data(), step.size, sdk::Mapping::populate_read) == 0) {
      return;
    }
  }
  std::array<std::byte, 128U << 10U> ignored{};
  for (std::uint64_t offset = step.offset; offset < step.offset + step.size; offset += ignored.size()) {
    if (pread(fd->get(), ignored.data(), ignored.size(), static_cast<off_t>(offset)) <= 0) {
      return;
    }
  }
} catch (const Error&) {
  return;
}

}  // namespace tenon::io
