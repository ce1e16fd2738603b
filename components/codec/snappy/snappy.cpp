// Snappy's raw format, through libsnappy.
#include <snappy-sinksource.h>
#include <snappy.h>

#include <cstring>
#include <memory>

#include <tenon/sdk/seek_points.hpp>

namespace {

using namespace tenon;

const char* chars(std::span<const std::byte> bytes) { return reinterpret_cast<const char*>(bytes.data()); }

/// A tag's low bits say what it is: a literal, or a copy whose distance takes 1, 2 or 4 more bytes.
bool add_steps(std::span<const std::byte> bytes, std::size_t next, codec::SeekPoints& points) {
  constexpr std::uint64_t longest_in_tag = 60;
  while (next < bytes.size()) {
    const auto tag = std::to_integer<std::uint64_t>(bytes[next++]);
    const std::uint64_t kind = tag % 4;
    std::uint64_t size = tag / 4 + 1;
    const std::size_t width =
        kind == 0 ? std::max(size, longest_in_tag) - longest_in_tag : std::size_t{1} << (kind - 1);
    if (width > bytes.size() - next) {
      return false;
    }
    std::uint64_t number = 0;
    std::memcpy(&number, bytes.subspan(next).data(), width);
    next += width;
    size = kind == 0 && width != 0 ? number + 1 : kind == 1 ? tag / 4 % 8 + 4 : size;
    if (!(kind == 0 ? points.literal(std::exchange(next, next + size), size)
                    : points.copy(kind == 1 ? tag / 32 * 256 + number : number, size))) {
      return false;
    }
  }
  return true;
}

class Snappy final : public codec::Component {
 public:
  using Component::Component;

  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    std::size_t size = 0;
    if (!snappy::GetUncompressedLength(chars(stored.bytes), stored.bytes.size(), &size) || size > into.size() ||
        !snappy::RawUncompress(chars(stored.bytes), stored.bytes.size(), reinterpret_cast<char*>(into.data()))) {
      refuse(stored);
    }
    return size;
  }

  // The library writes all that the input gives, which is at most 64 bytes for each 3.
  [[nodiscard]] std::size_t decode_start(const codec::Encoded& stored, std::span<std::byte> into) const override {
    const std::size_t offered = std::min(stored.bytes.size(), 2 * into.size() + 16);
    const auto room = std::make_unique_for_overwrite<char[]>(22 * offered);
    snappy::ByteArraySource source(chars(stored.bytes), offered);
    snappy::UncheckedByteArraySink sink(room.get());
    const std::size_t size = std::min(snappy::UncompressAsMuchAsPossible(&source, &sink), into.size());
    std::copy_n(reinterpret_cast<const std::byte*>(room.get()), size, into.data());
    return size;
  }

  [[nodiscard]] bool has_seek_points(std::string_view /*codec*/) const override { return true; }

  [[nodiscard]] std::vector<codec::SeekPoint> seek_points(const codec::Encoded& stored,
                                                          std::size_t size) const override {
    snappy::ByteArraySource source(chars(stored.bytes), stored.bytes.size());
    std::uint32_t stated = 0;
    codec::SeekPoints points(stored.bytes.size(), size);
    const bool is_whole = snappy::GetUncompressedLength(&source, &stated) && stated == size &&
                          add_steps(stored.bytes, stored.bytes.size() - source.Available(), points);
    return is_whole ? points.finish() : std::vector<codec::SeekPoint>();
  }
};

}  // namespace

TENON_COMPONENT(Snappy,
                {.name = "snappy", .priority = 40, .summary = "Snappy", .version = TENON_VERSION, .keys = "snappy"});
