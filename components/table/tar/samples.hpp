// A tar archive's files, grouped into samples.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::tar {

/// "__key__", and one of bytes for each extension. It reads every header, unless the node's cache knows them.
std::vector<Member> members_of(const Location& location);

}  // namespace tenon::table::tar
