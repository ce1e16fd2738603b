#include "frameworks/transport/client/transfer.hpp"

#include <algorithm>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/row_copy.hpp>

namespace tenon::transport {
namespace {

using wire::Kind;

// This little is with the client before a second step could begin.
constexpr std::uint64_t least_staged = 4096;
// Less than this does not repay another thread and channel.
constexpr std::size_t least_stripe = 4U << 20U;
// What a window gets one deadline for.
constexpr std::size_t window_bytes = 8U << 20U;
constexpr std::size_t window_ranges = 256;

template <class T, class Use>
void in_slices(std::span<T> all, std::size_t most, Use use) {
  for (std::size_t first = 0; first < all.size(); first += most) {
    use(first, all.subspan(first, std::min(most, all.size() - first)));
  }
}

}  // namespace

/// Where the pieces of an answer go, one after the other.
class Transfer::Destination {
 public:
  Destination() = default;
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  virtual ~Destination() = default;

  /// The place of the next piece, or nothing if it has to be scattered.
  virtual std::span<std::byte> claim(std::size_t size) = 0;
  virtual void scatter(std::span<const std::byte> piece) = 0;
};

class Transfer::RangeDestination final : public Destination {
 public:
  explicit RangeDestination(std::span<const io::Read> ranges) : ranges_(ranges) {}

  std::span<std::byte> claim(std::size_t size) override { return room().size() >= size ? take(size) : take(0); }

  void scatter(std::span<const std::byte> piece) override {
    while (!piece.empty()) {
      const auto place = take(std::min(room().size(), piece.size()));
      sdk::copy_bytes(piece.first(place.size()), place);
      piece = piece.subspan(place.size());
    }
  }

 private:
  std::span<std::byte> room() {
    if (room_.empty()) {
      room_ = ranges_.front().into;
      ranges_ = ranges_.subspan(1);
    }
    return room_;
  }

  std::span<std::byte> take(std::size_t size) { return std::exchange(room_, room_.subspan(size)).first(size); }

  std::span<const io::Read> ranges_;
  std::span<std::byte> room_;
};

class Transfer::RowDestination final : public Destination {
 public:
  explicit RowDestination(const RowBatch& batch) : batch_(&batch) {}

  std::span<std::byte> claim(std::size_t size) override {
    if (!batch_->is_contiguous()) {
      return {};
    }
    return {batch_->target(std::exchange(next_, next_ + size / batch_->row_bytes())), size};
  }

  void scatter(std::span<const std::byte> piece) override {
    const std::size_t bytes = batch_->row_bytes();
    const std::size_t first = std::exchange(next_, next_ + piece.size() / bytes);
    io::copy_rows(
        first, next_, bytes, [=](std::size_t i) { return piece.data() + (i - first) * bytes; }, batch_->targets());
  }

