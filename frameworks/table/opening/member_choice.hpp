// Choosing the members that the user has named.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// The only member, the one of that name, or those that the pattern matches, in natural order. Each can be read.
std::vector<Member> choose_members(std::vector<Member> members, const Location& location);

void sort_naturally(std::vector<Member>& members);

}  // namespace tenon::table
