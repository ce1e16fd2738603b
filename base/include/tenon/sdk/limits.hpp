// How much memory and CPU time the node and the cgroups leave this process.
#pragma once

#include <cstdint>
#include <string>

#include <tenon/base/api.hpp>

namespace tenon::sdk {

/// The least of the node's available memory and what each of the process's cgroups has left beside anonymous and
/// shared memory. `root` is put before /proc and /sys.
TENON_API std::uint64_t available_memory(const std::string& root = {});

/// Throws `Code::out_of_memory` unless `bytes` more fit with a margin. Linux grants any size, and kills the process
/// that touches too much. Other processes may be taking memory too, so ask again for the rest while filling it.
TENON_API void require_memory(std::uint64_t bytes);

/// How many CPUs the tightest quota keeps busy, rounded up. Without a quota it is the largest number.
TENON_API unsigned cpu_quota(const std::string& root = {});

/// How many mappings the kernel lets a process have.
TENON_API std::uint64_t mapping_limit();

}  // namespace tenon::sdk
