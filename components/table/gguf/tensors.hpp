// The tensors of a GGUF model, in one file or several.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::gguf {

std::vector<Member> members_of(const Context& context, const Location& location);

}  // namespace tenon::table::gguf
