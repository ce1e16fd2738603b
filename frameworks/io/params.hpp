// The framework's own parameters. Users put `io_base_` before each.
#pragma once

#include <tenon/base/param.hpp>

namespace tenon::io::params {

inline constexpr Param<bool> mmap{
    .name = "mmap",
    .fallback = true,
    .level = 2,
    .help = "Copy cached rows from a mapping of the file. Without it, each costs a system call."};

inline constexpr Param<bool> direct{
    .name = "direct", .fallback = true, .help = "Read uncached rows with O_DIRECT, where the file system allows it."};

inline constexpr Param<unsigned> cache_share{
    .name = "cache_share",
    .fallback = 75,
    .max = 100,
    .level = 3,
    .help =
        "Load a table into the page cache when gathers keep missing, if it fits in this percentage of the memory "
        "that is available. 0 never loads one."};

inline constexpr Param<unsigned> copy_threads{
    .name = "copy_threads",
    .fallback = 1024,
    .min = 1,
    .max = 1024,
    .level = 3,
    .help =
        "Threads that copy cached rows, the caller included. No more are used than the process has CPUs, or than its "
        "cgroup's quota pays for."};

inline constexpr Param<unsigned> load_threads{.name = "load_threads",
                                              .fallback = 4,
                                              .min = 1,
                                              .max = 256,
                                              .level = 5,
                                              .help = "Threads that load tables into the page cache."};

inline constexpr Param<unsigned> queues{.name = "queues",
                                        .fallback = 8,
                                        .min = 1,
                                        .max = 1024,
                                        .help =
                                            "Calls that may wait for one file system at once, each with a queue and "
                                            "scratch memory. Others wait their turn."};

inline constexpr Param<Size> scratch{.name = "scratch",
                                     .fallback = 4U << 20U,
                                     .min = 64U << 10U,
                                     .max = 1U << 30U,
                                     .help = "Memory per queue for a gather's reads in flight."};

inline constexpr Param<Size> merge_gap{
    .name = "merge_gap",
    .fallback = 32U << 10U,
    .max = 1U << 30U,
    .level = 5,
    .help = "Rows at most this far apart share one read. It is what the disk transfers in the time of one request."};

inline constexpr Param<Size> max_read{
    .name = "max_read",
    .fallback = 1U << 20U,
    .min = 4096,
    .max = 1U << 30U,
    .level = 5,
    .help = "The largest read that a gather issues, up to a quarter of io_base_scratch."};

inline constexpr Param<Size> alignment{
    .name = "alignment",
    .fallback = 4096,
    .min = 512,
    .max = 2U << 20U,
    .level = 6,
    .help =
        "Direct reads are aligned to this, rounded up to a power of two, or to what the file system asks if that "
        "is more."};

inline constexpr Param<unsigned> window{.name = "window",
                                        .fallback = 1U << 21U,
                                        .min = 1,
                                        .max = 1U << 30U,
                                        .level = 6,
                                        .help = "Ids that are sorted and planned together, at 48 bytes each."};

}  // namespace tenon::io::params
