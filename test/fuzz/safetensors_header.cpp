#include <tenon/sdk/weight_index.hpp>

#include "components/table/safetensors/header.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

namespace safetensors = table::safetensors;

constexpr std::uint64_t data_bytes = 48;

bool run(std::string_view input) {
  std::vector<safetensors::Tensor> tensors;
  const bool is_index = accepts(Code::bad_format, [&] { table::parse_weight_index(input); });
  const bool is_header = accepts(Code::bad_format, [&] { tensors = safetensors::parse_header(input, data_bytes); });
  for (const auto& [member, begin, end] : tensors) {
    require(begin <= end && end <= data_bytes, "a tensor lies outside the file");
    require(!member.problem.empty() || table::bytes_in(member.shape, member.dtype.size()) == end - begin,
            "a tensor does not fit its bytes");
  }
  return is_index || is_header;
}

}  // namespace

Target safetensors_header() {
  return {"safetensors_header",
          run,
          {R"({"__metadata__":{"a":"b"},"x":{"dtype":"BF16","shape":[5,4],"data_offsets":[8,48]},)"
           R"("y":{"dtype":"F4","shape":[16],"data_offsets":[0,8]}})",
           R"({"metadata":{},"weight_map":{"x":"part1.safetensors"}})"}};
}

}  // namespace tenon::fuzz
