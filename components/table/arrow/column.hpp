// The columns of all record batches, as members.
#pragma once

#include "messages.hpp"

namespace tenon::table::arrow {

/// Lists count as a dimension where their offsets prove them all equally long. A listing goes by a sample of those.
std::vector<Member> members_of(const Context& context, const Contents& contents, Location location);

}  // namespace tenon::table::arrow
