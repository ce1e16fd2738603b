// Turning pieces into few reads. It knows nothing of the medium but its costs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <tenon/io/layout.hpp>

namespace tenon::io {

/// How stored bytes are spread over their target: `size` at a time, repeated along `axes`.
struct Scatter {
  std::size_t size;
  std::vector<Axis> axes;
};

/// Bytes of one chunk that are to be read.
struct Pick {
  std::uint64_t offset;
  std::uint64_t size;
  std::byte* target;
  const Scatter* scatter;  ///< Null if they are copied as they are.
};

/// One read. It may hold only a part of some of its picks.
struct Extent {
  std::uint64_t offset = 0;
  std::size_t size = 0;
  std::size_t padding = 0;  ///< The last bytes are only there for alignment.
  std::span<const Pick> picks{};
  std::byte* target = nullptr;  ///< If it is not null, the extent can be read straight there.
};

/// Yields extents in file order. No byte is in two of them, however often it is asked for.
class TENON_API Planner {
 public:
  /// `picks` are sorted by offset, none is empty, and they must outlast the extents.
  Planner(std::span<const Pick> picks, const Costs& costs) : rest_(picks), costs_(costs) {}

  std::optional<Extent> next();
  /// Copies what `data`, the bytes of `extent`, holds of each pick to its target.
  static void deliver(const Extent& extent, const std::byte* data);

 private:
  std::span<const Pick> rest_;
  Costs costs_;
  std::uint64_t covered_ = 0;
};

/// Copies `size` bytes for each repeat along `axes`, of which there is at least one.
void copy_strided(const std::byte* from, std::byte* to, std::size_t size, std::span<const Axis> axes);

}  // namespace tenon::io
