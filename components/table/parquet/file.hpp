// A Parquet file's columns, as members. It reads the footer, and no page.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::parquet {

/// Lists count as a dimension where the footer's counts allow one length.
std::vector<Member> members_of(const Context& context, Location location);

}  // namespace tenon::table::parquet
