// Where the next messages of a stream, or pages of a column, will be, to judge by the earlier ones.
#pragma once

#include <vector>

#include <tenon/io/chunk.hpp>

namespace tenon::table {

inline constexpr std::size_t most_ahead = 256;

/// Ranges to read ahead. `next` is the metadata of the next message, and `sizes` are those of the whole messages before
/// it. Only where a request `is_slow` are wide ranges worth reading.
TENON_API std::vector<io::ByteRange> guess_messages(io::ByteRange next, std::span<const std::uint64_t> sizes,
                                                    bool is_slow);

}  // namespace tenon::table
