#include "writers.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/header_reader.hpp>
#include <tenon/sdk/system.hpp>

namespace tenon::table::hdf5 {
namespace {

bool is_locked(const std::string& path) {
  const std::string_view locking = sdk::environment("HDF5_USE_FILE_LOCKING");
  if (locking == "FALSE" || locking == "0") {
    return false;
  }
  const sdk::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const bool is_taken = flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  flock(file.get(), LOCK_UN);  // A child that was forked meanwhile would keep it.
  return is_taken;
}

/// From version 3, the superblock says so until the writer closes the file. It follows a user block of any power of
/// two.
bool is_marked_open(HeaderReader header) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  constexpr std::uint64_t flags_at = 11;
  constexpr unsigned writing = 0b101;
  for (std::uint64_t at = 0; at + flags_at < header.file().size(); at = std::max<std::uint64_t>(2 * at, 512)) {
    if (header.read(at, signature.size()) == signature) {
      return header.number<std::uint8_t>(at + signature.size()) >= 3 &&
             (header.number<std::uint8_t>(at + flags_at) & writing) != 0;
    }
  }
  return false;
}

}  // namespace

void refuse_if_being_written(const Location& location) {
  if (location.uri.scheme == "file" && is_locked(location.uri.path)) {
    refuse("it is still being written: a program has it open, and holds its lock");
  }
  if (is_marked_open(HeaderReader(*location.file, location.head))) {
    refuse(
        "it is still being written, or its writer died before closing it. If you trust what it holds, 'h5clear -s' "
        "removes that mark");
  }
}

}  // namespace tenon::table::hdf5
