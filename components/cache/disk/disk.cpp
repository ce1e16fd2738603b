// The cache on a local disk.
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include <fmt/core.h>

#include <tenon/cache/component.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

namespace {

using namespace tenon;

constexpr Param<Path> dir{
    .name = "dir",
    .level = 1,
    .help = "Where the cache lies. Empty means the first of $TMPDIR, /var/tmp and /tmp that is a local disk."};

/// Only known file systems count, since a cluster's own may have any number.
std::string why_no_local_disk(const std::string& path) {
  constexpr unsigned zfs = 0x2FC12FC1;
  constexpr unsigned bcachefs = 0xCA451A4E;
  constexpr std::array<unsigned, 7> local{
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, zfs, bcachefs};
  struct statfs system{};
  if (statfs(path.c_str(), &system) != 0) {
    return sdk::errno_text(errno);
  }
  const auto type = static_cast<unsigned>(system.f_type);
  if (type == TMPFS_MAGIC || type == RAMFS_MAGIC) {
    return "it is a memory file system";
  }
  return std::ranges::count(local, type) != 0 ? "" : "it is a network file system, or not known to be local";
}

class Disk final : public cache::Component {
 public:
  using Component::Component;

  // A job's TMPDIR differs from run to run, so the reason has only its name.
  Rank query() override {
    std::vector<std::string> causes;
    for (const auto& [name, path] : candidates()) {
      std::string cause = why_no_local_disk(path);
      if (cause = cause.empty() ? obstacle_in(path) : cause; cause.empty()) {
        directory_ = std::filesystem::absolute(path);
        return qualified(name + " is a local disk");
      }
      causes.push_back(fmt::format("{}: {}", name, cause));
    }
    if (const std::string named = get(dir); !named.empty()) {
      log().warn(fmt::format("the node's cache cannot lie in {} ({})", sdk::printable(named), causes.front()));
    }
    return disqualified(sdk::join(causes, "; "), "set cache_disk_dir to a directory on a local disk");
  }

  [[nodiscard]] std::string directory() const override { return directory_; }

 private:
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> candidates() const {
    if (const std::string named = get(dir); !named.empty()) {
      std::error_code shows_later;
      std::filesystem::create_directories(named, shows_later);
      return {{"cache_disk_dir", named}};
    }
    std::vector<std::pair<std::string, std::string>> usual{{"/var/tmp", "/var/tmp"}, {"/tmp", "/tmp"}};
    if (const std::string_view own = sdk::environment("TMPDIR"); !own.empty()) {
      usual.emplace(usual.begin(), "$TMPDIR", own);
    }
    return usual;
  }

  std::string directory_;
};

}  // namespace

TENON_COMPONENT(Disk, {.name = "disk", .priority = 50, .summary = "on a local disk", .version = TENON_VERSION}, dir);
