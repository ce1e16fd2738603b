// From stored arrays of any layout to one array in memory. Every column of every format is gathered this way.
#pragma once

#include "frameworks/table/columns/array.hpp"
#include "frameworks/table/columns/plan.hpp"

namespace tenon::table {

/// Neighbours become one slice.
inline void append(std::vector<ArraySlice>& slices, const ArraySlice& slice) {
  if (!slices.empty() && slices.back().array == slice.array &&
      (slice.array == nullptr || slices.back().first + slices.back().count == slice.first)) {
    slices.back().count += slice.count;
  } else if (slice.count != 0) {
    slices.push_back(slice);
  }
}

/// Adds to `plan` what fills `out` with these items. `field` and `out` must stay until that has run. Of a list whose
/// field has no child, only the offsets are found. The innermost values go into `room` if they fill it exactly.
void take(Plan& plan, const Field& field, std::vector<ArraySlice> slices, Array& out, std::span<std::byte> room = {});

}  // namespace tenon::table
