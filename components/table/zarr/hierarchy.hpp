// The arrays and groups of a Zarr store.
#pragma once

#include "store.hpp"

namespace tenon::table::zarr {

/// Those that `location` wants, named by their paths. It lists the store only if they are not all named.
std::vector<Member> members_of(const Context& context, std::shared_ptr<const Store> store, const Location& location);

}  // namespace tenon::table::zarr
