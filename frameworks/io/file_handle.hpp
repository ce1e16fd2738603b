// One open file, which may do without a descriptor between reads.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <memory>
#include <string>

#include <tenon/io/file.hpp>
#include <tenon/sdk/budget.hpp>
#include <tenon/sdk/descriptor.hpp>

namespace tenon::io {

/// Thread-safe. If it has no descriptor, a call throws `Code::changed` once the path no longer leads to the same file.
class FileHandle {
 public:
  FileHandle(const std::string& path, Access access);
  /// Uses a duplicate of `fd`.
  FileHandle(int fd, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] dev_t file_system() const { return opened_.st_dev; }

  [[nodiscard]] std::shared_ptr<const sdk::Descriptor> descriptor() const;
  /// The same file for reading, with flags and advice of its own. Empty, with errno set, if the system refuses.
  [[nodiscard]] sdk::Descriptor reopen(int flags) const;

  /// See `File::status`.
  [[nodiscard]] FileStatus status() const;
  /// After a read or write that may have reached a file server.
  void count_transfer() const { ++transfers_; }
  /// See `File::identity`.
  [[nodiscard]] std::string identity() const;

 private:
  void adopt(int fd);
  void close_if_scarce();
  [[nodiscard]] FileStatus known_status() const;
  [[nodiscard]] FileStatus fresh_status() const;
  [[nodiscard]] struct stat inode() const;
  [[nodiscard]] bool is_same(const struct stat& other) const;
  [[nodiscard]] Error replaced(int error) const;

  std::string name_;
  sdk::Budget::Claim claim_;
  std::shared_ptr<const sdk::Descriptor> fd_;
  std::string path_;  // Absolute, and set only when there is no descriptor.
  struct stat opened_{};
  mutable std::atomic<std::uint64_t> transfers_ = 1;
  mutable std::atomic<std::uint64_t> transfers_before_status_ = 0;
};

}  // namespace tenon::io
