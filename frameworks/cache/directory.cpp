#include "frameworks/cache/directory.hpp"

#include <fcntl.h>

#include <cerrno>
#include <filesystem>

#include <fmt/format.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/sha256.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::cache {

std::string users_directory(const std::string& place) {
  return std::filesystem::path(place) / fmt::format("tenon-cache-{}", geteuid());
}

bool is_private_directory(const struct stat& status) {
  return S_ISDIR(status.st_mode) && status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

sdk::Descriptor open_private_directory(const std::string& path) {
  constexpr int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  sdk::Descriptor directory(open(path.c_str(), flags));
  if (std::error_code shows_later; !directory) {
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), shows_later);
    if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) {
      directory = sdk::Descriptor(open(path.c_str(), flags));
    }
  }
  struct stat status{};
  if (!directory || fstat(directory.get(), &status) != 0) {
    const int error = errno;
    throw Error::from_errno(error, "cannot use " + sdk::printable(path));
  }
  if (!is_private_directory(status)) {
    throw Error(Code::permission_denied, sdk::printable(path) + " belongs to another user, or is open to others");
  }
  return directory;
}

const std::string& boot_prefix() {
  // Never destroyed, since threads may still be working while the process exits.
  static const auto* const prefix =
      new std::string(sdk::digest(sdk::read_file("/proc/sys/kernel/random/boot_id", 64)) + '-');
  return *prefix;
}

std::string file_name(std::string_view key) {
  const std::string hash = sdk::sha256(sdk::pack(TENON_VERSION, key));
  return fmt::format("{}{:02x}", boot_prefix(), fmt::join(std::as_bytes(std::span(hash).first(20)), ""));
}

}  // namespace tenon::cache
