// safetensors: a length, a JSON header, and then each tensor's bytes. An index names the file of each tensor.
#include <fmt/core.h>

#include <tenon/sdk/header_reader.hpp>
#include <tenon/sdk/weight_index.hpp>

#include "header.hpp"

namespace tenon::table::safetensors {
namespace {

std::string read_json(HeaderReader& header, std::uint64_t offset, std::uint64_t size) {
  if (size > max_json_bytes) {
    refuse(fmt::format("it is damaged or no safetensors file: its JSON would have {} bytes, and the limit is {}", size,
                       max_json_bytes));
  }
  return header.read(offset, size);
}

std::vector<Member> tensors_in(HeaderReader header) {
  const storage::Reader& file = header.file();
  const auto length = header.number<std::uint64_t>(0);
  const std::string json = read_json(header, sizeof length, length);
  const std::uint64_t data = sizeof length + length;
  std::vector<Member> members;
  for (Tensor& tensor : parse_header(json, file.size() - data)) {
    tensor.member.segments = {{file, data + tensor.begin}};
    members.push_back(std::move(tensor.member));
  }
  return members;
}

class Safetensors final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    const auto open_file = [](const Location& it) { return tensors_in(HeaderReader(*it.file, it.head)); };
    return is_weight_index(location) ? tensors_of_index(context(), location, open_file) : open_file(location);
  }

  [[nodiscard]] std::string header_for(const Member& member) const override { return format_header(member); }
};

}  // namespace
}  // namespace tenon::table::safetensors

TENON_COMPONENT(tenon::table::safetensors::Safetensors,
                {.name = "safetensors",
                 .priority = 40,
                 .summary = "safetensors files, and their index",
                 .version = TENON_VERSION,
                 .keys = "magic@7:%00{%22,suffix:.safetensors,suffix:.safetensors.index.json"});
