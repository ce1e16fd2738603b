#include "tensors.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/converter.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>

#include "blocks.hpp"
#include "header.hpp"

namespace tenon::table::gguf {
namespace {

struct KnownType {
  std::uint32_t number;
  std::string_view name;
  std::string_view dtype{};  ///< Empty if it is quantized.
};

constexpr std::array<KnownType, 33> known_types{{{0, "F32", "float32"},
                                                 {1, "F16", "float16"},
                                                 {2, "Q4_0"},
                                                 {3, "Q4_1"},
                                                 {6, "Q5_0"},
                                                 {7, "Q5_1"},
                                                 {8, "Q8_0"},
                                                 {9, "Q8_1"},
                                                 {10, "Q2_K"},
                                                 {11, "Q3_K"},
                                                 {12, "Q4_K"},
                                                 {13, "Q5_K"},
                                                 {14, "Q6_K"},
                                                 {15, "Q8_K"},
                                                 {16, "IQ2_XXS"},
                                                 {17, "IQ2_XS"},
                                                 {18, "IQ3_XXS"},
                                                 {19, "IQ1_S"},
                                                 {20, "IQ4_NL"},
                                                 {21, "IQ3_S"},
                                                 {22, "IQ2_S"},
                                                 {23, "IQ4_XS"},
                                                 {24, "I8", "int8"},
                                                 {25, "I16", "int16"},
                                                 {26, "I32", "int32"},
                                                 {27, "I64", "int64"},
                                                 {28, "F64", "float64"},
                                                 {29, "IQ1_M"},
                                                 {30, "BF16", "bfloat16"},
                                                 {34, "TQ1_0"},
                                                 {35, "TQ2_0"},
                                                 {39, "MXFP4"},
                                                 {40, "NVFP4"}}};

/// The value of each float16, by its bits. Blocks have their scales in that type.
struct Halves {
  explicit Halves(const Context& context) {
    std::vector<std::uint16_t> all(values.size());
    std::iota(all.begin(), all.end(), std::uint16_t{0});
    (void)Converter(context, "float16", "float32")
        .convert(std::as_bytes(std::span(all)).data(), std::as_writable_bytes(std::span(values)).data(), all.size());
  }

  std::vector<float> values = std::vector<float>(1U << 16U);
};

void require_within(const storage::Reader& file, const Tensor& tensor, std::uint64_t bytes) {
  if (!sdk::lies_within(file.size(), tensor.offset, bytes)) {
    refuse(fmt::format("it is truncated: it has {} bytes, but {} ends at {}", file.size(), sdk::quote(tensor.name),
                       tensor.offset + bytes));
  }
}

Member member_of(const Context& context, const storage::Reader& file, const Tensor& tensor, Use use) {
  const auto* const known = std::ranges::find(known_types, tensor.type, &KnownType::number);
  if (known != known_types.end() && !known->dtype.empty()) {
    const DType dtype(known->dtype);
    require_within(file, tensor, bytes_in(tensor.shape, dtype.size()));
    return {tensor.name, dtype, tensor.shape, {{file, tensor.offset}}};
  }
  Member member{tensor.name, "float32", tensor.shape};
  member.quantization = known == known_types.end() ? fmt::format("number {}", tensor.type) : std::string(known->name);
  const Blocks blocks = blocks_of(static_cast<Type>(tensor.type));
  if (blocks.values == 0) {
    member.problem = fmt::format(
        "its type is {}, which Tenon does not decode; quantize it as Q4_K or Q8_0, for example", member.quantization);
    return member;
  }
  if (tensor.shape.size() < 2 || tensor.shape.back() % blocks.values != 0) {
    member.problem = fmt::format("its rows are not whole blocks of {}", member.quantization);
    return member;
  }
  const std::uint64_t count = bytes_in(std::span(tensor.shape).subspan(1), 1) / blocks.values;
  const Member stored{
      tensor.name, "uint8", {tensor.shape.front(), bytes_in({&count, 1}, blocks.bytes)}, {{file, tensor.offset}}};
  require_within(file, tensor, bytes_in(stored.shape, 1));
  if (use != Use::listing) {
    member.files = {file};
    member.source = converted_rows(context, stored,
                                   [count, decode = blocks.decode, halves = context.state<Halves>().values.data()](
                                       std::span<const std::byte> from, std::span<std::byte> row) {
                                     decode(from.data(), count, halves, row.data());
                                   });
  }
  return member;
}

std::vector<Member> wanted_members(const Context& context, const Location& location, const storage::Reader& file,
                                   const Header& header) {
  std::vector<Member> members;
  for (const Tensor& tensor : header.tensors) {
    if (location.wants(tensor.name)) {
      members.push_back(member_of(context, file, tensor, location.use));
    }
  }
  return members;
}

std::string name_ending(std::uint64_t part, std::uint64_t parts) {
  return fmt::format("-{:05}-of-{:05}.gguf", part + 1, parts);
}

/// Adds those of the other files of a split model.
void add_other_parts(const Context& context, const Location& location, const Header& own,
                     std::vector<Member>& members) {
  constexpr std::size_t files_at_once = 16;
  const std::string own_name = location.file_name();
  const std::string ending = name_ending(own.part, own.parts);
  if (!own_name.ends_with(ending) || own.part >= own.parts) {
    refuse(fmt::format("it is one of {} files of a model, so its name must end in {}", own.parts, ending));
  }
  std::vector<std::vector<Member>> by_part(std::min<std::uint64_t>(own.parts, UINT16_MAX));
  sdk::Threads(context).for_each(by_part.size(), files_at_once, [&](std::size_t part) {
    if (part == own.part) {
      return;
    }
    const std::string name = own_name.substr(0, own_name.size() - ending.size()) + name_ending(part, own.parts);
    try {
      const storage::Reader file = location.open_sibling(context, name);
      const Header header = read_header(HeaderReader(file));
      if (header.part != part || header.parts != own.parts) {
        refuse(fmt::format("it says that it is file {} of {}", header.part + 1, header.parts));
      }
      by_part[part] = wanted_members(context, location, file, header);
    } catch (const Error& error) {
      throw error.code() == Code::bad_format ? Error(Code::bad_format, sdk::printable(name) + ": " + error.what())
                                             : error;
    }
  });
  for (std::vector<Member>& some : by_part) {
    std::ranges::move(some, std::back_inserter(members));
  }
}

}  // namespace

std::vector<Member> members_of(const Context& context, const Location& location) {
  const Header header = read_header(HeaderReader(*location.file, location.head));
  if (header.parts > 1 && location.is_part) {
    refuse(fmt::format("it is one of {} files of a model; name only one of them, which stands for all", header.parts));
  }
  std::vector<Member> members = wanted_members(context, location, *location.file, header);
  const bool has_all_named = !members.empty() && members.size() == location.names().size();
  if (header.parts > 1 && !has_all_named) {
    add_other_parts(context, location, header, members);
  }
  return members;
}

}  // namespace tenon::table::gguf
