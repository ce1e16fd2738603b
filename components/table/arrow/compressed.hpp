// The compressed buffers of one column.
#pragma once

#include <tenon/storage/decoded_chunk.hpp>

#include "messages.hpp"

namespace tenon::table::arrow {

inline constexpr std::uint64_t max_buffer_bytes = std::uint64_t{4} << 30U;

/// Each buffer starts with its decoded size, or with -1 if the rest is stored as it is.
class CompressedBuffers final : public storage::DecodedChunk {
 public:
  using Codecs = std::map<const Batch::Buffer*, std::string_view>;
  using Places = std::map<const Batch::Buffer*, StoredBytes>;

  /// Reads the sizes of these buffers, and sets their `places`. `topic` tells the column from the file's others.
  static std::shared_ptr<const io::Chunk> open(const Context& context, const storage::Reader& file,
                                               std::string_view topic, const Codecs& buffers, Places& places);

  struct Part {
    io::ByteRange slot;
    io::ByteRange stored;
    std::uint64_t size;
    std::string_view codec;
    const codec::Component* decoder;
  };
  CompressedBuffers(const Context& context, const storage::Reader& file, std::string_view topic,
                    std::vector<Part> parts);

 private:
  [[nodiscard]] const Part& part_at(std::uint64_t offset) const;
  [[nodiscard]] io::ByteRange slot_at(std::uint64_t offset) const override { return part_at(offset).slot; }
  [[nodiscard]] Bytes decode(io::ByteRange slot) const override;

  std::vector<Part> parts_;
};

}  // namespace tenon::table::arrow
