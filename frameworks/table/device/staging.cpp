#include "frameworks/table/device/staging.hpp"

#include <bit>

#include "frameworks/table/device/double_buffer.hpp"

namespace tenon::table {

void drain(const accelerator::Stream& stream) noexcept try {
  stream.wait();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
}

void wait_for(const accelerator::Event& event) {
  const trace::Wait wait(trace::Cause::device);
  event.wait();
}

void Staging::gather(const OpenMember& member, const RowBatch& batch, const accelerator::Stream& stream) {
  const std::size_t rows = sizes_.piece_rows(batch.size(), batch.row_bytes());
  const DoubleBuffer pieces{{batch.target(0), batch.bytes()}, rows * batch.row_bytes()};
  auto pinned = buffers_.take([](bool) { return std::make_unique<accelerator::Memory>(); });
  if (pinned->size() < pieces.pinned_bytes()) {
    *pinned = {};
    *pinned = device_.allocate_pinned(std::bit_ceil(pieces.pinned_bytes()));
  }
  RowFeed feed(member, batch, rows, sizes_.uncached_batch);
  try {
    pieces.send(
        pinned->data(), stream,
        [&](std::size_t offset, std::span<std::byte> buffer) { feed.fill(offset / batch.row_bytes(), buffer); },
        wait_for);
    wait_for(stream.record());  // Not for what others put into the stream from now on.
  } catch (...) {
    drain(stream);
    throw;
  }
}

}  // namespace tenon::table