 private:
  const RowBatch* batch_;
  std::size_t next_ = 0;
};

void Transfer::read(std::span<const io::Read> ranges) const {
  if (region_->window && region_->window->prefers_direct(ranges.size(), io::bytes_of(ranges))) {
    read_window(ranges);
    return;
  }
  in_slices(ranges, wire::max_ranges, [&](std::size_t /*first*/, std::span<const io::Read> some) {
    std::vector<std::uint64_t> numbers;
    numbers.reserve(2 * some.size());
    for (const io::Read& range : some) {
      numbers.insert(numbers.end(), {range.offset, range.into.size()});
    }
    RangeDestination destination(some);
    ask_owner(Kind::read, {}, std::as_bytes(std::span(numbers)), io::bytes_of(some), 1, destination);
  });
}

void Transfer::read_window(std::span<const io::Read> ranges) const {
  std::vector<io::Read> group;
  std::size_t size = 0;
  const auto flush = [&] {
    session_->directly([&] { region_->window->read(group, deadline()); });
    group.clear();
    size = 0;
  };
  for (const io::Read& range : ranges) {
    in_slices(range.into, window_bytes, [&](std::size_t first, std::span<std::byte> part) {
      if (group.size() == window_ranges || size >= window_bytes) {
        flush();
      }
      group.push_back({range.offset + first, part});
      size += part.size();
    });
  }
  flush();
}

void Transfer::gather(const io::Rows& rows, const RowBatch& batch) const {
  const Window* const window = region_->window.get();
  if (const std::byte* const mapped = window != nullptr ? window->mapped() : nullptr) {
    const auto from = [start = mapped + rows.offset, step = rows.step(), ids = batch.ids().data()](std::size_t i) {
      return start + static_cast<std::size_t>(ids[i]) * step;
    };
    session_->directly([] {});
    session_->engine().copiers.share(batch.size(), rows.bytes, [&](std::size_t first, std::size_t last) {
      io::copy_rows(first, last, rows.bytes, from, batch.targets());
    });
  } else if (rows.bytes > wire::max_row || rows.step() != rows.bytes ||
             (window != nullptr && window->prefers_direct(batch.size(), batch.bytes()))) {
    read(io::ranges_of(rows, batch));
  } else {
    gather_through_owner(rows, batch);
  }
}

/// One thread of the owner both packs and sends a channel's rows, so many rows go faster over several. A file's rows
/// stay together, since its reads gain from merging.
void Transfer::gather_through_owner(const io::Rows& rows, const RowBatch& batch) const {
  Engine& engine = session_->engine();
  const std::size_t most = std::min<std::size_t>(session_->max_channels(), engine.copiers.count());
  const std::size_t stripes =
      std::clamp<std::size_t>(region_->info.in_memory ? batch.bytes() / least_stripe : 1, 1, most);
  engine.threads.for_each(stripes, stripes, [&](std::size_t stripe) {
    const std::size_t end = batch.size() * (stripe + 1) / stripes;
    for (std::size_t first = batch.size() * stripe / stripes; first < end; first += wire::max_ids) {
      const RowBatch some = batch.slice(first, std::min(wire::max_ids, end - first));
      RowDestination destination(some);
      ask_owner(Kind::gather, wire::pack(rows.offset, rows.bytes, rows.count), std::as_bytes(some.ids()), some.bytes(),
                rows.bytes, destination);
    }
  });
}

Window* Transfer::stage_for(Channel& channel, std::uint64_t size) const {
  if (!session_->has_link() || size <= least_staged) {
    return nullptr;
  }
  if (!channel.stage && !channel.has_no_stage) {
    try {
      channel.stage.emplace(*session_, Kind::stage, "");
    } catch (const Refusal& refusal) {
      channel.has_no_stage = true;
      session_->warn_of_lost_window(refusal);
    }
  }
  if (channel.stage && channel.stage->info.size != 2 * channel.connection.chunk()) {
    wire::malformed();
  }
  return channel.stage ? channel.stage->window.get() : nullptr;
}

void Transfer::receive_piece(Channel& channel, Window* stage, std::size_t offset_in_stage, std::size_t size,
                             Destination& destination) const {
  const std::span<std::byte> place = destination.claim(size);
  const std::byte* const mapped = stage != nullptr && place.empty() ? stage->mapped() : nullptr;
  const io::Read piece{offset_in_stage, place.empty() && mapped == nullptr ? channel.scratch.of_size(size) : place};
  channel.connection.receive(stage != nullptr ? std::span<std::byte>() : piece.into);
  if (stage != nullptr && mapped == nullptr) {
    stage->read({&piece, 1}, deadline());
  }
  if (place.empty()) {
    destination.scatter({mapped != nullptr ? mapped + offset_in_stage : piece.into.data(), size});
  }
}

/// Through a stage, each piece is asked for, and two are under way at a time.
void Transfer::ask_owner(Kind kind, std::string_view fields, std::span<const std::byte> array, std::uint64_t size,
                         std::size_t row_bytes, Destination& destination) const {
  session_->with_channel(*region_, Session::Access::read, [&](Channel& channel) {
    ClientConnection& connection = channel.connection;
    Window* const stage = stage_for(channel, size);
    const std::size_t step = wire::step(connection.chunk(), row_bytes);
    const auto ask_for = [&](std::uint64_t offset) {
      if (stage != nullptr && offset < size) {
        connection.send(Kind::more, {});
      }
    };
    connection.send(kind, wire::pack(region_->id, stage != nullptr ? channel.stage->id : 0).append(fields), array);
    ask_for(step);
    for (std::uint64_t done = 0; done < size; done += step) {
      receive_piece(channel, stage, done / step % 2 * connection.chunk(), std::min<std::uint64_t>(step, size - done),
                    destination);
      ask_for(done + 2 * step);
    }
  });
}

void Transfer::write(std::uint64_t offset, std::span<const std::byte> from) const {
  if (region_->window) {
    in_slices(from, window_bytes, [&](std::size_t first, std::span<const std::byte> part) {
      session_->directly([&] { region_->window->write(offset + first, part, deadline()); });
    });
    // Shared memory would take it even after its owner has died.
    if (session_->has_ended()) {
      throw Socket::closed();
    }
    return;
  }
  session_->with_channel(*region_, Session::Access::write, [&](Channel& channel) {
    Window* const stage = stage_for(channel, from.size());
    const std::uint64_t stage_id = stage != nullptr ? channel.stage->id : 0;
    const std::size_t most = stage != nullptr ? 2 * channel.connection.chunk() : wire::max_write;
    in_slices(from, most, [&](std::size_t first, std::span<const std::byte> part) {
      if (stage != nullptr) {
        stage->write(0, part, deadline());
      }
      channel.connection.send(Kind::write, wire::pack(region_->id, stage_id, offset + first, part.size()),
                              part.first(stage != nullptr ? 0 : part.size()));
      channel.connection.receive();
    });
  });
}

}  // namespace tenon::transport
