// Which type a Megatron index means by its code. Its forks disagree.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::megatron {

/// `tokens` holds `last_length` of them after the byte `last_start`. `given` is the user's type, or null.
DType token_type(unsigned code, const DType* given, const storage::Reader& tokens, std::uint64_t last_start,
                 std::uint64_t last_length);

}  // namespace tenon::table::megatron
