// Names with `*` in them, of members and of files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/context.hpp>

namespace tenon::table {

/// `*` matches any text without a `/`. No other character is special.
bool matches(std::string_view pattern, std::string_view name);

/// "part2" comes before "part10".
bool is_naturally_before(const std::string& one, const std::string& other);

/// The files that `source` stands for, in natural order: itself, unless it is a pattern. One that matches nothing
/// throws `Code::not_found`, and one whose matches are not one complete sequence `Code::bad_format`.
std::vector<std::string> expand(const Context& context, const std::string& source);

}  // namespace tenon::table
