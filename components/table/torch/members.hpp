// From tensors to members, wherever their storages are.
#pragma once

#include "tensors.hpp"

namespace tenon::table::torch {

void require_within(const Tensor& tensor, std::uint64_t storage_bytes);

/// Its storage starts at `offset`. Plain rows become a segment, which servers and datasets can do more with.
void place(Tensor& tensor, const storage::Reader& file, std::uint64_t offset);

/// Calls `place_rows` for each wanted tensor that has some.
std::vector<Member> members_of(const pickle::Pickle& pickled, const Location& location,
                               const std::function<void(Tensor&)>& place_rows);

}  // namespace tenon::table::torch
