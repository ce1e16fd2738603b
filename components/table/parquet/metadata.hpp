// Parquet's Thrift structures, and the limits on what they may claim.
#pragma once

#include <parquet_types.h>

#include <optional>

#include <tenon/table/component.hpp>

namespace tenon::table::parquet {

namespace thrift = ::tenon::parquet;

using Bytes = std::vector<std::byte>;
using ByteSpan = std::span<const std::byte>;

inline constexpr std::uint64_t max_footer_bytes = 256U << 20U;
inline constexpr std::uint64_t max_page_bytes = 1U << 30U;  ///< Stored, decoded, or with its values spelled out.
inline constexpr std::uint64_t max_page_values = 1U << 28U;
inline constexpr std::size_t max_depth = 100;

[[noreturn]] inline void damaged(const std::string& cause) { refuse("it is damaged: " + cause); }

/// A size or count from the file. `what` is for the error if it is negative or above `limit`.
std::uint64_t checked(std::int64_t number, std::uint64_t limit, std::string_view what);

/// Returns how many bytes it took, or nothing if `bytes` do not start with a whole one.
template <class Struct>
std::optional<std::size_t> parse(ByteSpan bytes, Struct& into);

}  // namespace tenon::table::parquet
