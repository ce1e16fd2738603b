#include "frameworks/io/gather/residency.hpp"

#include <random>

#include "frameworks/io/gather/local_chunk.hpp"

namespace tenon::io {

std::uint64_t random_number() {
  thread_local std::mt19937_64 random(static_cast<std::uint64_t>(sdk::Clock::now().time_since_epoch().count()));
  return random();
}

Resident sample_residency(const Layout& layout, std::size_t count, std::size_t samples,
                          const std::function<std::uint64_t(std::size_t)>& offset_of) {
  // So many misses before any hit mean a cold file, and each further one could cost a read.
  constexpr std::size_t misses_to_give_up = 8;
  // A prime above any number of samples, so that its multiples visit every stretch.
  constexpr std::size_t stride = 167;
  std::size_t hits = 0;
  for (std::size_t i = 0; i < samples && (hits > 0 || i < misses_to_give_up); ++i) {
    // One from each stretch of the batch, in an order that spreads the first few over all of it.
    const std::size_t stretch = i * stride % samples;
    const ChunkRange byte = layout.find(offset_of((stretch * count + random_number() % count) / samples));
    hits += byte.chunk == nullptr || LocalChunk::of(*byte.chunk).is_resident(byte.begin) ? 1U : 0U;
  }
  return hits == samples           ? Resident::all
         : hits == 0               ? Resident::none
         : hits * 4 >= samples * 3 ? Resident::most
                                   : Resident::some;
}

}  // namespace tenon::io
