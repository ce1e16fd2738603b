// Quantized rows whose scales are another array.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// `stored` times `scales`, in float32. `block` is as `OpenOptions::scale_block`.
Member scaled_member(const Context& context, const Member& stored, const Member& scales,
                     std::span<const std::uint64_t> block);

}  // namespace tenon::table
