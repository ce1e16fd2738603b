#include "frameworks/table/rows/mapped_files.hpp"

#include <algorithm>
#include <random>

#include "base/os/bus_errors.hpp"
#include "frameworks/io/gather/residency.hpp"
#include "frameworks/io/gather/row_copy.hpp"

namespace tenon::table {

MappedFiles::Mappings::Mappings(const Context& context, std::span<const storage::Reader> objects)
    : starts(objects.size()), huge_pages(context, objects, starts) {
  constexpr std::size_t files_at_once = 16;
  sdk::Threads(context).for_each(objects.size(), files_at_once,
                                 [&](std::size_t i) { starts[i] = objects[i].file()->mapping(objects[i].size()); });
  if (std::ranges::count(starts, nullptr, [](const auto& start) { return start.get(); }) == 0) {
    const auto [first, last] = std::ranges::minmax_element(starts);
    all = {first->get(), last->get() + objects[static_cast<std::size_t>(last - starts.begin())].size()};
  }
}

MappedFiles::MappedFiles(Context context, std::span<const storage::Reader> objects)
    : context_(std::move(context)),
      objects_(objects),
      engine_(!objects.empty() && std::ranges::count(objects, nullptr, &storage::Reader::file) == 0
                  ? &context_.state<io::Engine>()
                  : nullptr) {}

bool MappedFiles::sample(std::size_t count, std::size_t bytes,
                         const std::function<std::optional<Place>(std::size_t, std::uint64_t)>& pick) const try {
  // Afresh each time, since looking at a page may cache it.
  thread_local std::mt19937_64 random(static_cast<std::uint64_t>(sdk::Clock::now().time_since_epoch().count()));
  // A look costs as much as copying a few kilobytes. So after a cached batch, a small one is looked at only now and
  // then.
  constexpr std::size_t bytes_per_look = 256U << 10U;
  const std::size_t due = (count * (bytes + io::Copiers::cost_per_row) + random() % bytes_per_look) / bytes_per_look;
  const std::size_t samples = std::min(io::batch_samples, was_cached_ ? due : count * (bytes / 4096 + 1));
  bool cached = engine_ != nullptr;
  for (std::size_t i = 0; cached && i < samples; ++i) {
    const auto place = pick((i * count + random() % count) / samples, random());
    cached = !place || objects_[place->object].file()->is_cached(place->offset);
  }
  if (was_cached_ != cached) {
    was_cached_ = cached;
  }
  return cached;
} catch (const Error& error) {
  return error.code() == Code::interrupted ? throw : false;
}

const MappedFiles::Mappings* MappedFiles::mappings() const try {
  const Mappings& found = mappings_.get(context_, objects_);
  return found.all.empty() ? nullptr : &found;
} catch (const Error& error) {
  return error.code() == Code::interrupted ? throw : nullptr;
}

void MappedFiles::record(const Mappings& mapped, std::size_t rows, std::size_t bytes) const {
  mapped.huge_pages.count(rows * bytes);
  ++engine_->counters.gathers;
  engine_->counters.cached_rows += rows;
  ++*reads_;
  *bytes_read_ += rows * bytes;
}

bool MappedFiles::gather(const RowBatch& batch, const io::Rows& rows) const {
  const auto copy = [&](std::size_t first, std::size_t last, const std::byte* file) {
    const auto from = [start = file + rows.offset, step = rows.step(), ids = batch.ids().data()](std::size_t i) {
      return start + static_cast<std::size_t>(ids[i]) * step;
    };
    io::copy_rows(first, last, rows.bytes, from, batch.targets());
  };
  return gather(batch, batch.size(), rows.bytes, std::cref(copy));
}

bool MappedFiles::gather(const RowBatch& batch, std::size_t items, std::size_t cost,
                         const std::function<void(std::size_t, std::size_t, const std::byte*)>& copy) const {
  const Mappings* const mapped = mappings();
  if (mapped == nullptr) {
    return false;
  }
  const detail::BusErrorGuard guard;
  std::atomic<bool> faulted = false;
  engine_->copiers.share(items, cost, [&](std::size_t first, std::size_t last) {
    if (!guard.read(mapped->all, [&] { copy(first, last, mapped->all.data()); })) {
      faulted = true;
    }
  });
  objects_.front().require_unchanged();
  record(*mapped, batch.size(), batch.row_bytes());
  return !faulted;
}

template <class Copy>
bool MappedFiles::copy_all(std::size_t items, std::size_t bytes, Copy copy) const {
  const Mappings* const mapped = mappings();
  if (mapped == nullptr) {
    return false;
  }
  const detail::BusErrorGuard guard;
  std::vector<std::atomic<bool>> is_touched(objects_.size());
  std::vector<std::size_t> touched(objects_.size());
  std::atomic<std::size_t> touched_count = 0;
  std::atomic<bool> faulted = false;
  const auto address_of = [&, starts = mapped->starts.data(), marks = is_touched.data()](const Place& place) {
    if (!marks[place.object].load(std::memory_order_relaxed) && !marks[place.object].exchange(true)) {
      touched[touched_count++] = place.object;
    }
    return starts[place.object].get() + place.offset;
  };
  const auto guarded = [&](const auto& read) {
    if (!guard.read(mapped->all, read)) {
      faulted = true;
    }
  };
  engine_->copiers.share(items, bytes,
                         [&](std::size_t first, std::size_t last) { copy(first, last, address_of, guarded); });
  constexpr std::size_t check_cost = 8192;  // In bytes that are copied in the same time.
  engine_->copiers.share(touched_count, check_cost, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      objects_[touched[i]].require_unchanged();
    }
  });
  record(*mapped, items, bytes);
  return !faulted;
}

