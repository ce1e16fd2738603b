// Brotli, through libbrotlidec.
#include <brotli/decode.h>

#include <memory>

#include <tenon/codec/component.hpp>

namespace {

using namespace tenon;

/// Returns how many bytes it has written, and why it has stopped.
std::pair<std::size_t, BrotliDecoderResult> run(std::span<const std::byte> stored, std::span<std::byte> into) {
  const std::unique_ptr<BrotliDecoderState, decltype(&BrotliDecoderDestroyInstance)> state(
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  if (!state) {
    throw std::bad_alloc();
  }
  const auto* in = reinterpret_cast<const std::uint8_t*>(stored.data());
  auto* out = reinterpret_cast<std::uint8_t*>(into.data());
  std::size_t unread = stored.size();
  std::size_t room = into.size();
  const BrotliDecoderResult result = BrotliDecoderDecompressStream(state.get(), &unread, &in, &room, &out, nullptr);
  return {into.size() - room, result};
}

class Brotli final : public codec::Component {
 public:
  using Component::Component;

  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    const auto [size, result] = run(stored.bytes, into);
    if (result != BROTLI_DECODER_RESULT_SUCCESS) {
      refuse(stored);
    }
    return size;
  }

  [[nodiscard]] std::size_t decode_start(const codec::Encoded& stored, std::span<std::byte> into) const override {
    return run(stored.bytes, into).first;
  }
};

}  // namespace

TENON_COMPONENT(Brotli,
                {.name = "brotli", .priority = 40, .summary = "Brotli", .version = TENON_VERSION, .keys = "brotli"});
