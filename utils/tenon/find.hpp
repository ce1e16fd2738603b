// `tenon find`
#pragma once

#include <tenon/table/table.hpp>

namespace tenon::cli {

/// Prints the id of each key in the file `keys`.
void find(const Context& context, const std::vector<std::string>& sources, const OpenOptions& opening,
          const std::string& keys);

}  // namespace tenon::cli
