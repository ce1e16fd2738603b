#include "frameworks/table/device/host_rows.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>

#include "frameworks/io/gather/cgroup_limits.hpp"

namespace tenon::table {
namespace {

constexpr std::uint64_t step_bytes = 16U << 20U;
constexpr double mib = 1U << 20U;

void require_room(std::uint64_t bytes) {
  if (const std::uint64_t room = io::cacheable_bytes() / 10 * 9; bytes > room) {
    throw Error(Code::out_of_memory,
                fmt::format("it needs {:.0f} MiB of host memory, and the node and the job's cgroup can spare {:.0f}",
                            static_cast<double>(bytes) / mib, static_cast<double>(room) / mib));
  }
}

/// Unlike the page cache, those do not count as available.
std::uint64_t bytes_on_tmpfs(const OpenMember& member) {
  std::uint64_t bytes = 0;
  for (const storage::Reader& it : member.files()) {
    struct statfs system{};
    struct stat file{};
    const char* const path = it.file() == nullptr ? "" : it.file()->name().c_str();
    if (statfs(path, &system) == 0 && system.f_type == TMPFS_MAGIC && stat(path, &file) == 0) {
      bytes += static_cast<std::uint64_t>(file.st_blocks) * S_BLKSIZE;
    }
  }
  return bytes;
}

void flush(const io::File& file) try { file.sync(); } catch (const Error& error) {
  if (error.native_code() != EINVAL && error.native_code() != EROFS) {  // As from a file system that cannot be written.
    throw;
  }
}

sdk::Mapping required(sdk::Mapping mapping, std::uint64_t bytes) {
  if (const int error = errno; !mapping) {
    throw Error::from_errno(error, fmt::format("cannot map its {:.0f} MiB", static_cast<double>(bytes) / mib));
  }
  return mapping;
}

}  // namespace

HostRows::HostRows(const OpenMember& member)
    : HostRows(member, member.segments().empty() || std::ranges::any_of(member.segments(), [](const Segment& it) {
                         return it.object.file() == nullptr;
                       })) {}

HostRows::HostRows(const OpenMember& member, bool copies) : is_copy(copies) {
  if (!is_copy) {
    map(member);
    const std::uint64_t bytes =
        std::transform_reduce(regions.begin(), regions.end(), std::uint64_t{0}, std::plus(), std::ranges::size);
    require_room(bytes - std::min(bytes, bytes_on_tmpfs(member)));
    return;
  }
  const std::uint64_t bytes = member.rows() * member.row_bytes();
  require_room(bytes);
  regions = {mappings.emplace_back(required(sdk::Mapping::scratch(bytes), bytes)).bytes()};
  runs = {{0, 0, 0, member.row_bytes()}};
}

// What lies between two segments, such as another column, is left out unless it is small.
void HostRows::map(const OpenMember& member) {
  const std::vector<Segment>& segments = member.segments();
  std::vector<std::size_t> order;  // Of the segments that have rows, by object and offset.
  std::uint64_t row = 0;
  for (std::size_t i = 0; i < segments.size(); row += segments[i++].rows.value_or(0)) {
    runs.push_back({SIZE_MAX, 0, row, segments[i].stride == 0 ? member.row_bytes() : segments[i].stride});
    if (segments[i].rows != 0) {
      order.push_back(i);
    }
  }
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(segments[i].object.key(), segments[i].offset); });
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  const void* object = nullptr;
  std::uint64_t begin = 0;
  for (const std::size_t i : order) {
    const Segment& it = segments[i];
    const bool is_new_object = std::exchange(object, it.object.key()) != it.object.key();
    if (is_new_object) {
      mappings.push_back(required(it.object.file()->map(it.object.size()), it.object.size()));
    }
    if (is_new_object || it.offset > begin + regions.back().size() + step_bytes) {
      begin = it.offset / page * page;
      regions.emplace_back();
    }
    const std::uint64_t end = io::Rows{it.offset, member.row_bytes(), it.rows.value_or(0), it.stride}.end();
    regions.back() = mappings.back().bytes().subspan(begin, std::max(regions.back().size(), end - begin));
    runs[i].region = regions.size() - 1;
    runs[i].offset = it.offset - begin;
  }
  std::erase_if(runs, [](const Run& run) { return run.region == SIZE_MAX; });
}

bool HostRows::can_watch(const OpenMember& member) { return bytes_on_tmpfs(member) == 0; }

// A write through a mapping moves the file's times only if its page is clean.
void HostRows::watch(const OpenMember& member) {
  for (const storage::Reader& it : std::span(member.files()).subspan(watched_.size())) {
    if (it.file() != nullptr) {
      flush(*it.file());
    }
    watched_.push_back(it.file() != nullptr ? it.file()->status() : io::FileStatus());
  }
}

// Removing the file, or renaming another over it, leaves its bytes as they are.
void HostRows::require_fresh(const OpenMember& member, std::size_t file) const {
  if (const io::File* const local = watched_.empty() ? nullptr : member.files()[file].file()) {
    if (const io::FileStatus now = local->status(); now != watched_[file] && now.links != 0) {
      throw Error(Code::changed,
                  sdk::printable(local->name()) + " was changed after its rows were pinned; pin it again");
    }
  }
}

void HostRows::load(const Context& context, const OpenMember& member) {
  constexpr std::size_t reads_at_once = 4;
  if (is_copy) {
    watch(member);
  }
  std::ranges::for_each(mappings, [](const sdk::Mapping& it) { it.advise(MADV_HUGEPAGE); });
  std::vector<io::Read> steps;
  for (const std::span<std::byte> region : regions) {
    for (std::uint64_t offset = 0; offset < region.size(); offset += step_bytes) {
      steps.push_back({offset, region.subspan(offset, std::min(step_bytes, region.size() - offset))});
    }
  }
  // Where the kernel cannot populate a mapping, the driver does so as it registers it.
  sdk::Threads(context).for_each(steps.size(), reads_at_once, [&](std::size_t i) {
    sdk::interruption_point();
    is_copy ? member.read({&steps[i], 1})
            : (void)madvise(steps[i].into.data(), steps[i].into.size(), sdk::Mapping::populate_read);
  });
}

}  // namespace tenon::table
