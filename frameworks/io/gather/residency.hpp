// Judging by a sample whether a batch is in the page cache.
#pragma once

#include <cstdint>
#include <functional>

#include <tenon/io/layout.hpp>

namespace tenon::io {

/// Afresh in each thread, since looking at a page may make it resident.
std::uint64_t random_number();

/// Looks at up to 1,024 `samples` of `count` items, chosen afresh each time, and returns how many of them are not
/// resident. It stops once that is `enough`. `offset_of(i)` gives a random byte of the i-th item.
std::size_t count_misses(const Layout& layout, std::size_t count, std::size_t samples, std::size_t enough,
                         const std::function<std::uint64_t(std::size_t)>& offset_of);

}  // namespace tenon::io
