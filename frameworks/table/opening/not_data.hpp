// Files that lie where the data was expected, but that only point to it, report a failure, or hold it compressed.
#pragma once

#include <string>
#include <string_view>

#include <tenon/base/api.hpp>

namespace tenon::detail {

/// What the file that starts with `head` is and what to do about it, or nothing if it is none of those.
TENON_API std::string why_not_data(std::string_view head);

}  // namespace tenon::detail
