#include "frameworks/io/gather/gatherer.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <bit>
#include <cerrno>
#include <optional>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "base/os/bus_errors.hpp"
#include "frameworks/io/gather/extent_feed.hpp"
#include "frameworks/io/gather/row_copy.hpp"

namespace tenon::io {
namespace {

constexpr std::size_t zone_samples = 16;
constexpr std::size_t max_zones = 64;
constexpr std::size_t least_zone = 256;

/// Not st_blksize, which can be megabytes.
std::size_t direct_alignment([[maybe_unused]] int fd, std::size_t least) {
#ifdef STATX_DIOALIGN
  struct statx status{};
  if (statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) == 0 && (status.stx_mask & STATX_DIOALIGN) != 0) {
    least = std::max<std::size_t>({least, status.stx_dio_offset_align, status.stx_dio_mem_align});
  }
#endif
  return std::bit_ceil(least);
}

auto offsets_of(const Rows& rows, const RowBatch& batch) {
  return [first = rows.offset, step = rows.step(), ids = batch.ids().data()](std::size_t i) {
    return first + static_cast<std::uint64_t>(ids[i]) * step;
  };
}

}  // namespace

Gatherer::Gatherer(Engine& engine, const std::shared_ptr<const FileHandle>& file, int fd, std::uint64_t size)
    : engine_(&engine),
      file_(file),
      size_(size),
      alignment_(direct_alignment(fd, engine.tuning.alignment)),
      mapping_(engine.tuning.mmap ? sdk::Mapping::of_file(fd, 0, size) : sdk::Mapping()),
      residency_(fd, size, mapping_),
      load_policy_(engine, file) {
  mapping_.advise(MADV_RANDOM);  // A miss that the sample did not see then costs one page, not megabytes around it.
}

Gatherer::~Gatherer() { engine_->reopened.get().forget(this); }

std::shared_ptr<const Reopened> Gatherer::reopened() const {
  return engine_->reopened.get().of(this, *file_, engine_->tuning.direct);
}

Cached Gatherer::sample(std::size_t count, std::uint64_t row_bytes, std::size_t samples,
                        const std::function<std::uint64_t(std::size_t)>& offset_of) const {
  const auto files = residency_.reads() ? reopened() : nullptr;
  return residency_.sample(files ? files->random->get() : -1, count, row_bytes, samples, offset_of);
}

std::string Gatherer::describe() const {
  return fmt::format("{}: {}, {}", sdk::printable(file_->name()), mapping_ ? "mapped" : "not mapped",
                     reopened()->direct ? fmt::format("direct reads aligned to {}", alignment_) : "no direct reads");
}

void Gatherer::gather(const Rows& rows, const RowBatch& batch) {
  const auto ids = batch.ids();
  const auto from = offsets_of(rows, batch);
  // A sample costs as much as copying a few kilobytes, so a small batch mostly trusts the one before it.
  const std::size_t few = ids.size() * (rows.bytes + Copiers::cost_per_row) / 65536 + 1;
  Cached cached = sample(ids.size(), rows.bytes, was_cached_ ? std::min(batch_samples, few) : batch_samples, from);
  if (cached != Cached::all && load_policy_.prepare(rows, batch)) {
    cached = sample(ids.size(), rows.bytes, batch_samples, from);
  }
  was_cached_ = cached == Cached::all;
  if (cached == Cached::all) {
    copy_cached({0, ids.size()}, rows.bytes, from, batch.targets());
    return;
  }
  std::uint64_t cost = 0;
  for_each_window(rows, batch, engine_->tuning.window, [&](const Picks& picks) {
    // Rows that lie close together recur by chance, and the load policy serves those better.
    const bool is_sparse =
        (picks.source(picks.size() - 1) - picks.source(0)) / picks.size() > engine_->tuning.merge_gap + rows.bytes;
    const Cached misses = recurrence_.see(picks) && is_sparse ? Cached::most : Cached::none;
    cost += cached == Cached::none ? read_planned(picks, {0, picks.size()}, misses) : gather_mixed(picks, misses);
  });
  load_policy_.charge(cost, ids.size());
}

bool Gatherer::is_cached(std::uint64_t offset) const {
  return sample(1, 1, 1, [offset](std::size_t) { return offset; }) == Cached::all;
}

