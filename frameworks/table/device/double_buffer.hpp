// Sending rows to a device through two pinned buffers: the host fills one while the device copies the other.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include <tenon/accelerator/device.hpp>

namespace tenon::table {

/// `out` is on the device, and is filled in pieces of `piece` bytes.
struct DoubleBuffer {
  std::span<std::byte> out;
  std::size_t piece = 0;

  /// Whether there is more than one piece.
  [[nodiscard]] bool overlaps() const { return piece < out.size(); }
  [[nodiscard]] std::size_t pinned_bytes() const { return overlaps() ? 2 * piece : piece; }

  /// `fill(offset, buffer)` provides a piece, and `copier` then copies it. Before a buffer is filled again,
  /// `wait(event)` must hold the filling back until that event. The last copy is still in `copier` on return.
  template <class Fill, class Wait>
  void send(std::byte* pinned, const accelerator::Stream& copier, Fill fill, Wait wait) const {
    std::array<std::optional<accelerator::Event>, 2> copied;
    for (std::size_t offset = 0; offset < out.size(); offset += piece) {
      const std::size_t turn = offset / piece % 2;
      const std::span buffer(pinned + turn * piece, std::min(piece, out.size() - offset));
      if (const auto& before = copied[turn]) {
        wait(*before);
      }
      fill(offset, buffer);
      copier.copy(&out[offset], buffer.data(), buffer.size());
      if (offset + 2 * piece < out.size()) {
        copied[turn] = copier.record();
      }
    }
  }
};

}  // namespace tenon::table
