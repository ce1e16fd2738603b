// The codecs that a chunk of an array has gone through, one after the other.
#pragma once

#include <optional>

#include <tenon/base/context.hpp>
#include <tenon/codec/component.hpp>

namespace tenon::codec {

/// No chunk may have more, stored or decoded.
inline constexpr std::uint64_t max_chunk_bytes = std::uint64_t{4} << 30U;

/// As in `Encoded`.
struct Stage {
  std::string codec;
  std::vector<unsigned> parameters{};
  std::string configuration{};
};

/// Any number of threads use it at once. Damage throws `Code::bad_format`.
class TENON_API Pipeline {
 public:
  /// `stages` are in the order in which they were applied. It throws if the node lacks one.
  Pipeline(const Context& context, std::vector<Stage> stages);

  /// Fills `into` exactly. Bit i of `skipped` says that stage i was not applied to this chunk.
  void decode(std::span<const std::byte> stored, std::span<std::byte> into, std::uint32_t skipped = 0) const;
  /// For a chunk whose decoded size nothing states.
  [[nodiscard]] std::vector<std::byte> decode(std::span<const std::byte> stored) const;

 private:
  [[nodiscard]] Encoded encoded(std::size_t stage, std::span<const std::byte> bytes) const;

  std::vector<Stage> stages_;
  std::vector<const Component*> components_;
};

}  // namespace tenon::codec
