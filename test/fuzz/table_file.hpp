// Opening bytes as a table's file, for the formats whose parsers read as they go.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::fuzz {

using Parse = std::vector<table::Member> (*)(const table::Location& location);

/// The one that `gathers_from` opens files in.
const Context& table_context();

/// Lists the members, and gathers a few rows of each as either kind of table. Returns whether any gave rows.
bool gathers_from(std::string_view file, Parse parse, bool is_verbatim = true);

}  // namespace tenon::fuzz
