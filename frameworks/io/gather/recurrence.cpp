#include <algorithm>
#include <bitset>
#include <unordered_map>
#include <utility>

#include <tenon/sdk/recurrence.hpp>

namespace tenon::io {

double Recurrence::see(std::size_t count, const std::function<std::uint64_t(std::size_t)>& key_of) {
  constexpr std::size_t most_samples = 256;
  constexpr unsigned filter_bits = 14;
  std::vector<std::uint64_t> sample(std::min(count, most_samples));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] = key_of(i * count / sample.size());
  }
  std::unique_lock lock(mutex_);
  const std::vector<std::uint64_t> before = std::exchange(sample_, std::move(sample));
  lock.unlock();

  const auto hash = [](std::uint64_t key) { return key * 0x9E3779B97F4A7C15 >> (64 - filter_bits); };
  std::bitset<1U << filter_bits> filter;  // It spares most keys a lookup.
  std::unordered_map<std::uint64_t, std::size_t> unseen;
  for (const std::uint64_t key : before) {
    filter[hash(key)] = true;
    ++unseen[key];
  }
  std::size_t found = 0;
  for (std::size_t i = 0; i < count && found < before.size(); ++i) {
    if (const std::uint64_t key = key_of(i); filter[hash(key)]) {
      const auto entry = unseen.find(key);
      found += entry == unseen.end() ? 0 : std::exchange(entry->second, 0);
    }
  }
  return before.empty() ? 0 : static_cast<double>(found) / static_cast<double>(before.size());
}

}  // namespace tenon::io