/// A file is mostly cached in long stretches, so it is judged zone by zone, and like neighbours are joined.
std::uint64_t Gatherer::gather_mixed(const Picks& picks, Cached misses) {
  const auto from = [&](std::size_t i) { return picks.source(i); };
  const auto to = [&](std::size_t i) { return picks.target(i); };
  const std::size_t zones = std::clamp<std::size_t>(picks.size() / least_zone, 1, max_zones);
  std::vector<std::pair<PickRange, Cached>> runs;
  for (std::size_t zone = 0; zone < zones; ++zone) {
    const PickRange range{picks.size() * zone / zones, picks.size() * (zone + 1) / zones};
    Cached cached = sample(range.last - range.first, picks.row_bytes(), zone_samples,
                           [&](std::size_t i) { return from(range.first + i); });
    cached = cached == Cached::some || cached == Cached::none ? misses : cached;
    if (runs.empty() || runs.back().second != cached) {
      runs.emplace_back(range, cached);
    }
    runs.back().first.last = range.last;
  }
  std::uint64_t cost = 0;
  for (const auto& [range, cached] : runs) {
    if (cached == Cached::all) {
      copy_cached(range, picks.row_bytes(), from, to);
    } else {
      cost += read_planned(picks, range, cached);
    }
  }
  return cost;
}

template <class From, class To>
void Gatherer::copy_cached(PickRange range, std::size_t row_bytes, From from, To to) {
  const std::size_t count = range.last - range.first;
  const std::byte* const mapped = mapping_.bytes().data();
  const auto guard = mapping_ ? std::optional<detail::BusErrorGuard>(std::in_place) : std::nullopt;
  engine_->copiers.share(count, row_bytes, [&](std::size_t begin, std::size_t end) {
    const std::size_t first = range.first + begin;
    const std::size_t last = range.first + end;
    const auto copy = [&] { copy_rows(first, last, row_bytes, [=](std::size_t i) { return mapped + from(i); }, to); };
    if (guard && guard->read(mapping_.bytes(), copy)) {
      return;
    }
    // After a fault, these reads say whether the file has shrunk or the disk has failed.
    const auto files = reopened();
    for (std::size_t i = first; i < last; ++i) {
      read_plainly(files->random->get(), from(i), to(i), row_bytes);
    }
  });
  engine_->counters.cached_rows += count;
}

void Gatherer::read_plainly(int fd, std::uint64_t offset, std::byte* into, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(fd, into + done, size - done, static_cast<off_t>(offset + done)));
    if (count <= 0) {
      throw transfer_error({.offset = offset + done}, count == 0 ? 0 : -errno, file_->name(), {});
    }
    done += static_cast<std::size_t>(count);
  }
}

/// Where most rows are cached, reads go through the cache and take no more than their rows: the hits are then cheap.
std::uint64_t Gatherer::read_planned(const Picks& picks, PickRange range, Cached cached) {
  const Tuning& tuning = engine_->tuning;
  const bool cold = cached != Cached::most;
  const auto files = reopened();
  const bool direct = cold && files->direct && !direct_refused_;
  const std::size_t alignment = direct ? alignment_ : 1;
  const std::size_t max_read =
      std::max(std::min(tuning.max_read, tuning.scratch / 4) / alignment, std::size_t{1}) * alignment;
  const Costs costs{.alignment = alignment, .max_gap = cold ? tuning.merge_gap : 0, .max_read = max_read};

  engine_->last_disk_gather = sdk::Clock::now();
  engine_->last_disk_rows = picks.size();
  std::uint64_t reads = 0;
  std::uint64_t bytes = 0;
  engine_->with_queue(*file_, [&](QueueContext& queue) {
    ExtentFeed feed(Planner(picks, range, costs), queue.scratch(std::max(tuning.scratch, max_read)));
    queue.run({.name = file_->name(),
               .fd = files->random->get(),
               .direct_fd = direct ? files->direct.get() : -1,
               .direct_refused = &direct_refused_},
              feed);
    reads = feed.reads();
    bytes = feed.bytes();
  });

  const Counters& counters = engine_->counters;
  counters.fallbacks += direct && direct_refused_ ? 1 : 0;
  (direct && !direct_refused_ ? counters.direct_reads : counters.buffered_reads) += reads;
  counters.reads += reads;
  counters.bytes_read += bytes;
  return (bytes + reads * tuning.merge_gap) / (cold ? 1 : 4);
}

}  // namespace tenon::io
