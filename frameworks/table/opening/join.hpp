// Making one member of several, along their first axis.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// Throws if the parts differ in type or row shape, calling them by their names. One with no rows may have any row
/// shape. They have at least one dimension, and their segments have been checked.
Member join(const Context& context, std::vector<Member> parts, std::string name, Use use);

}  // namespace tenon::table
