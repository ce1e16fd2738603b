// Writing rows as an Arrow file.
#pragma once

#include <tenon/table/dataset.hpp>

#include "utils/tenon/destination.hpp"

namespace tenon::cli {

/// A record batch has about `buffer_bytes` at most. It is only built where Tenon has FlatBuffers.
void write_arrow_file(const Dataset& dataset, std::span<const std::int64_t> ids, std::uint64_t buffer_bytes,
                      Destination& out);

}  // namespace tenon::cli
