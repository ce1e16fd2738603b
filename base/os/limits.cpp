#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::sdk {
namespace {

using std::filesystem::path;

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// The number after the word `key` in a file, or its first word if `key` is empty.
std::optional<std::uint64_t> number_in(const path& file, std::string_view key = {}) {
  std::ifstream words(file);
  std::string word;
  while (!key.empty() && words >> word && word != key) {
  }
  return words >> word ? to_number<std::uint64_t>(word) : std::nullopt;
}

std::uint64_t room_in(const path& group) {
  std::uint64_t limit = unlimited;
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    limit = std::min(limit, number_in(group / file).value_or(unlimited));
  }
  const path stat = group / "memory.stat";
  const auto anonymous = number_in(stat, "anon");
  const std::uint64_t taken =
      anonymous ? *anonymous + number_in(stat, "shmem").value_or(0)
                : number_in(stat, "total_rss").value_or(0) + number_in(stat, "total_shmem").value_or(0);
  return limit - std::min(limit, taken);
}

/// Under cgroup v2 both numbers are in one file. No quota is "max" or -1.
std::uint64_t cpus_in(const path& group) {
  const auto quota = number_in(group / "cpu.max");
  const auto period =
      quota ? number_in(group / "cpu.max", std::to_string(*quota)) : number_in(group / "cpu.cfs_period_us");
  const auto time = quota ? quota : number_in(group / "cpu.cfs_quota_us");
  return time && period && *period != 0 ? (*time + *period - 1) / *period : unlimited;
}

/// Slurm limits an ancestor, and a container shows only the root, so every level counts.
std::uint64_t least_in_groups(const std::string& root, std::string_view controller,
                              std::uint64_t (*limit_in)(const path&)) {
  std::uint64_t least = unlimited;
  std::ifstream memberships(root + "/proc/self/cgroup");
  // Each line is "ID:CONTROLLERS:PATH", with no controllers under cgroup v2.
  for (std::string id, controllers, own; std::getline(memberships, id, ':') &&
                                         std::getline(memberships, controllers, ':') &&
                                         std::getline(memberships, own);) {
    if (!controllers.empty() && std::ranges::count(split(controllers), controller) == 0) {
      continue;
    }
    path group = path(root + "/sys/fs/cgroup") / controllers;
    least = std::min(least, limit_in(group));
    for (const path& level : path(own).relative_path()) {
      least = std::min(least, limit_in(group /= level));
    }
  }
  return least;
}

}  // namespace

std::uint64_t available_memory(const std::string& root) {
  return std::min(number_in(root + "/proc/meminfo", "MemAvailable:").value_or(0) * 1024,
                  least_in_groups(root, "memory", room_in));
}

void require_memory(std::uint64_t bytes) {
  constexpr double mib = 1U << 20U;
  if (const std::uint64_t room = available_memory() / 10 * 9; bytes > room) {
    throw Error(Code::out_of_memory,
                fmt::format("it needs {:.0f} MiB of host memory, and the node and the job's cgroup can spare {:.0f}",
                            static_cast<double>(bytes) / mib, static_cast<double>(room) / mib));
  }
}

unsigned cpu_quota(const std::string& root) {
  return static_cast<unsigned>(
      std::min<std::uint64_t>(least_in_groups(root, "cpu", cpus_in), std::numeric_limits<unsigned>::max()));
}

std::uint64_t mapping_limit() { return number_in("/proc/sys/vm/max_map_count").value_or(65530); }

}  // namespace tenon::sdk
