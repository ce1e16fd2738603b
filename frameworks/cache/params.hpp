// The framework's own parameters. Users put `cache_base_` before each.
#pragma once

#include <tenon/base/param.hpp>

namespace tenon::cache::params {

inline constexpr Param<Size> size{
    .name = "size",
    .fallback = 1024ULL << 40U,
    .level = 1,
    .synonyms = "table_base_spool",
    .help =
        "The most that the node's cache holds, for all of a user's processes together. 0 turns it off. Unless it is "
        "set, it is a tenth of the free room."};

}  // namespace tenon::cache::params
