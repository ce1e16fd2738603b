#include "compressed.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

namespace tenon::table::arrow {
namespace {

constexpr std::uint64_t size_bytes = sizeof(std::uint64_t);

std::uint64_t end_of(const std::vector<CompressedBuffers::Part>& parts) {
  return parts.empty() ? 0 : parts.back().slot.offset + parts.back().slot.size;
}

}  // namespace

std::shared_ptr<const io::Chunk> CompressedBuffers::open(const Context& context, const storage::Reader& file,
                                                         std::string_view topic, const Codecs& buffers,
                                                         Places& places) {
  std::vector<const Batch::Buffer*> in_order;
  std::ranges::transform(buffers, std::back_inserter(in_order), [](const auto& it) { return it.first; });
  std::ranges::sort(in_order, {}, [](const Batch::Buffer* it) { return std::pair(it->offset, it->size); });
  std::vector<std::uint64_t> sizes(in_order.size());
  std::vector<io::Read> ranges;
  for (const Batch::Buffer* const buffer : in_order) {
    if (buffer->size < size_bytes) {
      refuse("it is damaged: a compressed buffer is too short");
    }
    ranges.push_back({buffer->offset, std::as_writable_bytes(std::span(sizes).subspan(ranges.size(), 1))});
  }
  file.read(ranges);

  std::vector<Part> parts;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const io::ByteRange stored{in_order[i]->offset + size_bytes, in_order[i]->size - size_bytes};
    if (sizes[i] == UINT64_MAX || sizes[i] == 0) {
      places[in_order[i]] = {file.chunk().get(), stored.offset, sizes[i] == 0 ? 0 : stored.size};
      continue;
    }
    if (sizes[i] > max_buffer_bytes) {
      refuse(fmt::format("a compressed buffer claims {}, and the limit is {}", sdk::size_text(sizes[i]),
                         sdk::size_text(max_buffer_bytes)));
    }
    const std::string_view codec = buffers.at(in_order[i]);
    places[in_order[i]] = {nullptr, end_of(parts), sizes[i]};
    parts.push_back(
        {{end_of(parts), aligned(sizes[i])}, stored, sizes[i], codec, &context.select<codec::Component>(codec)});
  }
  auto chunk = std::make_shared<const CompressedBuffers>(context, file, topic, std::move(parts));
  for (auto& [buffer, place] : places) {
    place.chunk = place.chunk == nullptr ? chunk.get() : place.chunk;
  }
  return chunk;
}

CompressedBuffers::CompressedBuffers(const Context& context, const storage::Reader& file, std::string_view topic,
                                     std::vector<Part> parts)
    : DecodedChunk(context, file, topic, end_of(parts)), parts_(std::move(parts)) {}

const CompressedBuffers::Part& CompressedBuffers::part_at(std::uint64_t offset) const {
  return *std::prev(std::ranges::upper_bound(parts_, offset, {}, [](const Part& it) { return it.slot.offset; }));
}

CompressedBuffers::Bytes CompressedBuffers::decode(io::ByteRange slot) const {
  const Part& part = part_at(slot.offset);
  Bytes stored(part.stored.size);
  read_source(std::array{io::Read{part.stored.offset, stored}});
  Bytes decoded(part.size);
  part.decoder->decode_exactly({part.codec, stored}, decoded);
  return decoded;
}

}  // namespace tenon::table::arrow