bool MappedFiles::is_cached(const RowBatch& batch, const Locate& locate) const {
  return batch.bytes() == 0 || sample(batch.size(), batch.row_bytes(), [&](std::size_t i, std::uint64_t random) {
           Place place;
           locate(batch.ids().subspan(i, 1), {&place, 1});
           return Place{place.object, place.offset + random % batch.row_bytes()};
         });
}

bool MappedFiles::gather(const RowBatch& batch, const Locate& locate) const {
  const auto copy = [&, to = batch.targets()](std::size_t first, std::size_t last, auto address_of, auto guarded) {
    std::vector<Place> places(last - first);
    locate(batch.ids().subspan(first, places.size()), places);
    std::vector<const std::byte*> from(places.size());
    std::ranges::transform(places, from.begin(), address_of);
    guarded([&] {
      io::copy_rows(
          0, from.size(), batch.row_bytes(), [from = from.data()](std::size_t i) { return from[i]; },
          [to, first](std::size_t i) { return to(first + i); });
    });
  };
  return copy_all(batch.size(), batch.row_bytes(), copy);
}

bool MappedFiles::read(std::size_t count, std::size_t bytes, const FindPieces& find) const {
  constexpr std::size_t most_bytes = 1U << 20U;  // Larger pieces are read as fast, and then do not swell the RSS.
  const auto pick = [&](std::size_t i, std::uint64_t random) -> std::optional<Place> {
    constexpr std::size_t neighbours = 16;  // Most rows may be empty.
    const std::vector<Piece> some = find(i, std::min(i + neighbours, count));
    if (some.empty()) {
      return std::nullopt;
    }
    return Place{some.front().from.object, some.front().from.offset + random % some.front().into.size()};
  };
  const auto copy = [&](std::size_t first, std::size_t last, auto address_of, auto guarded) {
    const std::vector<Piece> some = find(first, last);
    guarded([&, pieces = some.data()] {
      io::copy_ranges(
          0, some.size(), [=](std::size_t i) { return address_of(pieces[i].from); },
          [=](std::size_t i) { return pieces[i].into; });
    });
  };
  const std::size_t each = bytes / std::max<std::size_t>(count, 1);
  return bytes == 0 || (each <= most_bytes && sample(count, each, pick) && copy_all(count, each, copy));
}

}  // namespace tenon::table
