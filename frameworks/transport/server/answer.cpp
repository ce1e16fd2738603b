#include "frameworks/transport/server/answer.hpp"

#include <algorithm>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/row_copy.hpp>

#include "frameworks/transport/bounds.hpp"
#include "frameworks/transport/net/socket.hpp"

namespace tenon::transport {
namespace {

// Bytes a second. What is slower comes from a disk or a service, which gain from rows that can be merged.
constexpr double memory_speed = 500e6;
constexpr double batch_seconds = 1;
constexpr std::size_t max_batch = 128U << 20U;

/// The frame's buffer is aligned, and only numbers come before an array.
template <class T>
std::span<const T> array_in(const wire::Fields& fields, std::size_t most) {
  const auto bytes = fields.rest();
  if (bytes.size() % sizeof(T) != 0 || bytes.size() / sizeof(T) > most) {
    wire::malformed();
  }
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace

Answer::Answer(wire::Kind kind, HostedPtr region, wire::Fields fields, std::size_t chunk, sdk::Budget& batches)
    : region_(std::move(region)), batches_(&batches) {
  if (kind == wire::Kind::gather) {
    rows_ = {.offset = fields.number(), .bytes = fields.number(), .count = fields.number()};
    const auto ids = array_in<std::int64_t>(fields, wire::max_ids);
    if (rows_.bytes == 0 || rows_.bytes > wire::max_row) {
      wire::malformed();
    }
    check_rows(region_->info, rows_);
    batch_.emplace(region_->info.name, rows_.count, rows_.bytes, ids);
    unsent_ = ids.size() * rows_.bytes;
  } else {
    ranges_ = array_in<Range>(fields, wire::max_ranges);
    for (const Range& range : ranges_) {
      check_range(region_->info, range.offset, range.size);
      if (range.size == 0 || __builtin_add_overflow(unsent_, range.size, &unsent_)) {
        wire::malformed();
      }
    }
  }
  step_ = wire::step(chunk, rows_.bytes);
}

std::span<const std::byte> Answer::next(std::span<std::byte> place) {
  const std::size_t size = std::min<std::uint64_t>(step_, unsent_);
  if (ready_.empty() && size != 0) {
    ready_ = straight_from_memory(size);
  }
  if (ready_.empty() && size != 0) {
    const std::size_t batch = std::min<std::uint64_t>(steps_per_batch_ * step_, unsent_);
    const auto into = batch == size && !place.empty() ? place.first(size) : scratch_.of_size(batch);
    produce(into);
    ready_ = into;
  }
  const auto piece = ready_.first(size);
  ready_ = ready_.subspan(size);
  unsent_ -= size;
  if (place.empty()) {
    return piece;
  }
  if (piece.data() != place.data()) {
    sdk::copy_bytes(piece, place);
  }
  return place.first(size);
}

std::span<const std::byte> Answer::straight_from_memory(std::size_t size) {
  if (region_->source || ranges_.empty() || ranges_.front().size - range_done_ < size) {
    return {};
  }
  return region_->memory.subspan(take_range(size).offset, size);
}

void Answer::produce(std::span<std::byte> into) {
  const auto start = Clock::now();
  batch_ ? produce_rows(*batch_, into) : produce_ranges(into);
  if (region_->source) {
    adapt(into.size(), Seconds(Clock::now() - start).count());
  }
}

void Answer::produce_rows(RowBatch& rest, std::span<std::byte> into) const {
  const RowBatch batch = rest.slice(0, into.size() / rows_.bytes).into(into);
  const auto ids = batch.ids();
  rest = rest.slice(batch.size(), rest.size());
  if (region_->source) {
    region_->source->gather(rows_, batch);
    return;
  }
  const std::byte* const first = region_->memory.data() + rows_.offset;
  const std::size_t bytes = rows_.bytes;
  io::copy_rows(
      0, ids.size(), bytes, [=](std::size_t i) { return first + static_cast<std::size_t>(ids[i]) * bytes; },
      [=](std::size_t i) { return into.data() + i * bytes; });
}

void Answer::produce_ranges(std::span<std::byte> into) {
  std::vector<io::Read> reads;
  while (!into.empty()) {
    const Range range = take_range(into.size());
    if (region_->source) {
      reads.push_back({range.offset, into.first(range.size)});
    } else {
      sdk::copy_bytes(region_->memory.subspan(range.offset, range.size), into);
    }
    into = into.subspan(range.size);
  }
  if (region_->source) {
    region_->source->read(reads);
  }
}

Answer::Range Answer::take_range(std::size_t most) {
  const Range& whole = ranges_.front();
  const Range taken{whole.offset + range_done_, std::min<std::uint64_t>(whole.size - range_done_, most)};
  range_done_ += taken.size;
  if (range_done_ == whole.size) {
    ranges_ = ranges_.subspan(1);
    range_done_ = 0;
  }
  return taken;
}

/// A slow source gets batches as large as it can produce in a second, so that the client still sees progress.
void Answer::adapt(std::size_t produced, double seconds) {
  const double speed = static_cast<double>(produced) / seconds;
  if (speed >= memory_speed || produced == unsent_) {
    return;
  }
  const std::size_t wanted = std::min({static_cast<std::size_t>(speed * batch_seconds), max_batch, unsent_ - produced});
  if (const std::size_t steps = (wanted + step_ - 1) / step_; steps > 2 * steps_per_batch_) {
    if (auto claim = batches_->claim(steps * step_)) {
      claim_ = std::move(claim);
      steps_per_batch_ = steps;
    }
  }
}

}  // namespace tenon::transport
