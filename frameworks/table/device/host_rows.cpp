#include "frameworks/table/device/host_rows.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::table {
namespace {

constexpr std::uint64_t step_bytes = 16U << 20U;
constexpr double mib = 1U << 20U;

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

/// The member's own, or that of its copy in the node's cache. Null if there is neither.
std::shared_ptr<const io::Layout> mappable_layout(const OpenMember& member) {
  const io::Layout* const layout = member.layout();
  if (layout == nullptr || layout->plain().empty()) {
    return nullptr;
  }
  if (layout->traits.is_local) {
    return io::plain_layout({layout->plain().begin(), layout->plain().end()}, member.row_bytes());
  }
  sdk::require_memory(member.rows() * member.row_bytes());
  return member.copy_to_node();
}

}  // namespace

HostRows::HostRows(const OpenMember& member) : HostRows(member, mappable_layout(member)) {}

HostRows::HostRows(const OpenMember& member, std::shared_ptr<const io::Layout> layout)
    : is_copy(layout == nullptr), layout_(std::move(layout)) {
  if (!is_copy) {
    map(*layout_, !member.layout()->traits.is_local);
    const std::uint64_t bytes =
        std::transform_reduce(regions.begin(), regions.end(), std::uint64_t{0}, std::plus(), std::ranges::size);
    sdk::require_memory(bytes - std::min(bytes, bytes_on_tmpfs(member)));
    return;
  }
  const std::uint64_t bytes = member.rows() * member.row_bytes();
  sdk::require_memory(bytes);
  regions = {mappings.emplace_back(required(sdk::Mapping::scratch(bytes), bytes)).bytes()};
  runs = {{0, 0, 0, member.row_bytes()}};
}

// What lies between two segments, such as another column, is left out unless it is small.
void HostRows::map(const io::Layout& layout, bool are_node_copies) {
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  const std::vector<io::ChunkRange> extents = layout.extents(0, layout.traits.rows, step_bytes);
  for (const io::Chunk* chunk = nullptr; const io::ChunkRange& extent : extents) {
    if (std::exchange(chunk, extent.chunk) != extent.chunk) {
      mappings.push_back(required(chunk->map(), chunk->size()));
      node_copies_.insert(node_copies_.end(), are_node_copies ? 1 : 0, chunk);
    }
    regions.push_back(mappings.back().bytes().first(extent.end).subspan(extent.begin / page * page));
  }
  const auto start_of = [](const io::ChunkRange& extent) { return std::pair(extent.chunk->number(), extent.begin); };
  for (std::uint64_t row = 0; const auto& [chunk, rows] : layout.plain()) {
    const auto extent = std::ranges::upper_bound(extents, std::pair(chunk->number(), rows.offset), {}, start_of) - 1;
    runs.push_back({static_cast<std::size_t>(extent - extents.begin()), rows.offset - extent->begin / page * page,
                    std::exchange(row, row + rows.count), rows.step()});
  }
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

// A mapping outlasts the removal of its file, which an error from the file's status means.
HostRows::Cut HostRows::cut() const {
  Cut worst = Cut::none;
  for (const io::Chunk* const copy : node_copies_) {
    try {
      const std::uint64_t size = copy->file()->size();
      worst = std::max(worst, size > copy->size() ? Cut::none : size == 0 ? Cut::emptied : Cut::shortened);
    } catch (const Error&) {
      continue;
    }
  }
  return worst;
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
    if (!is_copy) {
      madvise(steps[i].into.data(), steps[i].into.size(), sdk::Mapping::populate_read);
      return;
    }
    sdk::require_memory(regions.front().size() - std::min(regions.front().size(), (i + reads_at_once) * step_bytes));
    member.read_uncached({&steps[i], 1});
  });
}

}  // namespace tenon::table
