// One Zarr array as a member.
#pragma once

#include "chunks.hpp"

namespace tenon::table::zarr {

/// It opens no chunk. What is wrong with `array` becomes the member's problem.
Member member_of(const Context& context, const std::string& name, const Node& node, const Json& array);

}  // namespace tenon::table::zarr
