// The JSON of a safetensors file. The parser throws `Code::bad_format` with the cause.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::safetensors {

/// The format's own limit.
inline constexpr std::uint64_t max_json_bytes = 100'000'000;

struct Tensor {
  Member member;  ///< Without its segment.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// In the order of their bytes, which fill the `data_bytes` after the header exactly.
std::vector<Tensor> parse_header(std::string_view json, std::uint64_t data_bytes);

/// As `Component::header_for`: the length of the JSON, and the JSON.
std::string format_header(const Member& member);

}  // namespace tenon::table::safetensors
