// The files in a tar archive, in the forms of POSIX, pax and GNU.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::tar {

/// Calls `take` for each regular file, in order. Returns whether the archive has its end marker.
bool for_each_file(const storage::Reader& archive,
                   const std::function<void(const std::string& name, ValueRange bytes)>& take);

}  // namespace tenon::table::tar
