#include "frameworks/io/gather/used_chunks.hpp"

#include <algorithm>
#include <bit>

namespace tenon::io {

UsedChunks::UsedChunks(std::size_t chunks, std::size_t items)
    : seen_(std::bit_ceil(std::min(2 * chunks, 4 * items) | 1U)) {}

void UsedChunks::list(const Chunk& chunk) {
  const std::scoped_lock lock(mutex_);
  chunks_.push_back(&chunk);
  if (chunks_.size() > 2 * distinct_ + 4096) {
    drop_duplicates();
  }
}

void UsedChunks::drop_duplicates() {
  std::ranges::sort(chunks_);
  chunks_.erase(std::unique(chunks_.begin(), chunks_.end()), chunks_.end());
  distinct_ = chunks_.size();
}

void UsedChunks::require_unchanged(Copiers& copiers) {
  constexpr std::size_t check_cost = 8192;  // In bytes that are copied in the same time.
  drop_duplicates();
  const auto remote = std::ranges::find_if(chunks_, &Chunk::service);
  if (remote != chunks_.end()) {
    (*remote)->service()->requests.for_each(chunks_.size(), [this](std::size_t i) { chunks_[i]->require_unchanged(); });
    return;
  }
  copiers.share(chunks_.size(), check_cost, [this](std::size_t first, std::size_t last) {
    std::ranges::for_each(std::span(chunks_).subspan(first, last - first), &Chunk::require_unchanged);
  });
}

}  // namespace tenon::io
