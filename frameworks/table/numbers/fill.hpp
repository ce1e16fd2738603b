// Gathers in which a value stands for what is not there.
#pragma once

#include <tenon/table/values.hpp>

#include "frameworks/table/open_member.hpp"

namespace tenon::table {

/// The bytes of one element of `dtype`. Throws `Code::invalid_argument` unless `fill` is one value that fits it.
std::vector<std::byte> fill_element(const Context& context, const Values& fill, const DType& dtype);

/// Fills `into` with copies of `element`, which divides it.
void repeat(std::span<const std::byte> element, std::span<std::byte> into);

/// Gathers into host memory, with `element` for each null and throughout the row of each id that is -1.
void gather_filled(const OpenMember& member, std::vector<std::int64_t> ids, std::span<const std::byte> element,
                   std::span<std::byte> out);

}  // namespace tenon::table
