#include "utils/table/staging.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include <fmt/format.h>

#include <tenon/accelerator/component.hpp>

#include "base/bytes.hpp"
#include "base/os/mapping.hpp"
#include "frameworks/accelerator/absence.hpp"
#include "frameworks/accelerator/params.hpp"

namespace tenon {
namespace {

using accelerator::Kind;
using Ids = std::span<const std::int64_t>;

// Below this, the fixed cost of a copy and an event outweighs the overlap.
constexpr std::size_t least_step = 1U << 20U;

bool is_on_device(const accelerator::Allocation& found) {
  return found.kind == Kind::device || found.kind == Kind::managed;
}

[[noreturn]] void refuse_pointer(const Context& context, const void* pointer) {
  const std::string start = fmt::format("the buffer at {} is given as device memory, but ", pointer);
  if (accelerator::Device::all(context).front().info().index != accelerator::host_device) {
    throw Error(Code::invalid_argument, start + "is host memory");
  }
  throw accelerator::absence(context, Code::invalid_argument, start + "no GPU is in use");
}

/// The device that `out` is on.
int vet(const Context& context, std::span<std::byte> out) {
  const accelerator::Allocation first = accelerator::locate(context, out.data());
  if (!is_on_device(first)) {
    refuse_pointer(context, out.data());
  }
  // Memory that an application has mapped in pieces, as PyTorch can, may show as several allocations.
  for (auto piece = first; piece.base != nullptr;) {
    std::byte* const end = static_cast<std::byte*>(piece.base) + piece.size;
    if (end >= out.data() + out.size()) {
      break;
    }
    piece = accelerator::locate(context, end);
    if (!is_on_device(piece) || piece.device != first.device) {
      throw Error(Code::invalid_argument,
                  fmt::format("the device buffer is given as {} bytes, but its allocation ends after {}", out.size(),
                              end - out.data()));
    }
  }
  return first.device;
}

/// Sends bytes to consecutive places on a device.
class Pipeline {
 public:
  Pipeline(accelerator::Device device, std::span<accelerator::Memory, 2> buffers, const Buffer& out)
      : device_(std::move(device)),
        stream_(device_.borrow_stream(out.stream())),
        buffers_(buffers),
        next_(out.bytes().data()) {}

  /// `produce` fills a pinned buffer, which then goes on its way.
  template <class Produce>
  void send(std::size_t bytes, Produce produce) {
    turn_ ^= 1U;
    finish(turn_);
    accelerator::Memory& buffer = buffers_[turn_];
    if (buffer.size() < bytes) {
      buffer = {};
      buffer = device_.allocate_pinned(std::bit_ceil(bytes));
    }
    produce(std::span(buffer.data(), bytes));
    stream_.copy(next_, buffer.data(), bytes);
    copied_[turn_] = stream_.record();
    next_ += bytes;
  }

  /// Waits for its own copies only, not for what others have put into the stream since.
  void finish() { finish(turn_); }

  void drain_after_error() const noexcept try {
    stream_.wait();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
  }

 private:
  void finish(std::size_t turn) {
    if (const auto copied = std::exchange(copied_[turn], std::nullopt)) {
      copied->wait();
    }
  }

  accelerator::Device device_;
  accelerator::Stream stream_;
  std::span<accelerator::Memory, 2> buffers_;
  std::array<std::optional<accelerator::Event>, 2> copied_;
  std::byte* next_;
  std::size_t turn_ = 0;
};

/// Calls `use` with stretches of `ids` whose rows take at most `bytes`, or with single ids if one row takes more.
template <class Use>
void in_steps(Ids ids, std::size_t row_bytes, std::size_t bytes, Use use) {
  const std::size_t step = std::max<std::size_t>(bytes / row_bytes, 1);
  for (std::size_t first = 0; first < ids.size(); first += step) {
    use(ids.subspan(first, std::min(step, ids.size() - first)));
  }
}

void send_as_gathered(Pipeline& pipeline, const RowSource& rows, Ids ids, std::size_t step) {
  const std::size_t row_bytes = rows.description().row_bytes;
  in_steps(ids, row_bytes, step, [&](Ids some) {
    pipeline.send(some.size() * row_bytes, [&](std::span<std::byte> pinned) { rows.gather(some, pinned); });
  });
}

/// Cut into pinned buffers, a dense batch that one scan could read would become one read for each row.
void send_from_large_batches(Pipeline& pipeline, const RowSource& rows, Ids ids, std::size_t step, std::size_t batch) {
  const std::size_t row_bytes = rows.description().row_bytes;
  const auto scratch = detail::Mapping::scratch(std::min(std::max(batch, row_bytes), ids.size() * row_bytes));
  if (!scratch) {
    throw Error(Code::out_of_memory, "no memory for a batch of rows; lower accelerator_base_uncached_batch");
  }
  in_steps(ids, row_bytes, batch, [&](Ids some) {
    auto rest = scratch.bytes().first(some.size() * row_bytes);
    rows.gather(some, rest);
    while (!rest.empty()) {
      const auto part = rest.first(std::min(step, rest.size()));
      pipeline.send(part.size(), [&](std::span<std::byte> pinned) { detail::copy_bytes(part, pinned); });
      rest = rest.subspan(part.size());
    }
  });
}

}  // namespace

void Staging::gather(const Context& context, const RowSource& rows, Ids ids, const Buffer& out) {
  const std::size_t bytes = out.bytes().size();
  const int device = vet(context, out.bytes());
  if (device == accelerator::host_device) {
    rows.gather(ids, out.bytes());
    return;
  }
  constexpr std::string_view framework = accelerator::Component::framework_name;
  const std::size_t step =
      std::min(std::max(bytes / 4, least_step), context.get(framework, accelerator::params::staging));
  const std::size_t batch = context.get(framework, accelerator::params::uncached_batch);

  Pair pair = take(device);
  Pipeline pipeline(accelerator::Device(context, device), pair, out);
  try {
    if (bytes <= step || batch <= step || rows.are_cached(ids)) {
      send_as_gathered(pipeline, rows, ids, step);
    } else {
      send_from_large_batches(pipeline, rows, ids, step, batch);
    }
    pipeline.finish();
  } catch (...) {
    pipeline.drain_after_error();
    throw;
  }
  put_back(device, std::move(pair));
}

Staging::Pair Staging::take(int device) {
  Idle& idle = idle_.get();
  const std::scoped_lock lock(idle.mutex);
  auto found = idle.by_device.extract(device);
  return found ? std::move(found.mapped()) : Pair();
}

void Staging::put_back(int device, Pair pair) {
  Idle& idle = idle_.get();
  const std::scoped_lock lock(idle.mutex);
  idle.by_device.emplace(device, std::move(pair));
}

}  // namespace tenon
