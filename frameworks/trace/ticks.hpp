// A clock that takes a third of the time of the system's to read. All processes on a node share it.
#pragma once

#include <chrono>
#include <cstdint>

#include <tenon/base/api.hpp>

namespace tenon::detail {

inline std::uint64_t ticks_now() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
#endif
}

/// The CPUs of an old machine may disagree a little on the time.
inline std::uint64_t ticks_between(std::uint64_t start, std::uint64_t end) { return end > start ? end - start : 0; }

/// Measured against the system's clock, which takes some milliseconds in a process that has only just started.
TENON_API double seconds_per_tick();

}  // namespace tenon::detail
