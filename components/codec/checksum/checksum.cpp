// The checksums that HDF5 and Zarr put around a chunk. Decoding verifies one, and leaves it out.
#include <array>
#include <cstring>

#include <tenon/codec/component.hpp>
#include <tenon/sdk/bytes.hpp>

namespace {

using namespace tenon;
using ByteSpan = std::span<const std::byte>;

template <std::uint32_t polynomial>
std::uint32_t crc(ByteSpan bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < remainders.size(); ++byte) {
      remainders[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) {
        remainders[byte] = remainders[byte] >> 1U ^ (remainders[byte] % 2 * polynomial);
      }
    }
    return remainders;
  }();
  std::uint32_t sum = UINT32_MAX;
  for (const std::byte byte : bytes) {
    sum = sum >> 8U ^ table[(sum ^ std::to_integer<std::uint32_t>(byte)) & 0xFFU];
  }
  return ~sum;
}

/// The sum of `count` words, and that of its partial sums. `reduce` keeps both small.
template <class Word, class Reduce>
std::uint32_t running_sums(std::uint64_t sum, std::size_t count, Word word, Reduce reduce) {
  constexpr std::size_t step = 1U << 16U;
  std::uint64_t of_sums = 0;
  for (std::size_t first = 0; first < count; first += step) {
    for (std::size_t i = first, end = std::min(count, first + step); i < end; ++i) {
      of_sums += sum += word(i);
    }
    sum = reduce(sum);
    of_sums = reduce(of_sums);
  }
  return static_cast<std::uint32_t>(of_sums << 16U | sum);
}

std::uint32_t adler32(ByteSpan bytes) {
  return running_sums(
      1, bytes.size(), [&](std::size_t i) { return std::to_integer<unsigned>(bytes[i]); },
      [](std::uint64_t sum) { return sum % 65521; });
}

/// HDF5 takes big-endian words, and writes a multiple of 65535 as that, and not as 0.
std::uint32_t fletcher32(ByteSpan bytes) {
  const auto byte = [&](std::size_t i) { return i < bytes.size() ? std::to_integer<unsigned>(bytes[i]) : 0; };
  return running_sums(
      0, (bytes.size() + 1) / 2, [&](std::size_t i) { return byte(2 * i) << 8U | byte(2 * i + 1); },
      [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; });
}

class Checksum final : public codec::Component {
 public:
  using Component::Component;

  // With the parameter 1, the sum comes first.
  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    std::uint32_t stated = 0;
    if (stored.bytes.size() < sizeof stated || stored.bytes.size() - sizeof stated > into.size()) {
      refuse(stored);
    }
    const bool is_first = !stored.parameters.empty() && stored.parameters.front() == 1;
    const ByteSpan bytes = stored.bytes.subspan(is_first ? sizeof stated : 0, stored.bytes.size() - sizeof stated);
    std::memcpy(&stated, &stored.bytes[is_first ? 0 : bytes.size()], sizeof stated);
    const std::uint32_t sum = stored.codec == "fletcher32" ? fletcher32(bytes)
                              : stored.codec == "adler32"  ? adler32(bytes)
                              : stored.codec == "crc32c"   ? crc<0x82F63B78>(bytes)
                                                           : crc<0xEDB88320>(bytes);
    // Before 1.6.3, HDF5 swapped the bytes of each half.
    const std::uint32_t swapped = (sum & 0x00FF00FFU) << 8U | (sum >> 8U & 0x00FF00FFU);
    if (stated != sum && (stored.codec != "fletcher32" || stated != swapped)) {
      refuse(stored, "it fails its checksum");
    }
    sdk::copy_bytes(bytes, into);
    return bytes.size();
  }
};

}  // namespace

TENON_COMPONENT(Checksum, {.name = "checksum",
                           .priority = 40,
                           .summary = "the checksums of HDF5 and Zarr",
                           .version = TENON_VERSION,
                           .keys = "fletcher32,crc32c,crc32,adler32"});
