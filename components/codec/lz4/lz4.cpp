// LZ4's blocks and frames, through liblz4.
#include <lz4.h>
#include <lz4frame.h>

#include <climits>
#include <memory>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/seek_points.hpp>

namespace {

using namespace tenon;

const char* chars(std::span<const std::byte> bytes) { return reinterpret_cast<const char*>(bytes.data()); }

int size_of(std::span<const std::byte> bytes) { return static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX)); }

/// A token has the length of some literals, and of the copy after them. The last one has no copy.
bool add_steps(std::span<const std::byte> bytes, codec::SeekPoints& points) {
  constexpr std::uint64_t least_copy = 4;
  std::size_t next = 0;
  const auto byte = [&] { return next < bytes.size() ? std::to_integer<std::uint64_t>(bytes[next++]) : (++next, 0); };
  const auto length = [&](std::uint64_t nibble) {
    for (std::uint64_t more = nibble == 15 ? 255 : 0; more == 255; nibble += more) {
      more = byte();
    }
    return nibble;
  };
  while (true) {
    const std::uint64_t token = byte();
    const std::uint64_t literals = length(token / 16);
    if (!points.literal(std::exchange(next, next + literals), literals)) {
      return false;
    }
    if (next == bytes.size()) {
      return true;
    }
    const std::uint64_t low = byte();
    const std::uint64_t distance = low + 256 * byte();
    if (!points.copy(distance, length(token % 16) + least_copy)) {
      return false;
    }
  }
}

class Lz4 final : public codec::Component {
 public:
  using Component::Component;

  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    return stored.codec == "lz4_frame"  ? decode_frames(stored, into)
           : stored.codec == "lz4_hdf5" ? decode_hdf5(stored, into)
                                        : decode_block(stored, into);
  }

  [[nodiscard]] std::size_t decode_start(const codec::Encoded& stored, std::span<std::byte> into) const override {
    const int size = stored.codec != "lz4"
                         ? 0
                         : LZ4_decompress_safe_partial(chars(stored.bytes), reinterpret_cast<char*>(into.data()),
                                                       size_of(stored.bytes), size_of(into), size_of(into));
    return static_cast<std::size_t>(std::max(size, 0));
  }

  [[nodiscard]] bool has_seek_points(std::string_view codec) const override { return codec == "lz4"; }

  [[nodiscard]] std::vector<codec::SeekPoint> seek_points(const codec::Encoded& stored,
                                                          std::size_t size) const override {
    codec::SeekPoints points(stored.bytes.size(), size);
    return has_seek_points(stored.codec) && add_steps(stored.bytes, points) ? points.finish()
                                                                            : std::vector<codec::SeekPoint>();
  }

 private:
  /// numcodecs puts the decoded size first.
  static std::size_t decode_block(const codec::Encoded& stored, std::span<std::byte> into) {
    const auto block =
        stored.bytes.subspan(stored.codec == "lz4_sized" ? std::min(stored.bytes.size(), sizeof(std::uint32_t)) : 0);
    const int size =
        LZ4_decompress_safe(chars(block), reinterpret_cast<char*>(into.data()), size_of(block), size_of(into));
    if (size < 0) {
      refuse(stored);
    }
    return static_cast<std::size_t>(size);
  }

  /// The decoded size, that of a block, and then each block after its stored size. One that is no shorter is verbatim.
  static std::size_t decode_hdf5(const codec::Encoded& stored, std::span<std::byte> into) {
    std::span<const std::byte> rest = stored.bytes;
    const auto take = [&](std::size_t size) {
      return size <= rest.size() ? std::exchange(rest, rest.subspan(size)).first(size) : (refuse(stored), rest);
    };
    const auto number = [&](std::size_t size) {
      std::size_t value = 0;
      std::ranges::for_each(take(size), [&](std::byte it) { value = value << 8U | std::to_integer<std::size_t>(it); });
      return value;
    };
    const std::size_t size = number(8);
    const std::size_t step = number(4);
    if (size > into.size() || step == 0) {
      refuse(stored);
    }
    for (std::size_t done = 0; done < size; done += step) {
      const auto room = into.subspan(done, std::min(step, size - done));
      if (const auto block = take(number(4)); block.size() == room.size()) {
        sdk::copy_bytes(block, room);
      } else if (decode_block({stored.codec, block}, room) != room.size()) {
        refuse(stored);
      }
    }
    return size;
  }

  static std::size_t decode_frames(const codec::Encoded& stored, std::span<std::byte> into) {
    LZ4F_dctx* made = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&made, LZ4F_VERSION)) != 0) {
      throw std::bad_alloc();
    }
    const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> state(made,
                                                                                     LZ4F_freeDecompressionContext);
    std::span<const std::byte> unread = stored.bytes;
    std::span<std::byte> room = into;
    for (std::size_t awaited = 1; awaited != 0 || !unread.empty();) {
      std::size_t read = unread.size();
      std::size_t written = room.size();
      awaited = LZ4F_decompress(state.get(), room.data(), &written, unread.data(), &read, nullptr);
      if (LZ4F_isError(awaited) != 0) {
        refuse(stored, LZ4F_getErrorName(awaited));
      }
      if (read == 0 && written == 0) {
        refuse(stored);
      }
      unread = unread.subspan(read);
      room = room.subspan(written);
    }
    return into.size() - room.size();
  }
};

}  // namespace

TENON_COMPONENT(Lz4, {.name = "lz4",
                      .priority = 40,
                      .summary = "LZ4's blocks and frames",
                      .version = TENON_VERSION,
                      .keys = "lz4,lz4_frame,lz4_hdf5,lz4_sized"});
