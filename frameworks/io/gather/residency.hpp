// Judging by a sample whether a batch is in the page cache.
#pragma once

#include <cstdint>
#include <functional>

#include <tenon/io/layout.hpp>

namespace tenon::io {

enum class Resident { none, some, most, all };

/// Afresh in each thread, since looking at a page may make it resident.
std::uint64_t random_number();

/// Looks at `samples` of `count` items, chosen afresh each time. `offset_of(i)` gives a random byte of the i-th.
Resident sample_residency(const Layout& layout, std::size_t count, std::size_t samples,
                          const std::function<std::uint64_t(std::size_t)>& offset_of);

}  // namespace tenon::io
