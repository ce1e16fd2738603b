// Some of a source's rows, as a source of their own.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

inline std::uint64_t rows_in(const Subset& subset) { return subset.ids ? subset.ids->size() : subset.count; }

/// Throws `Code::invalid_argument` unless a source with so many `rows` has all of the subset's.
void check_subset(const Subset& subset, std::uint64_t rows);

/// `ids` are below `rows_in(subset)`.
std::vector<std::int64_t> ids_in_whole(const Subset& subset, std::span<const std::int64_t> ids);

/// `whole` has that many `rows`, and the subset has been checked against them.
std::shared_ptr<const RowSource> subset_of(std::shared_ptr<const RowSource> whole, std::uint64_t rows, Subset subset);

}  // namespace tenon::table
