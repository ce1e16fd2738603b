// Datasets that are stored in chunks, which are boxes of one shape, each in C order and whole even at the edges.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::hdf5 {

inline constexpr std::uint64_t max_chunks = 1U << 26U;

struct Chunks {
  static constexpr std::uint64_t unwritten = 0;

  std::vector<std::uint64_t> extents;    ///< Of the dataset.
  std::vector<std::uint64_t> shape;      ///< Of a chunk.
  std::vector<std::byte> fill;           ///< One element, as an unwritten chunk has it.
  std::vector<std::uint64_t> offsets{};  ///< In the file, in C order of the chunks.

  /// How many chunks there are along each axis.
  [[nodiscard]] std::vector<std::uint64_t> grid() const;
};

/// Steps to the next position within `extents`, in C order. Returns false when it is back at the first.
bool next_position(std::span<std::uint64_t> position, std::span<const std::uint64_t> extents);

/// A source that puts rows together.
std::shared_ptr<const RowSource> rows_of_chunks(const Context& context, const storage::Reader& file, Chunks chunks);

/// Gives `member` its segments if the chunks hold whole rows, and otherwise such a source.
void place_chunks(const Context& context, Member& member, const storage::Reader& file, Chunks chunks);

}  // namespace tenon::table::hdf5
