#include "header.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::table::safetensors {
namespace {

using Json = nlohmann::json;

struct TypeName {
  std::string_view own;
  std::string_view dtype;
};

constexpr std::array<TypeName, 19> types{{{"BOOL", "bool"},
                                          {"U8", "uint8"},
                                          {"I8", "int8"},
                                          {"U16", "uint16"},
                                          {"I16", "int16"},
                                          {"U32", "uint32"},
                                          {"I32", "int32"},
                                          {"U64", "uint64"},
                                          {"I64", "int64"},
                                          {"F16", "float16"},
                                          {"BF16", "bfloat16"},
                                          {"F32", "float32"},
                                          {"F64", "float64"},
                                          {"C64", "complex64"},
                                          {"F8_E4M3", "float8_e4m3fn"},
                                          {"F8_E5M2", "float8_e5m2"},
                                          {"F8_E8M0", "float8_e8m0fnu"},
                                          {"F8_E4M3FNUZ", "float8_e4m3fnuz"},
                                          {"F8_E5M2FNUZ", "float8_e5m2fnuz"}}};

std::vector<std::uint64_t> sizes_in(const Json& list, const std::string& tensor) {
  if (!list.is_array() || !std::ranges::all_of(list, &Json::is_number_unsigned)) {
    refuse(fmt::format("the shape or the offsets of {} are not a list of sizes", sdk::quote(tensor)));
  }
  return list.get<std::vector<std::uint64_t>>();
}

Tensor to_tensor(const std::string& name, const Json& entry) {
  const auto type = entry.at("dtype").get<std::string>();
  const std::vector<std::uint64_t> offsets = sizes_in(entry.at("data_offsets"), name);
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    refuse(fmt::format("the offsets of {} are not a start and an end", sdk::quote(name)));
  }
  const auto* const known = std::ranges::find(types, type, &TypeName::own);
  Tensor tensor{
      {name, known == types.end() ? "V0" : known->dtype, sizes_in(entry.at("shape"), name)}, offsets[0], offsets[1]};
  if (known == types.end()) {
    tensor.member.problem = fmt::format(
        "its type {} is {}; save its bytes with tensor.view(torch.uint8)", sdk::quote(type),
        type == "F4" || type.starts_with("F6_") ? "narrower than a byte" : "not known to this version of Tenon");
  } else if (const auto bytes = bytes_in(tensor.member.shape, tensor.member.dtype.size());
             bytes != tensor.end - tensor.begin) {
    refuse(fmt::format("{} has {} bytes, but its type and shape need {}", sdk::quote(name), tensor.end - tensor.begin,
                       bytes));
  }
  return tensor;
}

}  // namespace

std::vector<Tensor> parse_header(std::string_view json, std::uint64_t data_bytes) try {
  const Json header = Json::parse(json);
  std::vector<Tensor> tensors;
  for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
    if (name != "__metadata__") {
      tensors.push_back(to_tensor(name, entry));
    }
  }
  std::ranges::stable_sort(tensors, {}, [](const Tensor& it) { return std::pair(it.begin, it.end); });
  std::uint64_t end = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.begin != std::exchange(end, tensor.end)) {
      refuse(fmt::format("{} does not start where the tensor before it ends", sdk::quote(tensor.member.name)));
    }
  }
  if (end != data_bytes) {
    refuse(fmt::format("{}: it has {} bytes after its header, but its tensors take {}",
                       end > data_bytes ? "it is truncated" : "something follows its tensors", data_bytes, end));
  }
  return tensors;
} catch (const Json::exception& error) {
  refuse("its safetensors header is damaged: " + sdk::quote(error.what()));
}

std::string format_header(const Member& member) {
  constexpr std::size_t alignment = 64;
  const auto* const type = std::ranges::find(types, member.dtype.name(), &TypeName::dtype);
  if (type == types.end()) {
    throw Error(Code::invalid_argument, "safetensors has no type " + sdk::quote(member.dtype.name()));
  }
  if (!sdk::is_utf8(member.name) || member.name == "__metadata__") {
    throw Error(Code::invalid_argument, "a tensor cannot have the name " + sdk::quote(member.name));
  }
  Json header;
  header[member.name.empty() ? "weight" : member.name] = {
      {"dtype", type->own},
      {"shape", member.shape},
      {"data_offsets", {0, bytes_in(member.shape, member.dtype.size())}}};
  std::string json = header.dump();
  json.resize((sizeof(std::uint64_t) + json.size() + alignment - 1) / alignment * alignment - sizeof(std::uint64_t),
              ' ');
  return sdk::pack(json);
}

}  // namespace tenon::table::safetensors
