// `tenon cache`
#pragma once

#include <string>
#include <vector>

#include <tenon/table/table.hpp>

namespace tenon::cli {

void list_cache(const Context& context, bool as_json);
/// Without a member it loads all that can be read. Throws unless they are all in the cache afterwards.
void load_cache(const Context& context, const std::vector<std::string>& sources, const OpenOptions& options);
void clear_cache(const Context& context);

}  // namespace tenon::cli
