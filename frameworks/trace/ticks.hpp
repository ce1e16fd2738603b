// A clock that takes a third of the time of the system's to read. All processes on a node share it.
#pragma once

#include <chrono>
#include <cstdint>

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

}  // namespace tenon::detail
