// The .idx of a Megatron corpus.
#pragma once

#include <tenon/sdk/header_reader.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table::megatron {

/// A ragged member with a row for each document. The index is read as rows are asked for. Throws `Code::bad_format`.
/// `given` is the user's type for the tokens, or null.
Member documents_of(const Context& context, HeaderReader header, const storage::Reader& tokens, const DType* given);

}  // namespace tenon::table::megatron
