#include "frameworks/io/file_handle.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <filesystem>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "frameworks/io/reopened.hpp"

namespace tenon::io {
namespace {

using sdk::Descriptor;
using sdk::printable;

// The limit on descriptors is for the process, so all contexts share this.
constinit sdk::Budget open_files;

std::chrono::nanoseconds since_epoch(std::int64_t seconds, std::int64_t nanoseconds) {
  return std::chrono::seconds(seconds) + std::chrono::nanoseconds(nanoseconds);
}

/// O_NONBLOCK keeps a FIFO from hanging the open. It must go again, or io_uring answers EAGAIN to every cache miss.
int open_without_hanging(const std::string& path, int flags) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666);
  if (fd >= 0) {
    fcntl(fd, F_SETFL, flags);
  }
  return fd;
}

}  // namespace

FileHandle::FileHandle(const std::string& path, Access access) : name_(path) {
  if (path.find('\0') != std::string::npos) {
    throw Error(Code::invalid_argument, fmt::format("cannot open {}: a path cannot hold NUL", printable(path)));
  }
  const int flags = access == Access::read ? O_RDONLY : access == Access::update ? O_RDWR : O_RDWR | O_CREAT | O_TRUNC;
  adopt(open_without_hanging(path, flags));
  if (access == Access::read && S_ISREG(opened_.st_mode)) {
    close_if_scarce();
  }
}

FileHandle::FileHandle(int fd, std::string name) : name_(std::move(name)) { adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

void FileHandle::adopt(int fd) {
  Descriptor file(fd);
  if (!file || fstat(file.get(), &opened_) != 0) {
    const int error = errno;
    throw Error::from_errno(error, "cannot open " + printable(name_));
  }
  if (!S_ISREG(opened_.st_mode) && !S_ISBLK(opened_.st_mode)) {
    throw Error(
        Code::invalid_argument,
        fmt::format("cannot open {}: it is {}", printable(name_),
                    S_ISDIR(opened_.st_mode) ? "a directory" : "a pipe or device, and cannot be read at offsets"));
  }
  fd_ = std::make_shared<const Descriptor>(std::move(file));
}

void FileHandle::close_if_scarce() {
  constexpr std::uint64_t always_open = 16;  // An application's own sockets must not cost a few tables theirs.
  claim_ = open_files.claim(1, are_descriptors_scarce(fd_->get()) ? always_open : UINT64_MAX);
  if (claim_) {
    return;
  }
  std::error_code unreachable;
  const std::string path = std::filesystem::canonical(name_, unreachable);
  if (struct stat named{}; stat(path.c_str(), &named) == 0 && is_same(named)) {
    path_ = path;
    fd_.reset();
  }
}

bool FileHandle::is_same(const struct stat& other) const {
  return other.st_dev == opened_.st_dev && other.st_ino == opened_.st_ino;
}

Error FileHandle::replaced(int error) const {
  return {Code::changed,
          fmt::format("{} was replaced or removed{}; open it again", printable(name_),
                      error == ESTALE ? " by another node" : " after it was opened"),
          error};
}

Descriptor FileHandle::reopen(int flags) const {
  // Through /proc it is the same inode even if the path now leads elsewhere.
  Descriptor file(open_without_hanging(fd_ ? fmt::format("/proc/self/fd/{}", fd_->get()) : path_, O_RDONLY | flags));
  if (struct stat now{}; !fd_ && (file ? fstat(file.get(), &now) != 0 || !is_same(now) : errno == ENOENT)) {
    throw replaced(0);
  }
  return file;
}

std::shared_ptr<const Descriptor> FileHandle::descriptor() const {
  if (fd_) {
    return fd_;
  }
  Descriptor file = reopen(0);
  if (const int error = errno; !file) {
    throw Error::from_errno(error, "cannot open " + printable(name_));
  }
  return std::make_shared<const Descriptor>(std::move(file));
}

struct stat FileHandle::inode() const {
  struct stat now{};
  const int error = (fd_ ? fstat(fd_->get(), &now) : stat(path_.c_str(), &now)) == 0 ? 0 : errno;
  if (error == ESTALE || (!fd_ && (error == ENOENT || (error == 0 && !is_same(now))))) {
    throw replaced(error == ESTALE ? error : 0);
  }
  if (error != 0) {
    throw Error::from_errno(error, "cannot get the size of " + printable(name_));
  }
  return now;
}

// What the page cache holds is as fresh as the kernel's attribute cache, so that may answer after a resident batch.
FileStatus FileHandle::status() const {
  const std::uint64_t transfers = transfers_;
  if (transfers == transfers_before_status_) {
    return known_status();
  }
  const FileStatus fresh = fresh_status();
  transfers_before_status_ = transfers;
  return fresh;
}

FileStatus FileHandle::known_status() const {
  const struct stat now = inode();
  auto size = static_cast<std::uint64_t>(now.st_size);
  if (S_ISBLK(now.st_mode) && ioctl(fd_->get(), BLKGETSIZE64, &size) != 0) {
    const int error = errno;
    throw Error::from_errno(error, "cannot get the size of " + printable(name_));
  }
  return {.size = size,
          .modified = since_epoch(now.st_mtim.tv_sec, now.st_mtim.tv_nsec),
          .changed = since_epoch(now.st_ctim.tv_sec, now.st_ctim.tv_nsec),
          .links = now.st_nlink};
}

// fstat may answer from the attribute cache of NFS, which learns of other nodes' writes up to a minute late.
FileStatus FileHandle::fresh_status() const {
  constexpr unsigned wanted = STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME | STATX_NLINK;
  struct statx now{};
  if (statx(fd_ ? fd_->get() : AT_FDCWD, path_.c_str(), AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, wanted, &now) == 0) {
    if ((now.stx_mask & wanted) == wanted && S_ISREG(opened_.st_mode) && (fd_ || now.stx_ino == opened_.st_ino)) {
      return {.size = now.stx_size,
              .modified = since_epoch(now.stx_mtime.tv_sec, now.stx_mtime.tv_nsec),
              .changed = since_epoch(now.stx_ctime.tv_sec, now.stx_ctime.tv_nsec),
              .links = now.stx_nlink};
    }
  } else if (errno == ESTALE) {
    throw replaced(ESTALE);
  }
  return known_status();  // Older kernels and containers have no statx.
}

// Every client of a shared file system sees the same inode number. Copies may agree in that and in their modification
// time, but nobody can set the change time.
std::string FileHandle::identity() const {
  const struct stat now = inode();
  return !S_ISREG(now.st_mode) ? ""
                               : fmt::format("{} {} {}.{} {}.{}", now.st_ino, now.st_size, now.st_mtim.tv_sec,
                                             now.st_mtim.tv_nsec, now.st_ctim.tv_sec, now.st_ctim.tv_nsec);
}

}  // namespace tenon::io
