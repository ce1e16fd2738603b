// The directories that Hugging Face's `save_to_disk` writes.
#pragma once

#include <string>
#include <vector>

#include <tenon/base/context.hpp>

namespace tenon::table {

/// The Arrow files that its state.json lists, in order, or none if `source` is neither such a directory nor that
/// file. Earlier saves may have left others beside them.
std::vector<std::string> saved_files(const Context& context, const std::string& source);

}  // namespace tenon::table
