// Blosc's first format, with any of its inner codecs, through libblosc.
#include <blosc.h>

#include <tenon/codec/component.hpp>

namespace {

using namespace tenon;

class Blosc final : public codec::Component {
 public:
  using Component::Component;

  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    std::size_t size = 0;
    if (blosc_cbuffer_validate(stored.bytes.data(), stored.bytes.size(), &size) != 0 || size > into.size() ||
        blosc_decompress_ctx(stored.bytes.data(), into.data(), size, 1) != static_cast<int>(size)) {
      refuse(stored);
    }
    return size;
  }
};

}  // namespace

TENON_COMPONENT(Blosc,
                {.name = "blosc", .priority = 40, .summary = "Blosc", .version = TENON_VERSION, .keys = "blosc"});
