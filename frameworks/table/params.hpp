// The framework's own parameters. Users put `table_base_` before each.
#pragma once

#include <tenon/base/param.hpp>

namespace tenon::table::params {

inline constexpr Param<Size> cache{
    .name = "cache",
    .fallback = 256U << 20U,
    .level = 2,
    .help =
        "Memory for rows of objects and served tables, in each context and process. 0 caches none. Unless it is "
        "set, it is at most a 32nd of the memory that is available."};

inline constexpr Param<Size> spool{
    .name = "spool",
    .fallback = 16ULL << 40U,
    .level = 3,
    .help =
        "A server keeps up to this much of each remote table in storage_base_spool_dir, and never takes more than half "
        "of the free room there. 0 keeps none."};

}  // namespace tenon::table::params
