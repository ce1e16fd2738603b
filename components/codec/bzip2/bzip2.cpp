// bzip2, through libbz2.
#include <bzlib.h>

#include <algorithm>
#include <climits>

#include <tenon/codec/component.hpp>

namespace {

using namespace tenon;

class Bzip2 final : public codec::Component {
 public:
  using Component::Component;

  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    auto size = static_cast<unsigned>(std::min<std::size_t>(into.size(), UINT_MAX));
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it only reads them.
    char* const bytes = const_cast<char*>(reinterpret_cast<const char*>(stored.bytes.data()));
    if (BZ2_bzBuffToBuffDecompress(reinterpret_cast<char*>(into.data()), &size, bytes,
                                   static_cast<unsigned>(stored.bytes.size()), 0, 0) != BZ_OK) {
      refuse(stored);
    }
    return size;
  }
};

}  // namespace

TENON_COMPONENT(Bzip2,
                {.name = "bzip2", .priority = 40, .summary = "bzip2", .version = TENON_VERSION, .keys = "bzip2"});
