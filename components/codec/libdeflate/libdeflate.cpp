// Deflate, bare or in the wrappers of zlib and gzip, through libdeflate. That is faster than zlib, but cannot stop
// early.
#include <libdeflate.h>

#include <memory>

#include <tenon/base/context.hpp>
#include <tenon/base/error.hpp>
#include <tenon/codec/component.hpp>

namespace {

using namespace tenon;

class Libdeflate final : public codec::Component {
 public:
  using Component::Component;

  // A gzip stream may have several members.
  [[nodiscard]] std::size_t decode(const codec::Encoded& stored, std::span<std::byte> into) const override {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!state) {
      throw std::bad_alloc();
    }
    const auto run = stored.codec == "gzip"   ? libdeflate_gzip_decompress_ex
                     : stored.codec == "zlib" ? libdeflate_zlib_decompress_ex
                                              : libdeflate_deflate_decompress_ex;
    std::span<const std::byte> unread = stored.bytes;
    std::span<std::byte> room = into;
    do {
      std::size_t read = 0;
      std::size_t written = 0;
      if (run(state.get(), unread.data(), unread.size(), room.data(), room.size(), &read, &written) !=
          LIBDEFLATE_SUCCESS) {
        refuse(stored);
      }
      unread = unread.subspan(read);
      room = room.subspan(written);
    } while (!unread.empty() && stored.codec == "gzip");
    return into.size() - room.size();
  }

  // This goes to the next component for the codec, if the node has one.
  [[nodiscard]] std::size_t decode_start(const codec::Encoded& stored, std::span<std::byte> into) const override try {
    return context().select<codec::Component>(stored.codec).decode_start(stored, into);
  } catch (const Error&) {
    return 0;
  }
};

}  // namespace

TENON_COMPONENT(Libdeflate, {.name = "libdeflate",
                             .priority = 40,
                             .summary = "deflate, through libdeflate",
                             .version = TENON_VERSION,
                             .keys = "gzip,zlib,deflate"});
