#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/header_reader.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {

const HeaderReader::Block* HeaderReader::block_with(std::uint64_t offset, std::uint64_t size) const {
  const auto found = std::ranges::find_if(blocks_, [=](const Block& block) {
    return offset >= block.offset && sdk::lies_within(block.bytes.size(), offset - block.offset, size);
  });
  return found == blocks_.end() ? nullptr : &*found;
}

std::string HeaderReader::read(std::uint64_t offset, std::uint64_t size) {
  constexpr std::uint64_t block_bytes = 32U << 10U;
  constexpr std::size_t most_blocks = 8;
  if (!sdk::lies_within(file_.size(), offset, size)) {
    refuse(fmt::format("it is truncated or damaged: it has {} bytes, but {} are needed at offset {}", file_.size(),
                       size, offset));
  }
  if (const Block* const block = block_with(offset, size)) {
    return block->bytes.substr(offset - block->offset, size);
  }
  std::string bytes(std::min(std::max(size, block_bytes), file_.size() - offset), '\0');
  file_.read(offset, std::as_writable_bytes(std::span(bytes)));
  file_.depend_on(offset, bytes);
  if (bytes.size() == size) {
    return bytes;
  }
  blocks_.resize(std::min(blocks_.size(), most_blocks));
  return blocks_.emplace_front(Block{offset, std::move(bytes)}).bytes.substr(0, size);
}

}  // namespace tenon::table
