#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/codec/component.hpp>

namespace tenon::codec {

const Framework& framework() {
  static constexpr Framework codec{.name = Component::framework_name,
                                   .abi = Component::framework_abi,
                                   .summary = "decoding compressed pages and chunks",
                                   .per_use = true,
                                   .home = tenon_installation,
                                   .optional = true,
                                   .siblings = tenon_application};
  return codec;
}

void Component::decode_exactly(const Encoded& stored, std::span<std::byte> into) const {
  if (const std::size_t size = decode(stored, into); size != into.size()) {
    refuse(stored, fmt::format("it holds {} bytes, and not {} as stated", size, into.size()));
  }
}

void Component::refuse(const Encoded& stored, std::string_view cause) {
  throw Error(Code::bad_format, fmt::format("it is damaged: a block of {} cannot be decoded: {}", stored.codec, cause));
}

}  // namespace tenon::codec
