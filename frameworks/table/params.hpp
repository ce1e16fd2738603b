// The framework's own parameters. Users put `table_base_` before each.
#pragma once

#include <tenon/base/param.hpp>

namespace tenon::table::params {

inline constexpr Param<Size> cache{
    .name = "cache",
    .fallback = 256U << 20U,
    .level = 2,
    .help =
        "Memory for rows of served tables, and of objects that the node's cache does not hold, in each context and "
        "process. 0 caches none. Unless it is set, it is at most a 32nd of the memory that is available."};

inline constexpr Param<Size> window{
    .name = "window",
    .fallback = 128U << 20U,
    .level = 2,
    .help =
        "How much a Loader gathers at once when it shuffles blocks or nothing. It holds one such window, and as many "
        "more as it prefetches."};

inline constexpr Param<Size> sort_buffer{.name = "sort_buffer",
                                         .fallback = 64U << 20U,
                                         .level = 2,
                                         .help =
                                             "Memory in which each writer of a table sorts its rows, and in which an "
                                             "index sorts its keys. What does not fit "
                                             "goes through files."};

}  // namespace tenon::table::params
