#include "file_output.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include <tenon/sdk/storage.hpp>
#include <tenon/sdk/text.hpp>

#include "file_names.hpp"

namespace tenon::storage {
namespace {

namespace fs = std::filesystem;
using local::make_directories;
using local::sync_directory;
using sdk::Descriptor;

constexpr std::string_view component = "storage/file";
constexpr int max_symbolic_links = 40;
constexpr std::size_t least_write = 256U << 10U;
constexpr std::size_t write_behind = 8U << 20U;
constexpr std::size_t cached_end = 256U << 20U;  // What lies before it is on the disk, and so can be dropped at once.

std::string proc_path(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

/// As far as this user may. What was granted to one group must not pass to another.
void inherit_permissions(int fd, const struct stat& old, const std::string& old_path) {
  constexpr const char* acl_name = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t acl_size = getxattr(old_path.c_str(), acl_name, acl.data(), acl.size());
  bool is_same = fchown(fd, old.st_uid, old.st_gid) == 0 || fchown(fd, static_cast<uid_t>(-1), old.st_gid) == 0;
  // With an ACL, the group's bits are only its mask. Without one, the directory's default must not come in.
  if (is_same && acl_size > 0) {
    is_same = fsetxattr(fd, acl_name, acl.data(), static_cast<std::size_t>(acl_size), 0) == 0;
  } else {
    fremovexattr(fd, acl_name);
  }
  const mode_t for_others = old.st_mode & 07U;
  fchmod(fd, is_same ? old.st_mode & 0777U : (old.st_mode & 0700U) | for_others << 3U | for_others);
}

}  // namespace

FileOutput::Place::~Place() {
  if (!temporary.empty()) {
    unlinkat(directory.get(), temporary.c_str(), 0);
  }
}

FileOutput::FileOutput(const Context& context, const std::string& path, const WriteOptions& options)
    : path_(path),
      replace_(options.replace),
      stays_cached_(options.stays_cached),
      mode_(options.mode),
      fd_(begin(options)),
      file_(context, fd_.get(), path) {}

Descriptor FileOutput::begin(const WriteOptions& options) {
  find_place();
  replaced_ = inspect_target();
  // One that gets its permissions at the commit is private until then.
  const mode_t mode = replaced_ || mode_ ? 0600 : options.creation_mode.value_or(0666) & 0777U;
  Descriptor file(openat(place_.directory.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
  if (file && access(proc_path(file).c_str(), F_OK) == 0) {
    return file;
  }
  std::string name = sdk::temporary_name();
  file = Descriptor(openat(place_.directory.get(), name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
  require(static_cast<bool>(file));
  place_.temporary = std::move(name);
  return file;
}

/// Through symbolic links, as `cp` writes: the link stays, and what it leads to is replaced.
void FileOutput::find_place() {
  // The kernel goes first, since it may forbid a stranger's link in a shared directory.
  require(faccessat(AT_FDCWD, path_.c_str(), F_OK, AT_EACCESS) == 0 || errno == ENOENT);
  fs::path target = path_;
  std::error_code error;
  for (int links = 0; fs::is_symlink(target, error) && links < max_symbolic_links; ++links) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  const fs::path directory = target.has_parent_path() ? target.parent_path() : ".";
  place_.name = target.filename();
  if (place_.name.empty()) {
    refuse("that is the name of a directory");
  }
  require(make_directories(directory));
  place_.directory = Descriptor(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  require(static_cast<bool>(place_.directory));
}

std::optional<struct stat> FileOutput::inspect_target() const {
  struct stat status{};
  if (fstatat(place_.directory.get(), place_.name.c_str(), &status, 0) != 0) {
    require(errno == ENOENT);
    return std::nullopt;
  }
  if (!S_ISREG(status.st_mode)) {
    refuse(S_ISDIR(status.st_mode) ? "it is a directory" : "it is a device or pipe, which cannot be replaced");
  }
  errno = EEXIST;
  require(replace_);
  // A rename would replace even a write-protected file.
  require(faccessat(place_.directory.get(), place_.name.c_str(), W_OK, AT_EACCESS) == 0);
  return status;
}

void FileOutput::write(std::span<const std::byte> bytes) {
  if (held_.size() + bytes.size() >= least_write) {
    store(held_);
    held_.clear();
  }
  if (bytes.size() < least_write) {
    held_.insert(held_.end(), bytes.begin(), bytes.end());
  } else {
    store(bytes);
  }
}

void FileOutput::store(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto some = bytes.first(std::min(bytes.size(), write_behind - size_ % write_behind));
    file_.write(size_, some);
    size_ += some.size();
    bytes = bytes.subspan(some.size());
    // The disk works while more is written, so that the commit has little left to wait for. Errors show there.
    if (size_ % write_behind == 0) {
      sync_file_range(fd_.get(), static_cast<off_t>(size_ - write_behind), write_behind, SYNC_FILE_RANGE_WRITE);
      if (!stays_cached_ && size_ > cached_end) {
        posix_fadvise(fd_.get(), 0, static_cast<off_t>(size_ - cached_end), POSIX_FADV_DONTNEED);
      }
    }
  }
}

void FileOutput::commit() {
  store(held_);
  if (const auto now = inspect_target()) {
    replaced_ = now;
  }
  if (mode_) {
    fchmod(fd_.get(), *mode_ & 0777U);
  } else if (replaced_) {
    inherit_permissions(fd_.get(), *replaced_, path_);
  }
  file_.sync();
  publish();
  if (!sync_directory(place_.directory.get(), ".")) {
    const int error = errno;
    throw Error(
        Code::outcome_unknown,
        fmt::format("{} is in place, but may not survive a crash: {}", sdk::printable(path_), sdk::errno_text(error)),
        error, component);
  }
}

void FileOutput::publish() {
  const int directory = place_.directory.get();
  const char* const name = place_.name.c_str();
  if (place_.temporary.empty()) {
    // A link cannot replace, so a name that is taken needs a temporary one for a moment.
    const std::string unnamed = proc_path(fd_);
    if (linkat(AT_FDCWD, unnamed.c_str(), directory, name, AT_SYMLINK_FOLLOW) == 0) {
      return;
    }
    require(errno == EEXIST && replace_);
    std::string temporary = sdk::temporary_name();
    require(linkat(AT_FDCWD, unnamed.c_str(), directory, temporary.c_str(), AT_SYMLINK_FOLLOW) == 0);
    place_.temporary = std::move(temporary);
  }
  const char* const temporary = place_.temporary.c_str();
  if (replace_ ? renameat(directory, temporary, directory, name) == 0
               : renameat2(directory, temporary, directory, name, RENAME_NOREPLACE) == 0) {
    place_.temporary.clear();
    return;
  }
  // NFS lacks RENAME_NOREPLACE, but has links.
  require(!replace_ && errno != EEXIST && linkat(directory, temporary, directory, name, 0) == 0);
}

void FileOutput::refuse(std::string_view cause) const {
  throw Error(Code::invalid_argument, fmt::format("cannot write {}: {}", sdk::printable(path_), cause), 0, component);
}

void FileOutput::require(bool succeeded) const {
  if (!succeeded) {
    const int error = errno;
    throw Error::from_errno(error, "cannot write " + sdk::printable(path_), component);
  }
}

}  // namespace tenon::storage
