// The framework's own parameters. Users put `storage_base_` before each.
#pragma once

#include <tenon/base/param.hpp>

namespace tenon::storage::params {

inline constexpr Param<double> timeout{
    .name = "timeout",
    .fallback = 30,
    .min = 0.1,
    .max = 86400,
    .level = 2,
    .help = "Seconds in which a request to a service must connect, and then either finish or move another 64 KiB."};

inline constexpr Param<unsigned> retries{.name = "retries",
                                         .fallback = 7,
                                         .max = 1000,
                                         .level = 2,
                                         .help = "How often a request that failed for a temporary reason is repeated."};

inline constexpr Param<double> retry_delay{
    .name = "retry_delay",
    .fallback = 0.1,
    .min = 0,
    .max = 60,
    .help = "Seconds before the first repeat. It doubles each time, up to 64 times this, less a random part."};

inline constexpr Param<double> rate_limit_wait{
    .name = "rate_limit_wait",
    .fallback = 600,
    .min = 0,
    .max = 86400,
    .level = 3,
    .help = "Seconds that a service may ask to be waited for when its rate limit is reached. More is an error."};

inline constexpr Param<Path> ca_file{
    .name = "ca_file",
    .level = 2,
    .help = "The CA certificates, in PEM, that TLS servers are verified against. Empty means the system's."};

inline constexpr Param<Path> spool_dir{
    .name = "spool_dir",
    .level = 2,
    .help = "Where data waits that is too large for memory. Empty means $TMPDIR, or else /var/tmp."};

inline constexpr Param<unsigned> parallel{.name = "parallel",
                                          .fallback = 32,
                                          .min = 1,
                                          .max = 1024,
                                          .level = 3,
                                          .help =
                                              "Ranged reads that a context has in flight at services, over all its "
                                              "tables. Each further thread that reads adds one."};

inline constexpr Param<Size> max_read{.name = "max_read",
                                      .fallback = 16U << 20U,
                                      .min = 4096,
                                      .max = 1U << 30U,
                                      .level = 5,
                                      .help = "The largest range that one request asks a service for."};

inline constexpr Param<Size> merge_gap{
    .name = "merge_gap",
    .fallback = 512U << 10U,
    .max = 1U << 30U,
    .level = 5,
    .help = "Rows at most this far apart share one request. It is what a service sends in the time of one."};

inline constexpr Param<Size> read_memory{.name = "read_memory",
                                         .fallback = 80U << 20U,
                                         .min = 64U << 10U,
                                         .help = "Memory for what a copy or a gather has in flight from a service."};

inline constexpr Param<Size> write_memory{
    .name = "write_memory",
    .fallback = 128U << 20U,
    .help = "Memory for what a writer has in flight to a service. Parts too large for it are spooled."};

inline constexpr Param<Size> decoded_memory{
    .name = "decoded_memory",
    .fallback = 256U << 20U,
    .level = 3,
    .help = "Memory for decoded pages that the node's cache does not hold, in each context and process."};

}  // namespace tenon::storage::params
