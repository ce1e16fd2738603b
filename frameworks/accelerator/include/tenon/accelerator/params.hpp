// The framework's own parameters. Users put `accelerator_base_` before each.
#pragma once

#include <tenon/base/param.hpp>

namespace tenon::accelerator::params {

inline constexpr Param<Size> staging{
    .name = "staging",
    .fallback = 8U << 20U,
    .min = 4096,
    .max = 1U << 30U,
    .help = "The size of each of the two pinned buffers through which a gather reaches device memory."};

inline constexpr Param<Size> uncached_batch{
    .name = "uncached_batch",
    .fallback = 1U << 30U,
    .level = 5,
    .help =
        "Rows for a device that are not cached are read this many bytes at once, so that their reads can merge. "
        "0 reads them straight into the pinned buffers."};

inline constexpr Param<unsigned> bus_threads{
    .name = "bus_threads",
    .fallback = 8192,
    .min = 1,
    .max = 1U << 20U,
    .level = 5,
    .help =
        "How many of a GPU's threads read the sorted rows of a pinned table. Too few leave the bus idle, and too many "
        "read from more pages at once than the GPU can translate."};

}  // namespace tenon::accelerator::params
