#include "frameworks/io/gather/recurrence.hpp"

#include <algorithm>
#include <utility>

namespace tenon::io {

bool Recurrence::see(const Picks& picks) {
  constexpr std::size_t most_samples = 256;
  constexpr std::size_t least_share = 8;
  std::vector<std::uint64_t> sample(std::min(picks.size(), most_samples));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] = picks.source(i * picks.size() / sample.size());
  }
  std::unique_lock lock(mutex_);
  const std::vector<std::uint64_t> before = std::exchange(offsets_, std::move(sample));
  lock.unlock();
  std::size_t found = 0;
  for (std::size_t next = 0; const std::uint64_t offset : before) {
    while (next + 1 < picks.size() && picks.source(next) < offset) {
      ++next;
    }
    found += picks.source(next) == offset ? 1U : 0U;
  }
  return found != 0 && found * least_share >= before.size();
}

}  // namespace tenon::io
