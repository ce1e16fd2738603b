// What becomes of gathered rows, where that is more than a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include <tenon/base/api.hpp>

namespace tenon::io {

class Copiers;

/// Several threads give it the rows of a batch at once. One group's rows come in order, and from one thread at a time.
///
/// A row may lie in a mapped file. If that is cut short, `take` is left by a jump, so it must own nothing while it
/// reads. The rows then come again from the start of their group. Nothing is to be trusted if the gather throws.
struct TENON_API Sink {
  using Rows = std::span<const std::byte* const>;
  using Scratch = std::span<std::byte>;
  /// The most rows that `take` gets at once.
  static constexpr std::size_t most_rows = 2048;

  /// Takes the rows from position `first` of the batch on. The scratch memory is this thread's own.
  std::function<void(std::size_t first, Rows rows, Scratch scratch)> take;
  Copiers* copiers;
  std::size_t row_cost;  ///< Taking a row is about as much work as copying this many bytes.
  std::size_t scratch_bytes = 0;
  /// Where each group starts in the batch, and then its size. Without them, each row is a group.
  std::span<const std::int64_t> groups{};

  /// Cuts the positions from `first` up to `last` where groups start, and calls `use` for the parts on all CPUs.
  void share(std::size_t first, std::size_t last,
             const std::function<void(std::size_t first, std::size_t last, Scratch scratch)>& use) const;
  /// Calls `take` with rows that follow each other.
  void take_all(std::size_t first, std::span<const std::byte> rows, std::size_t row_bytes, Scratch scratch) const;
  /// Gives it `count` rows through a buffer of bounded size, which `fill` fills with the rows from `first` on.
  void feed(std::size_t count, std::size_t row_bytes,
            const std::function<void(std::size_t first, std::span<std::byte> rows)>& fill) const;
};

}  // namespace tenon::io
