// One column of all record batches, as a member.
#pragma once

#include "messages.hpp"

namespace tenon::table::arrow {

/// Lists count as a dimension where their offsets prove them all equally long. A listing goes by a sample of those.
Member member_of(const Context& context, const Column& column, const Contents& contents, const Location& location);

}  // namespace tenon::table::arrow
