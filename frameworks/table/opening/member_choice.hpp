// Choosing the members that the user has named.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// The only member, the one of that name, or those that the pattern matches, in natural order. Each can be read.
std::vector<Member> choose_members(std::vector<Member> members, const Location& location);

/// All that are named or matched, in that order, or else all. Those that cannot be read have a `problem`.
std::vector<Member> choose_for_dataset(std::vector<Member> members, const Location& location);

/// Whether the user has named one that is not among these.
bool lacks_named(std::span<const Member> members, const Location& location);

void sort_naturally(std::vector<Member>& members);

}  // namespace tenon::table
