// What reads through the page cache have really taken from a disk.
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>

namespace tenon::io {

/// Counts from its construction, and leaves out what was resident.
class DiskMeter {
 public:
  /// What this thread has read, with the kernel's read-ahead.
  [[nodiscard]] std::uint64_t bytes() const { return read_by(RUSAGE_THREAD) - thread_; }

  /// For reads of `asked` bytes that a queue may have given to other threads, which also work for others.
  [[nodiscard]] std::uint64_t bytes_for(std::uint64_t asked) const {
    return std::max(bytes(), std::min(asked, read_by(RUSAGE_SELF) - process_));
  }

 private:
  static std::uint64_t read_by(decltype(RUSAGE_SELF) who) {
    constexpr std::uint64_t block = 512;
    rusage usage{};
    getrusage(who, &usage);
    return static_cast<std::uint64_t>(usage.ru_inblock) * block;
  }

  std::uint64_t thread_ = read_by(RUSAGE_THREAD);
  std::uint64_t process_ = read_by(RUSAGE_SELF);
};

}  // namespace tenon::io
