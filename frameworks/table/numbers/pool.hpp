// Sums, means and maxima of bags of rows.
#pragma once

#include "frameworks/table/open_member.hpp"

namespace tenon::table {

/// As `Table::pooled_dtype`.
DType pooled_dtype(const DType& stored);

/// As `Table::pool`, into host memory.
void pool(const Context& context, const OpenMember& member, std::span<const std::int64_t> ids,
          std::span<const std::int64_t> offsets, std::span<std::byte> out, const PoolOptions& options);

}  // namespace tenon::table
