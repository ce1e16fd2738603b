#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <array>
#include <cerrno>

#include <tenon/cache/component.hpp>
#include <tenon/sdk/descriptor.hpp>

#include "frameworks/cache/directory.hpp"
#include "frameworks/cache/params.hpp"

namespace tenon::cache {
namespace {

std::uint64_t free_bytes(const std::string& directory) {
  struct statvfs system{};
  return statvfs(directory.c_str(), &system) == 0 ? std::uint64_t{system.f_bavail} * system.f_frsize : 0;
}

}  // namespace

const Framework& framework() {
  static constexpr std::array declared{params::size.info()};
  static constexpr Framework cache{.name = Component::framework_name,
                                   .abi = Component::framework_abi,
                                   .summary = "what this node has fetched, for all its workers and later jobs",
                                   .params = declared,
                                   .home = tenon_installation,
                                   .optional = true,
                                   .siblings = tenon_application};
  return cache;
}

std::uint64_t Component::room() const { return free_bytes(directory()); }

std::string Component::obstacle_in(const std::string& directory) {
  constexpr std::uint64_t least_room = 16U << 20U;
  if (struct stat own{}; lstat(users_directory(directory).c_str(), &own) == 0) {
    return is_private_directory(own) ? "" : "this user's directory in it belongs to another, or is open to others";
  }
  if (faccessat(AT_FDCWD, (directory + '/').c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
    return sdk::errno_text(errno);
  }
  return free_bytes(directory) < least_room ? "it is full" : "";
}

}  // namespace tenon::cache
