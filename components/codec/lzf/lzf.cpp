// LZF, as h5py has it, through liblzf.
#include <liblzf/lzf.h>

#include <algorithm>
#include <climits>

#include <tenon/codec/component.hpp>

namespace {

using namespace tenon;

unsigned size_of(std::span<const std::byte> bytes) {
  return static_cast<unsigned>(std::min<std::size_t>(bytes.size(), UINT_MAX));
}

class Lzf final : public codec::Component {
 public:
  using Component::Component;

  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    const std::size_t size =
        stored.bytes.empty() ? 0
                             : lzf_decompress(stored.bytes.data(), size_of(stored.bytes), into.data(), size_of(into));
    if (size == 0) {
      refuse(stored);
    }
    return size;
  }
};

}  // namespace

TENON_COMPONENT(Lzf, {.name = "lzf", .priority = 40, .summary = "LZF", .version = TENON_VERSION, .keys = "lzf"});
