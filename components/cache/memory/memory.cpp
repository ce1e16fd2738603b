// The cache in shared memory, for nodes with no disk.
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <filesystem>

#include <tenon/cache/component.hpp>
#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/text.hpp>

namespace {

using namespace tenon;

constexpr Param<Path> dir{
    .name = "dir", .fallback = "/dev/shm", .level = 3, .help = "The tmpfs in which the cache lies."};

class Memory final : public cache::Component {
 public:
  using Component::Component;

  Rank query() override {
    struct statfs system{};
    const bool is_tmpfs = statfs(directory_.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC;
    const std::string cause = is_tmpfs ? obstacle_in(directory_) : "it is no tmpfs";
    return cause.empty() ? qualified(sdk::printable(directory_) + " is shared memory")
                         : disqualified(sdk::printable(directory_) + ": " + cause, "set cache_memory_dir to a tmpfs");
  }

  [[nodiscard]] std::string directory() const override { return directory_; }
  /// The kernel charges the pages to the writer's cgroup, and cannot drop them when the job needs its memory.
  [[nodiscard]] std::uint64_t room() const override { return std::min(Component::room(), sdk::available_memory()); }
  [[nodiscard]] double largest_share() const override { return 0.5; }

 private:
  std::string directory_ = std::filesystem::absolute(get(dir));
};

}  // namespace

TENON_COMPONENT(Memory, {.name = "memory", .priority = 20, .summary = "in shared memory", .version = TENON_VERSION},
                dir);
