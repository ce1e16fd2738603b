#include "frameworks/io/gather/residency.hpp"

#include <random>

#include "frameworks/io/gather/local_chunk.hpp"

namespace tenon::io {

std::uint64_t random_number() {
  thread_local std::mt19937_64 random(static_cast<std::uint64_t>(sdk::Clock::now().time_since_epoch().count()));
  return random();
}

std::size_t count_misses(const Layout& layout, std::size_t count, std::size_t samples, std::size_t enough,
                         const std::function<std::uint64_t(std::size_t)>& offset_of) {
  // A prime above any number of samples, so that its multiples visit every stretch.
  constexpr std::size_t stride = 1669;
  std::size_t misses = 0;
  for (std::size_t i = 0; i < samples && misses < enough; ++i) {
    // One from each stretch of the batch, in an order that spreads the first few over all of it.
    const std::size_t stretch = i * stride % samples;
    const ChunkRange byte = layout.find(offset_of((stretch * count + random_number() % count) / samples));
    misses += byte.chunk == nullptr || LocalChunk::of(*byte.chunk).is_resident(byte.begin) ? 0U : 1U;
  }
  return misses;
}

}  // namespace tenon::io
