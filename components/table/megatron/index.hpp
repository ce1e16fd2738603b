// The .idx of a Megatron corpus.
#pragma once

#include <tenon/sdk/header_reader.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table::megatron {

/// Ragged members: one with no name, which has a row for each document, and "sequences". The index is read as rows are
/// asked for. Throws `Code::bad_format`.
std::vector<Member> members_of(const Context& context, const Location& location, const storage::Reader& tokens);

}  // namespace tenon::table::megatron
