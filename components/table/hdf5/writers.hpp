// A file that is open for writing has data in the writer's memory, which would read as fill values.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::hdf5 {

/// Throws `Code::bad_format` wherever libhdf5's own drivers would refuse the file for that reason.
void refuse_if_being_written(const Location& location);

}  // namespace tenon::table::hdf5
