#include "frameworks/storage/fetcher.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <vector>

#include <tenon/sdk/mapping.hpp>
#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/storage/params.hpp"

namespace tenon::storage {
namespace {

constexpr std::string_view framework_name = Component::framework_name;
// Below this, another request costs more than it overlaps.
constexpr std::uint64_t least_piece = 2U << 20U;

}  // namespace

Fetcher::Fetcher(const Context& context)
    : threads_(context),
      parallel_(context.get(framework_name, params::parallel)),
      memory_(context.get(framework_name, params::read_memory)),
      max_read_(std::min(context.get(framework_name, params::max_read), memory_)),
      service_{.costs = {.max_gap = context.get(framework_name, params::merge_gap),
                         .max_read = std::min(max_read_, memory_ / parallel_)},
               .requests = {context, parallel_ - 1}} {}

Fetcher::Pace Fetcher::pace(std::uint64_t size) const {
  const std::size_t piece = std::min(std::max(size / parallel_ + 1, least_piece), max_read_);
  return {.piece = piece, .in_flight = std::min<std::size_t>(parallel_, memory_ / piece)};
}

void Fetcher::read(const io::Chunk& input, std::span<const io::Read> ranges) {
  std::vector<io::Read> requests;
  for (const io::Read& range : ranges) {
    const std::size_t piece = pace(range.into.size()).piece;
    for (std::size_t at = 0; at < range.into.size(); at += piece) {
      requests.push_back({range.offset + at, range.into.subspan(at, std::min(piece, range.into.size() - at))});
    }
  }
  service_.requests.for_each(requests.size(), [&](std::size_t i) { input.read(requests[i].offset, requests[i].into); });
}

void Fetcher::read_ahead(std::uint64_t size, Pace pace, const ReadRange& read,
                         const std::function<void(std::span<const std::byte>)>& take) const {
  if (size <= pace.piece) {
    std::vector<std::byte> whole(size);
    read(0, whole);
    take(whole);
    return;
  }
  const auto ring = sdk::Mapping::scratch(pace.piece * pace.in_flight);
  if (!ring) {
    throw Error(Code::out_of_memory, "no memory to read ahead into; lower storage_base_read_memory");
  }
  std::deque<std::future<std::span<const std::byte>>> coming;
  std::atomic<bool> stopped = false;
  sdk::TaskGroup tasks(threads_, static_cast<unsigned>(pace.in_flight));  // It ends before what its tasks use.
  const sdk::ScopeExit stop_all([&] { stopped = true; });
  for (std::uint64_t next = 0; next < size || !coming.empty(); coming.pop_front()) {
    for (; next < size && coming.size() < pace.in_flight; next += pace.piece) {
      const auto slot = ring.bytes().subspan(next % ring.bytes().size(), std::min(pace.piece, size - next));
      const auto task =
          std::make_shared<std::packaged_task<std::span<const std::byte>()>>([&read, &stopped, next, slot] {
            const sdk::InterruptedBy stop(stopped);
            read(next, slot);
            return slot;
          });
      coming.push_back(task->get_future());
      tasks.post([task] { (*task)(); });
    }
    sdk::wait_unless_interrupted(coming.front());
    take(coming.front().get());
  }
}

}  // namespace tenon::storage
