// A chunk's blocks in the node's cache.
#pragma once

#include <functional>

#include <tenon/cache/cache.hpp>
#include <tenon/io/chunk.hpp>

namespace tenon::storage {

/// As `io::Copy::fetch`, for the copy's entry.
using Fetch = std::function<void(const cache::Entry& entry, std::uint64_t offset, std::span<std::byte> scratch)>;

/// How a copy gets its blocks.
struct Filler {
  Fetch fetch;
  std::function<io::ByteRange(std::uint64_t offset)> part_at{};  ///< As in `io::Copy`.
  /// If it is there, a part counts only once this has passed it. It throws if the entry is stale.
  std::function<void(const cache::Entry& entry, io::ByteRange part)> verify{};
};

/// Reads a range of the object, and throws unless it is of the version that was opened.
using ReadChecked = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;

/// For an object's own bytes. `origin` must outlast it.
Fetch fetching_with(const Context& context, const io::Chunk& origin, cache::Subject subject, ReadChecked read);

/// As `io::Chunk::open_copy`, for `origin`.
std::shared_ptr<const io::Copy> open_cached_copy(const Context& context, std::shared_ptr<const io::Chunk> origin,
                                                 cache::Subject subject, Filler filler, bool creates);

}  // namespace tenon::storage
