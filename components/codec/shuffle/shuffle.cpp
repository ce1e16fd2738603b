// Filters that sort the bytes or the bits of a chunk's elements by their significance.
#include <endian.h>

#include <cstring>

#include <tenon/base/context.hpp>
#include <tenon/codec/component.hpp>
#include <tenon/sdk/bytes.hpp>

namespace {

using namespace tenon;
using ByteSpan = std::span<const std::byte>;

/// A width that the compiler knows lets it use vectors.
template <class Width>
void interleave(const std::byte* __restrict planes, std::size_t count, Width width, std::byte* __restrict into) {
  const auto move = [&](std::size_t i) {
    const std::size_t bytes = width;
#pragma GCC unroll 8
    for (std::size_t byte = 0; byte < bytes; ++byte) {
      into[i * width + byte] = planes[byte * count + i];
    }
  };
  constexpr std::size_t lanes = 16;
  std::size_t first = 0;
  for (; first + lanes <= count; first += lanes) {
    for (std::size_t i = 0; i < lanes; ++i) {
      move(first + i);
    }
  }
  for (; first < count; ++first) {
    move(first);
  }
}

/// Bytes that make no whole element stay as they are.
void unshuffle(ByteSpan planes, std::size_t width, std::span<std::byte> into) {
  const std::size_t count = planes.size() / width;
  const auto with = [&](auto known) { interleave(planes.data(), count, known, into.data()); };
  width == 2   ? with(std::integral_constant<std::size_t, 2>())
  : width == 4 ? with(std::integral_constant<std::size_t, 4>())
  : width == 8 ? with(std::integral_constant<std::size_t, 8>())
               : with(width);
  sdk::copy_bytes(planes.subspan(count * width), into.subspan(count * width));
}

/// Each bit of an element has a plane of its own. The elements are a multiple of 8.
void unshuffle_bits(ByteSpan planes, std::size_t width, std::span<std::byte> into) {
  const std::size_t plane = planes.size() / width / 8;
  for (std::size_t byte = 0; byte < width; ++byte) {
    for (std::size_t group = 0; group < plane; ++group) {
      std::uint64_t square = 0;
      for (std::size_t bit = 0; bit < 8; ++bit) {
        square |= std::to_integer<std::uint64_t>(planes[(8 * byte + bit) * plane + group]) << 8 * bit;
      }
      // Transposes it, by swapping ever larger corners.
      for (const auto& [shift, corners] :
           {std::pair{7U, 0x00AA00AA00AA00AAUL}, {14U, 0x0000CCCC0000CCCCUL}, {28U, 0xF0F0F0F0UL}}) {
        const std::uint64_t differing = (square ^ square >> shift) & corners;
        square ^= differing ^ differing << shift;
      }
      for (std::size_t i = 0; i < 8; ++i) {
        into[(8 * group + i) * width + byte] = static_cast<std::byte>(square >> 8 * i);
      }
    }
  }
}

class Shuffle final : public codec::Component {
 public:
  using Component::Component;

  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    if (stored.codec == "bitshuffle") {
      return decode_blocks(stored, into);
    }
    if (stored.bytes.size() > into.size()) {
      refuse(stored);
    }
    unshuffle(stored.bytes, std::max(parameter(stored, 0), 1U), into);
    return stored.bytes.size();
  }

 private:
  static unsigned parameter(const codec::Encoded& stored, std::size_t index) {
    return index < stored.parameters.size() ? stored.parameters[index] : 0;
  }

  /// The parameters are two of a version, the size of an element, how many a block has, and its codec. With a codec,
  /// both sizes come first, and each block has its own.
  [[nodiscard]] std::size_t decode_blocks(const codec::Encoded& stored, std::span<std::byte> into) const {
    ByteSpan rest = stored.bytes;
    const auto take = [&](std::size_t size) {
      return size <= rest.size() ? std::exchange(rest, rest.subspan(size)).first(size) : (refuse(stored), rest);
    };
    const auto number = [&](std::size_t size) {
      std::uint64_t value = 0;
      std::memcpy(&value, take(size).data(), size);
      return be64toh(value) >> (64 - 8 * size);
    };
    const std::size_t width = std::max(parameter(stored, 2), 1U);
    const std::string_view inner = parameter(stored, 4) == 2 ? "lz4" : parameter(stored, 4) == 3 ? "zstd" : "";
    const std::size_t size = inner.empty() ? rest.size() : number(8);
    std::size_t block = inner.empty() ? parameter(stored, 3) * width : number(4);
    block = block != 0 ? block : std::max<std::size_t>(8192 / width / 8 * 8, 128) * width;
    if (size > into.size() || block % (8 * width) != 0) {
      refuse(stored);
    }
    const Component* const decoder = inner.empty() ? nullptr : &context().select<Component>(inner);
    const std::size_t shuffled = size / (8 * width) * (8 * width);
    std::vector<std::byte> planes;
    for (std::size_t done = 0; done < shuffled; done += block) {
      planes.resize(std::min(block, shuffled - done));
      decoder != nullptr ? decoder->decode_exactly({inner, take(number(4))}, planes)
                         : sdk::copy_bytes(take(planes.size()), planes);
      unshuffle_bits(planes, width, into.subspan(done));
    }
    sdk::copy_bytes(take(size - shuffled), into.subspan(shuffled));
    return size;
  }
};

}  // namespace

TENON_COMPONENT(Shuffle, {.name = "shuffle",
                          .priority = 40,
                          .summary = "shuffled bytes and bits",
                          .version = TENON_VERSION,
                          .keys = "shuffle,bitshuffle"});
