// Finding out whether the same rows are asked for batch after batch, which makes them worth keeping.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include <tenon/base/api.hpp>

namespace tenon::io {

/// Thread-safe.
class TENON_API Recurrence {
 public:
  /// Estimates the share of the last batch that is in this one too. `key_of(i)` tells the i-th of `count` rows apart.
  double see(std::size_t count, const std::function<std::uint64_t(std::size_t)>& key_of);

 private:
  std::mutex mutex_;
  std::vector<std::uint64_t> sample_;
};

}  // namespace tenon::io
