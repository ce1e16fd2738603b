// Whether the names that a pattern matches are the parts of one table.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tenon::table {

enum class Extent {
  whole,
  stretch,  ///< Other parts may come before and after these.
};

/// Throws `Code::bad_format` unless `names`, which `pattern` has matched, are either not numbered at all, or one
/// complete sequence in this order.
void require_sequence(std::span<const std::string> names, std::string_view pattern, Extent extent);

}  // namespace tenon::table
