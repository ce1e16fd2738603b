// Zstandard, through libzstd.
#include <zstd.h>

#include <memory>

#include <tenon/codec/component.hpp>

namespace {

using namespace tenon;

class Zstd final : public codec::Component {
 public:
  using Component::Component;

  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    const std::size_t size = ZSTD_decompress(into.data(), into.size(), stored.bytes.data(), stored.bytes.size());
    if (ZSTD_isError(size) != 0) {
      refuse(stored, ZSTD_getErrorName(size));
    }
    return size;
  }

  [[nodiscard]] std::size_t decode_start(const codec::Encoded& stored, std::span<std::byte> into) const override {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> stream(ZSTD_createDCtx(), ZSTD_freeDCtx);
    ZSTD_inBuffer in{stored.bytes.data(), stored.bytes.size(), 0};
    ZSTD_outBuffer out{into.data(), into.size(), 0};
    return stream && ZSTD_isError(ZSTD_decompressStream(stream.get(), &out, &in)) == 0 ? out.pos : 0;
  }
};

}  // namespace

TENON_COMPONENT(Zstd,
                {.name = "zstd", .priority = 40, .summary = "Zstandard", .version = TENON_VERSION, .keys = "zstd"});
