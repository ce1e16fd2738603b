// Direct reads leave nothing in the page cache, which is right only for rows that are not asked for again soon.
#pragma once

#include <mutex>
#include <vector>

#include "frameworks/io/gather/planner.hpp"

namespace tenon::io {

/// Thread-safe.
class Recurrence {
 public:
  /// Whether a good share of the last batch's rows are among these too. It remembers a sample of these for the next.
  bool see(const Picks& picks);

 private:
  std::mutex mutex_;
  std::vector<std::uint64_t> offsets_;
};

}  // namespace tenon::io
