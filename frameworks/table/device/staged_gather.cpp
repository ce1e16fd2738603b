#include "frameworks/table/device/staged_gather.hpp"

#include <algorithm>

#include <tenon/sdk/batch_checks.hpp>

#include "frameworks/table/device/buffers.hpp"
#include "frameworks/table/device/double_buffer.hpp"

namespace tenon::table {

using accelerator::Kind;

void StagedGather::begin(std::span<const std::byte> ids, std::size_t width, std::size_t piece_rows) {
  std::vector<std::int64_t> wide = widened(ids, width);
  bad_positions_.clear();
  try {
    io::check_ids(member_->name(), member_->rows(), wide);
  } catch (const Error&) {
    errors_->keep(std::current_exception());
    for (std::size_t i = 0; i < wide.size(); ++i) {
      if (static_cast<std::uint64_t>(wide[i]) >= member_->rows()) {
        bad_positions_.push_back(i);
        wide[i] = 0;
      }
    }
  }
  feed_.emplace(*member_, RowBatch(member_->name(), member_->rows(), member_->row_bytes(), wide), piece_rows,
                sizes_.uncached_batch);
}

void StagedGather::fill(std::span<const std::byte> ids, std::size_t width, std::size_t first,
                        std::span<std::byte> into) noexcept {
  const std::size_t row_bytes = member_->row_bytes();
  const trace::Work work(member_->account());
  const std::size_t end = first + into.size() / row_bytes;
  try {
    if (first == 0) {
      begin(ids, width, end);
    }
    if (feed_) {
      feed_->fill(first, into);
    }
  } catch (...) {
    errors_->keep(std::current_exception());
    feed_.reset();
  }
  if (!feed_) {
    std::ranges::fill(into, std::byte{});
  }
  for (auto bad = std::ranges::lower_bound(bad_positions_, first); bad != bad_positions_.end() && *bad < end; ++bad) {
    std::ranges::fill(into.subspan((*bad - first) * row_bytes, row_bytes), std::byte{});
  }
  if (end == ids.size() / width) {
    feed_.reset();
  }
}

void StagedGather::run(std::span<const std::byte> ids, std::size_t width, std::span<std::byte> out) noexcept {
  fill(ids, width, 0, out);
}

// A stream does one thing at a time, so the copies go to a second one, which joins it again at the end.
void StagedGather::enqueue(StreamWork& work, std::span<const std::byte> ids, std::size_t width, const Buffer& out) {
  if (!out.is_on_device()) {
    work.call([=, this, into = out.bytes()] { run(ids, width, into); });
    return;
  }
  const std::size_t row_bytes = member_->row_bytes();
  const DoubleBuffer pieces{out.bytes(), sizes_.piece_rows(ids.size() / width, row_bytes) * row_bytes};
  const bool overlaps = pieces.overlaps();
  Scratch& buffers = work.take(Kind::pinned, pieces.pinned_bytes());
  if (overlaps && !buffers.side) {
    buffers.side = work.device().make_stream();
  }
  const accelerator::Stream copier = overlaps ? buffers.side.value_or(work.stream()) : work.stream();
  pieces.send(
      buffers.memory.data(), copier,
      [&](std::size_t offset, std::span<std::byte> buffer) {
        work.call([=, this] { fill(ids, width, offset / row_bytes, buffer); });
        if (overlaps) {
          copier.after(work.stream().record());
        }
      },
      [&](const accelerator::Event& copied) { work.stream().after(copied); });
  if (overlaps) {
    work.stream().after(copier.record());
  }
}

}  // namespace tenon::table
