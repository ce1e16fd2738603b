#include <zlib.h>

#include <fmt/core.h>

#include <tenon/codec/pipeline.hpp>
#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/text.hpp>

#include "store.hpp"

namespace tenon::table::zarr {

void require_within_limit(std::uint64_t size) {
  if (size > codec::max_chunk_bytes) {
    refuse(fmt::format("a chunk claims {}, and the limit is {}", sdk::size_text(size),
                       sdk::size_text(codec::max_chunk_bytes)));
  }
}

Bytes Object::read(std::uint64_t offset, std::uint64_t size) const {
  require_within_limit(size);
  if (!sdk::lies_within(range.size, offset, size)) {
    refuse("it is truncated or damaged: a chunk lies past the end of its shard");
  }
  Bytes bytes(size);
  unpacked ? sdk::copy_bytes(std::as_bytes(std::span(*unpacked)).subspan(offset, size), bytes)
           : file.read(range.offset + offset, bytes);
  if (crc && size == range.size && crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), size) != *crc) {
    refuse("it is damaged: an entry of the zip archive fails its checksum (CRC)");
  }
  return bytes;
}

}  // namespace tenon::table::zarr
