// What a `codec` component provides: it decodes one kind of compressed bytes, through that codec's own library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/component.hpp>

namespace tenon::codec {

/// From `decoded` on, and up to the next point, the decoded bytes lie verbatim at `stored`.
struct SeekPoint {
  std::uint32_t decoded;
  std::uint32_t stored;
};

/// One block or stream, which may be damaged in any way.
struct Encoded {
  std::string_view codec;  ///< The key that the component was selected by.
  std::span<const std::byte> bytes;
  std::span<const unsigned> parameters{};  ///< An HDF5 filter's own values. For `shuffle`, the size of an element.
  std::string_view configuration{};        ///< A Zarr codec's, as JSON.
};

/// Its declaration's `keys` are the names of the codecs that it serves. Several components may serve one name.
class TENON_API Component : public tenon::Component {
 public:
  static constexpr std::string_view framework_name = "codec";
  static constexpr int framework_abi = 1;

  using tenon::Component::Component;

  /// Returns how many bytes it has written. Calls `refuse` if they are damaged, or do not fit.
  [[nodiscard]] virtual std::size_t decode(const Encoded& stored, std::span<std::byte> into) const = 0;

  /// For a look at the first bytes. `stored` may be cut short anywhere, and `into` may be too small. Returns how many
  /// bytes it has written, which may be none. It need not notice damage.
  [[nodiscard]] virtual std::size_t decode_start(const Encoded& /*stored*/, std::span<std::byte> /*into*/) const {
    return 0;
  }

  /// Whether it stores verbatim what it cannot compress, and `seek_points` finds that.
  [[nodiscard]] virtual bool has_seek_points(std::string_view /*codec*/) const { return false; }
  /// Where each of the `size` decoded bytes is. Empty if they are too scattered, or damaged. Both sizes are below 4
  /// GiB.
  [[nodiscard]] virtual std::vector<SeekPoint> seek_points(const Encoded& /*stored*/, std::size_t /*size*/) const {
    return {};
  }

  /// As `decode`, but it also refuses if they are fewer than `into` holds.
  void decode_exactly(const Encoded& stored, std::span<std::byte> into) const;

 protected:
  /// Throws `Code::bad_format`.
  [[noreturn]] static void refuse(const Encoded& stored,
                                  std::string_view cause = "it is not valid, or is longer than stated");
};

TENON_API const Framework& framework();

}  // namespace tenon::codec
