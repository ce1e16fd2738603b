// An object's blocks in the node's cache.
#pragma once

#include <functional>

#include <tenon/cache/cache.hpp>
#include <tenon/io/chunk.hpp>

namespace tenon::storage {

/// Reads a range of the object, and throws unless it is of the version that was opened.
using ReadChecked = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;

/// As `io::Chunk::open_copy`, for `origin`.
std::shared_ptr<const io::Copy> open_cached_copy(const Context& context, std::shared_ptr<const io::Chunk> origin,
                                                 cache::Subject subject, ReadChecked read, bool creates);

}  // namespace tenon::storage
