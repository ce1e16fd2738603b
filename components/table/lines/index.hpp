// Where the lines of a file are.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::lines {

/// It reads the whole file, unless the node's cache knows its lines.
Member member_of(const Context& context, const Location& location);

}  // namespace tenon::table::lines
