// Deflate, bare or in the wrappers of zlib and gzip, through zlib.
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <climits>

#include <tenon/codec/component.hpp>

namespace {

using namespace tenon;

/// Returns how many bytes it has written, and whether the stream has ended. A gzip stream may have several members.
std::pair<std::size_t, bool> run(const codec::Encoded& stored, std::span<std::byte> into) {
  z_stream stream{};
  if (inflateInit2(&stream, stored.codec == "gzip"   ? MAX_WBITS + 16
                            : stored.codec == "zlib" ? MAX_WBITS
                                                     : -MAX_WBITS) != Z_OK) {
    throw std::bad_alloc();
  }
  Bytef none = 0;
  stream.next_in = reinterpret_cast<const Bytef*>(stored.bytes.data());
  stream.next_out = into.empty() ? &none : reinterpret_cast<Bytef*>(into.data());
  std::size_t unread = stored.bytes.size();
  std::size_t room = into.size();
  int status = Z_OK;
  while (status == Z_OK) {
    const auto offered = stream.avail_in = static_cast<uInt>(std::min<std::size_t>(unread, UINT_MAX));
    const auto spare = stream.avail_out = static_cast<uInt>(std::min<std::size_t>(room, UINT_MAX));
    status = inflate(&stream, Z_NO_FLUSH);
    unread -= offered - stream.avail_in;
    room -= spare - stream.avail_out;
    if (status == Z_STREAM_END && unread != 0 && stored.codec == "gzip") {
      status = inflateReset(&stream);
    }
  }
  inflateEnd(&stream);
  return {into.size() - room, status == Z_STREAM_END};
}

class Zlib final : public codec::Component {
 public:
  using Component::Component;

  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    const auto [size, has_ended] = run(stored, into);
    if (!has_ended) {
      refuse(stored);
    }
    return size;
  }

  [[nodiscard]] std::size_t decode_start(const codec::Encoded& stored, std::span<std::byte> into) const override {
    return run(stored, into).first;
  }
};

}  // namespace

TENON_COMPONENT(Zlib, {.name = "zlib",
                       .priority = 20,
                       .summary = "deflate, through zlib",
                       .version = TENON_VERSION,
                       .keys = "gzip,zlib,deflate"});
