#include <algorithm>
#include <cmath>
#include <numeric>

#include <tenon/sdk/guesses.hpp>

namespace tenon::table {
namespace {

constexpr std::size_t reach = 4;  // Guesses for each message that they rest on.
constexpr double widest_margin = 1U << 20U;
constexpr std::uint64_t least_gap = 128U << 10U;
constexpr std::uint64_t most_bytes = 16U << 20U;

/// The k-th message from here is about k means away, and the error grows with the root of k.
std::vector<io::ByteRange> guess_by_spread(io::ByteRange next, std::span<const std::uint64_t> sizes) {
  const auto count = static_cast<double>(sizes.size());
  const double mean = std::accumulate(sizes.begin(), sizes.end(), 0.0) / count;
  const double squares = std::accumulate(sizes.begin(), sizes.end(), 0.0, [mean](double sum, std::uint64_t size) {
    return sum + std::pow(static_cast<double>(size) - mean, 2);
  });
  std::vector<io::ByteRange> ranges{next};
  for (std::uint64_t k = 1, bytes = 0; k <= reach * sizes.size() && bytes < most_bytes; ++k) {
    const auto steps = static_cast<double>(k);
    const double margin = 3 * std::sqrt(squares / (count - 1) * (steps + steps * steps / count));
    if (margin > widest_margin) {
      break;
    }
    const std::uint64_t begin = next.offset + static_cast<std::uint64_t>(std::max(steps * mean - margin, 0.0));
    const std::uint64_t end = next.offset + static_cast<std::uint64_t>(steps * mean + margin) + next.size;
    if (begin > ranges.back().offset + ranges.back().size + least_gap) {
      ranges.push_back({begin, 0});
    }
    bytes += end - ranges.back().offset - ranges.back().size;
    ranges.back().size = end - ranges.back().offset;
  }
  return ranges;
}

}  // namespace

std::vector<io::ByteRange> guess_messages(io::ByteRange next, std::span<const std::uint64_t> sizes, bool is_slow) {
  sizes = sizes.last(std::min(sizes.size(), most_ahead / reach));
  const auto last_other = std::adjacent_find(sizes.rbegin(), sizes.rend(), std::not_equal_to());
  const auto alike = static_cast<std::size_t>(last_other - sizes.rbegin());
  if (is_slow && alike == 0 && !sizes.empty()) {
    return guess_by_spread(next, sizes);
  }
  std::vector<io::ByteRange> ranges{next};
  for (std::size_t k = 1; k <= reach * alike; ++k) {
    ranges.push_back({next.offset + k * sizes.back(), next.size});
  }
  return ranges;
}

}  // namespace tenon::table
