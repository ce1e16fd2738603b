#include "frameworks/io/gather/planned_reads.hpp"

#include <unistd.h>

#include <cerrno>
#include <functional>

#include <tenon/sdk/radix_sort.hpp>
#include <tenon/trace/account.hpp>

#include "frameworks/io/gather/disk_meter.hpp"
#include "frameworks/io/gather/extent_feed.hpp"
#include "frameworks/io/gather/local_chunk.hpp"

namespace tenon::io {
namespace {

constexpr std::size_t most_picks = 1U << 19U;
constexpr std::size_t files_at_once = 16;
constexpr std::uint64_t page = 4096;
constexpr std::uint64_t largest_scatter = 64U << 10U;

using Scratch = std::unique_ptr<std::byte[]>;

/// Reads `extent` with `read(offset, into)`, and delivers it. `scratch` must have room for it, unless it has a target.
template <class Read>
void read_extent(const Extent& extent, std::byte* scratch, Read read) {
  read(extent.offset, std::span(extent.target != nullptr ? extent.target : scratch, extent.size));
  if (extent.target == nullptr) {
    Planner::deliver(extent, scratch);
  }
}

void request_all(Service& service, std::span<const std::pair<const Chunk*, Extent>> requests) {
  std::size_t largest = 0;
  for (const auto& [chunk, extent] : requests) {
    largest = std::max(largest, extent.target == nullptr ? extent.size : 0);
  }
  for_each_request(service, requests.size(), largest, [&](std::size_t i, std::byte* scratch) {
    read_extent(requests[i].second, scratch, std::bind_front(&Chunk::read, requests[i].first));
  });
}

/// Narrows the gaps that are read along until they are within what these sorted picks are allowed.
Costs frugal(Costs costs, std::span<const Pick> picks) {
  const auto bytes_between = [&] {
    std::uint64_t bytes = 0;
    for (std::uint64_t end = picks.front().offset; const Pick& pick : picks) {
      bytes += pick.offset > end && pick.offset - end <= costs.max_gap ? pick.offset - end : 0;
      end = std::max(end, pick.offset + pick.size);
    }
    return bytes;
  };
  for (const std::uint64_t allowance = picks.size() * costs.per_row(); bytes_between() > allowance;) {
    costs.max_gap = costs.max_gap / 4 * 3;
  }
  return costs;
}

/// After a fault in a mapping, these reads say whether the file has shrunk or the disk has failed.
void read_resident(const LocalChunk& chunk, std::span<const Pick> picks) {
  const auto files = chunk.reopened();
  const auto read = [&](std::uint64_t offset, std::span<std::byte> into) {
    while (!into.empty()) {
      const ssize_t count =
          TEMP_FAILURE_RETRY(pread(files->random->get(), into.data(), into.size(), static_cast<off_t>(offset)));
      if (count <= 0) {
        throw transfer_error({.offset = offset}, count == 0 ? 0 : -errno, chunk.file().name(), {});
      }
      offset += static_cast<std::uint64_t>(count);
      into = into.subspan(static_cast<std::size_t>(count));
    }
  };
  const Scratch scratch = std::make_unique_for_overwrite<std::byte[]>(largest_scatter);
  Planner planner(picks, {.max_gap = page, .max_read = largest_scatter});
  while (const auto extent = planner.next()) {
    read_extent(*extent, scratch.get(), read);
  }
}

/// Through the page cache, the disk gives whole pages. The picks are sorted.
std::uint64_t bytes_in_pages(std::span<const Pick> picks) {
  std::uint64_t pages = 0;
  for (std::uint64_t next = 0; const Pick& pick : picks) {
    const std::uint64_t first = std::max(next, pick.offset / page);
    next = std::max(next, (pick.offset + pick.size + page - 1) / page);
    pages += next - first;
  }
  return pages * page;
}

/// Returns what the reads cost.
std::uint64_t read_queued(const LocalChunk& chunk, std::span<const Pick> picks, Method method) {
  Engine& engine = chunk.engine();
  const Tuning& tuning = engine.tuning;
  const auto files = method == Method::ahead ? nullptr : chunk.reopened();
  const auto descriptor = files ? files->random : chunk.file().descriptor();
  const bool is_direct = method == Method::direct && files->direct && !chunk.direct_refused;
  const std::size_t alignment = is_direct ? chunk.alignment() : 1;
  const Costs costs{
      .alignment = alignment,
      .max_gap = method == Method::buffered ? 0 : tuning.merge_gap,
      .max_read = std::max(std::min(tuning.max_read, tuning.scratch / 4) / alignment, std::size_t{1}) * alignment};

  std::uint64_t reads = 0;
  std::uint64_t bytes = 0;
  trace::Wait wait(trace::Cause::disk);
  const std::optional<DiskMeter> meter = is_direct ? std::nullopt : std::optional(DiskMeter());
  engine.with_queue(chunk.file(), [&](QueueContext& queue) {
    ExtentFeed feed(Planner(picks, costs), queue.scratch(std::max(tuning.scratch, costs.max_read)));
    queue.run({.name = chunk.file().name(),
               .fd = descriptor->get(),
               .direct_fd = is_direct ? files->direct.get() : -1,
               .direct_refused = &chunk.direct_refused},
              feed);
    reads = feed.reads();
    bytes = feed.bytes();
  });

  wait.fetched(meter ? meter->bytes_for(std::max(bytes, bytes_in_pages(picks))) : bytes);
  if (method == Method::direct && (!is_direct || chunk.direct_refused) && !chunk.has_noted_buffering.exchange(true)) {
    trace::note(engine.log, "no direct reads", trace::Cause::disk,
                fmt::format("scattered rows are read through the page cache, which is slower, since {}.",
                            tuning.direct ? "the file system refuses O_DIRECT" : "io_base_direct is off"));
  }
  const Counters& counters = engine.counters;
  counters.fallbacks += is_direct && chunk.direct_refused ? 1 : 0;
  (is_direct && !chunk.direct_refused ? counters.direct_reads : counters.buffered_reads) += reads;
  counters.reads += reads;
  counters.bytes_read += bytes;
  return (bytes + reads * tuning.merge_gap) / (method == Method::buffered ? 4 : 1);
}

}  // namespace

// Buffers of one size are used again. Those of many sizes would pile up in the allocator's arena of each thread.
void for_each_request(Service& service, std::size_t count, std::size_t scratch_bytes,
                      const std::function<void(std::size_t, std::byte*)>& request) {
  sdk::IdlePool<Scratch> buffers;
  service.requests.for_each(count, [&](std::size_t i) {
    const auto scratch = buffers.take(
        [=](bool) { return std::make_unique<Scratch>(std::make_unique_for_overwrite<std::byte[]>(scratch_bytes)); });
    request(i, scratch->get());
  });
}

void tell_observers(std::span<const Piece> pieces, std::span<const Axis> axes) {
  constexpr std::size_t ranges_at_once = 1024;
  std::vector<ByteRange> ranges;
  const Chunk* chunk = nullptr;
  const auto tell = [&] {
    if (chunk != nullptr) {
      chunk->note_reads(ranges);
      ranges.clear();
    }
  };
  for (const Piece& piece : pieces) {
    if (piece.size == 0 || !piece.chunk->is_observed() || piece.chunk->file() == nullptr) {
      continue;
    }
    for_each_repeat(axes, [&](std::uint64_t stored, std::uint64_t /*target*/) {
      if (chunk != piece.chunk || ranges.size() == ranges_at_once) {
        tell();
        chunk = piece.chunk;
      }
      ranges.push_back({piece.offset + stored, piece.size});
    });
  }
  tell();
}

// The inner axes stay in one pick while they are dense and short. Each repeat along the others is a pick of its own.
void PlannedReads::operator()(std::span<const Piece> pieces, std::span<const Axis> axes) {
  std::size_t outer = axes.size();
  std::uint64_t reach = 0;
  for (; outer > 0 && !pieces.empty(); --outer) {
    const Axis& axis = axes[outer - 1];
    const std::uint64_t longer = reach + (axis.count - 1) * axis.stored;
    if (axis.stored > reach + pieces.front().size + page) {
      break;
    }
    if (longer > largest_scatter) {
      if (const std::uint64_t block = (largest_scatter - reach) / axis.stored; block > 1) {
        add_in_blocks(pieces, axes, outer - 1, block);
        return;
      }
      break;
    }
    reach = longer;
  }
  tell_observers(pieces, axes);
  const auto inner = axes.subspan(outer);
  const Scatter* const scatter = inner.empty() ? nullptr : &scatter_for(pieces.front().size, inner);
  for_each_repeat(axes.first(outer), [&](std::uint64_t stored, std::uint64_t target) {
    const Chunk* chunk = nullptr;
    Picks* picks = nullptr;
    for (const Piece& piece : pieces) {
      if (picks == nullptr || chunk != piece.chunk) {
        chunk = piece.chunk;
        used_->add(*piece.chunk);
        picks = &picks_[chunk];
      }
      if (piece.size != 0) {
        picks->push_back({piece.offset + stored, piece.size + reach, piece.target + target, scatter});
      }
      if (++count_ == most_picks) {
        read_collected();
        picks = nullptr;
      }
    }
  });
}

const Scatter& PlannedReads::scatter_for(std::uint64_t size, std::span<const Axis> axes) {
  if (count_ == 0) {
    scatters_.clear();
  }
  if (scatters_.empty() || scatters_.back().size != size || !std::ranges::equal(scatters_.back().axes, axes)) {
    scatters_.push_back({size, {axes.begin(), axes.end()}});
  }
  return scatters_.back();
}

void PlannedReads::add_in_blocks(std::span<const Piece> pieces, std::span<const Axis> axes, std::size_t cut,
                                 std::uint64_t block) {
  std::vector<Piece> shifted(pieces.begin(), pieces.end());
  std::vector<Axis> shorter(axes.begin(), axes.end());
  for (std::uint64_t left = axes[cut].count; left != 0; left -= shorter[cut].count) {
    shorter[cut].count = std::min(left, block);
    (*this)(shifted, shorter);
    for (Piece& piece : shifted) {
      piece.offset += shorter[cut].count * axes[cut].stored;
      piece.target += shorter[cut].count * axes[cut].target;
    }
  }
}

std::uint64_t PlannedReads::finish() {
  if (!picks_.empty()) {
    read_collected();
  }
  return cost_;
}

void PlannedReads::read_collected() {
  std::vector<std::pair<const Chunk*, Picks*>> files;
  std::map<Service*, std::vector<std::pair<const Chunk*, Extent>>> requests;
  std::deque<std::byte> first_bytes;
  for (auto& [chunk, picks] : picks_) {
    Service* const service = chunk->service();  // NOLINT(misc-const-correctness): the map has its keys so.
    if (service == nullptr) {
      files.emplace_back(chunk, &picks);
      continue;
    }
    if (picks.empty()) {  // A service shows a change only in an answer.
      picks.push_back({0, 1, &first_bytes.emplace_back(), nullptr});
    }
    radix_sort(picks, &Pick::offset);
    Planner planner(picks, frugal(service->costs, picks));
    while (const auto extent = planner.next()) {
      requests[service].emplace_back(chunk, *extent);
    }
  }
  threads_->for_each(files.size(), method_ == Method::resident ? 1 : files_at_once, [&](std::size_t i) {
    const LocalChunk& chunk = LocalChunk::of(*files[i].first);
    Picks& picks = *files[i].second;
    radix_sort(picks, &Pick::offset);
    if (method_ == Method::resident) {
      read_resident(chunk, picks);
    } else {
      cost_ += read_queued(chunk, picks, method_);
    }
  });
  for (const auto& [service, extents] : requests) {
    request_all(*service, extents);
  }
  picks_.clear();
  count_ = 0;
}

}  // namespace tenon::io
