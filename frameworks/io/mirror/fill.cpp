#include "frameworks/io/mirror/fill.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <tenon/sdk/radix_sort.hpp>

#include "frameworks/io/gather/planned_reads.hpp"

namespace tenon::io {
namespace {

constexpr std::uint64_t block = Copy::block_bytes;
constexpr std::uint64_t widest = 256U << 20U;

using Ranges = std::vector<ByteRange>;

std::uint64_t end_of(const ByteRange& range) { return range.offset + range.size; }

std::uint64_t bytes_of(const Ranges& ranges) {
  return std::transform_reduce(ranges.begin(), ranges.end(), std::uint64_t{0}, std::plus(),
                               std::mem_fn(&ByteRange::size));
}

void append(Ranges& ranges, ByteRange next) {
  if (ranges.empty() || next.offset < ranges.back().offset || next.offset > end_of(ranges.back())) {
    ranges.push_back(next);
  }
  ranges.back().size = std::max(end_of(ranges.back()), end_of(next)) - ranges.back().offset;
}

Ranges joined(Ranges ranges) {
  radix_sort(ranges, &ByteRange::offset);
  Ranges fewer;
  std::ranges::for_each(ranges, [&](ByteRange range) { append(fewer, range); });
  return fewer;
}

/// The blocks that `copy` lacks `within` those aligned stretches of `width` bytes which `ranges` touch. It stops once
/// they are more than `most` bytes.
Ranges absent_around(const Copy& copy, const Ranges& ranges, std::uint64_t width, ByteRange within,
                     std::uint64_t most) {
  Ranges absent;
  std::uint64_t bytes = 0;
  for (std::uint64_t next = within.offset; const ByteRange& range : ranges) {
    const std::uint64_t end = std::min((end_of(range) + width - 1) / width * width, end_of(within));
    for (next = std::max(next, range.offset / width * width); next < end && bytes <= most; next += block) {
      if (!copy.has({next, 1})) {
        append(absent, {next, block});
        bytes += block;
      }
    }
  }
  return absent;
}

/// A longer request costs little more than a short one, and saves later ones. So the missing blocks take as many of
/// their neighbours along as `allowance` bytes allow. For a dense batch that is all the rest.
Ranges widened(const Copy& copy, const Ranges& missing, ByteRange within, std::uint64_t allowance) {
  Ranges chosen = missing;
  for (std::uint64_t width = 2 * block; width <= widest; width *= 2) {
    Ranges wider = absent_around(copy, missing, width, within, allowance);
    if (bytes_of(wider) > allowance) {
      break;
    }
    chosen = std::move(wider);
  }
  return chosen;
}

struct Plan {
  const Copy* copy;
  Ranges missing;
  Ranges wide;
};

/// Up to `room` bytes of them, in aligned requests, which the kernel can keep in huge pages.
void fetch(Service& service, const std::vector<Plan>& plans, Ranges Plan::* ranges, std::uint64_t room) {
  const std::uint64_t step = std::max(std::bit_floor(service.costs.max_read), block);
  std::vector<std::pair<const Copy*, ByteRange>> requests;
  std::uint64_t largest = 0;
  for (const Plan& plan : plans) {
    for (std::uint64_t requested = 0; const ByteRange& range : plan.*ranges) {
      const std::uint64_t end = std::min(end_of(range), plan.copy->size());
      for (std::uint64_t offset = std::max(range.offset, requested); offset < end && room != 0; offset = requested) {
        const ByteRange part = plan.copy->part_at(offset);
        const std::uint64_t size =
            std::min({end - offset, part.size != 0 ? end_of(part) - offset : step - offset % step, room});
        requests.emplace_back(plan.copy, ByteRange{offset, part.size != 0 ? 1 : size});
        requested = part.size != 0 ? end_of(part) : offset + size;
        largest = std::max(largest, requests.back().second.size);
        room -= (size + block - 1) / block * block;
      }
    }
  }
  for_each_request(service, requests.size(), largest, [&](std::size_t i, std::byte* scratch) {
    requests[i].first->fetch(requests[i].second.offset, {scratch, requests[i].second.size});
  });
}

}  // namespace

void Fill::operator()(std::span<const Piece> pieces, std::span<const Axis> axes) {
  for (const Piece& piece : pieces) {
    if (piece.size == 0) {
      continue;
    }
    Touched& touched = chunks_[piece.chunk];
    ++touched.pieces;
    ++pieces_;
    for_each_range(piece, axes, [&](ByteRange range) {
      const std::uint64_t start = range.offset / block * block;
      append(touched.blocks, {start, (end_of(range) + block - 1) / block * block - start});
      if (touched.blocks.size() > 2 * touched.joined + 65536) {
        touched.blocks = joined(std::move(touched.blocks));
        touched.joined = touched.blocks.size();
      }
    });
  }
}

bool Fill::run(std::uint64_t rows, std::uint64_t table_bytes, const std::function<const Copy*(const Chunk&)>& copy_of) {
  std::vector<Plan> plans;
  Service* service = nullptr;
  bool fits = false;  // If the table does not, neighbours would only take the room of rows that are asked for.
  for (auto& [chunk, touched] : chunks_) {
    const Copy* const copy = copy_of(*chunk);
    if (copy == nullptr) {
      continue;
    }
    const Ranges blocks = joined(std::move(touched.blocks));
    const ByteRange within{blocks.front().offset, end_of(blocks.back()) - blocks.front().offset};
    if (!std::ranges::all_of(blocks, [copy](ByteRange range) { return copy->has(range); })) {
      copy->look(blocks);
      copy->verify(blocks);
    }
    Ranges missing = absent_around(*copy, blocks, block, within, UINT64_MAX);
    if (missing.empty()) {
      continue;
    }
    fits = std::exchange(service, chunk->service()) == nullptr ? table_bytes <= copy->capacity() : fits;
    const Costs& costs = service->costs;
    const double share = static_cast<double>(touched.pieces) / static_cast<double>(pieces_);
    const auto allowance = std::min(static_cast<std::uint64_t>(share * static_cast<double>(rows * costs.per_row())),
                                    bytes_of(blocks) + blocks.size() * costs.max_gap);
    Ranges wide = widened(*copy, missing, within, fits ? allowance : 0);
    plans.push_back({copy, std::move(missing), std::move(wide)});
  }
  if (service != nullptr) {
    const std::uint64_t bytes = std::transform_reduce(plans.begin(), plans.end(), std::uint64_t{0}, std::plus(),
                                                      [](const Plan& plan) { return bytes_of(plan.wide); });
    const std::uint64_t room = plans.front().copy->make_room(bytes / block) * block;
    fetch(*service, plans, room == bytes ? &Plan::wide : &Plan::missing, room);
  }
  return service != nullptr;
}

}  // namespace tenon::io
