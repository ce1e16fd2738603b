#include "chunks.hpp"

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>
#include <tenon/sdk/value_ranges.hpp>

namespace tenon::table::zarr {

Chunks::Chunks(const Context& context, Node node, const Metadata& metadata)
    : node_(std::move(node)), metadata_(metadata), counts_(metadata.grid.cell_counts()), indexes_(context) {
  if (metadata.sharding) {
    index_codecs_.emplace(context, metadata.sharding->index_codecs);
  }
}

Chunks::Place Chunks::place_of(std::uint64_t cell) const {
  Place place{metadata_.key_prefix};
  for (std::size_t axis = 0; axis < counts_.size(); ++axis) {
    const std::uint64_t index = cell / bytes_in(std::span(counts_).subspan(axis + 1), 1) % counts_[axis];
    const std::uint64_t in_shard = metadata_.sharding ? metadata_.sharding->cells[axis] : 1;
    place.key += (place.key.empty() ? "" : metadata_.separator) + std::to_string(index / in_shard);
    place.object = place.object * counts_[axis] + index / in_shard;
    place.within = place.within * in_shard + index % in_shard;
  }
  place.key.insert(0, node_.prefix);
  return place;
}

std::optional<Object> Chunks::open(const Place& place) const {
  std::optional<Object> object = node_.store->open(place.key);
  if (node_.store->is_one_file()) {
    return object;
  }
  // An array that has been removed must not pass for one that is all fill values.
  if (const auto now = object ? object : node_.store->open(node_.key);
      !object && (!now || now->file.version() != node_.metadata.version())) {
    throw Error(Code::changed, sdk::printable(node_.metadata.uri()) + " was removed or changed after it was opened");
  }
  Seen found;
  if (object) {
    const io::File* const local = object->file.file();
    const std::hash<std::string> hash;
    found = {hash(object->file.version()), hash(object->file.version() + (local != nullptr ? local->identity() : ""))};
  }
  const std::scoped_lock lock(mutex_);
  if (seen_.try_emplace(place.object, found).first->second.version != found.version) {
    throw Error(Code::changed, fmt::format("{}: the chunk {} has changed since it was first read; open the table again",
                                           sdk::printable(node_.metadata.uri()), sdk::quote(place.key)));
  }
  return object;
}

std::optional<Object> Chunks::open_shard(const Place& place) const {
  constexpr std::size_t most_open = 4096;
  constexpr std::uint64_t most_unpacked = 256U << 20U;
  Shards& shards = shards_.get();
  std::unique_lock lock(shards.mutex);
  if (const auto found = shards.open.find(place.object); found != shards.open.end()) {
    return found->second;
  }
  lock.unlock();
  std::optional<Object> shard = open(place);
  lock.lock();
  if (shards.open.size() >= most_open || shards.unpacked_bytes >= most_unpacked) {
    shards.open.clear();
    shards.unpacked_bytes = 0;
  }
  shards.unpacked_bytes += shard && shard->unpacked ? shard->range.size : 0;
  return shards.open.try_emplace(place.object, std::move(shard)).first->second;
}

// The index has an offset and a size for each chunk, which are all ones if it is not stored.
std::optional<Bytes> Chunks::read_from_shard(const Place& place) const {
  const std::optional<Object> shard = open_shard(place);
  if (!shard || !metadata_.sharding || !index_codecs_) {
    return std::nullopt;
  }
  const Sharding& sharding = *metadata_.sharding;
  const auto index = indexes_.get(place.object, [&] {
    const std::uint64_t size = bytes_in(sharding.cells, sizeof(ValueRange));
    const std::uint64_t stored_size = size + sharding.index_codecs.size() * sizeof(std::uint32_t);
    const Bytes stored = shard->read(sharding.is_index_first ? 0 : shard->range.size - stored_size, stored_size);
    Bytes decoded(size);
    index_codecs_->decode(stored, decoded);
    return decoded;
  });
  const auto [offset, size] = load_range(&(*index)[place.within * sizeof(ValueRange)]);
  return offset == UINT64_MAX && size == UINT64_MAX ? std::nullopt : std::optional(shard->read(offset, size));
}

bool Chunks::read(std::uint64_t cell, const std::function<void(std::span<const std::byte>)>& decode) const {
  const Place place = place_of(cell);
  try {
    std::optional<Bytes> stored;
    if (metadata_.sharding) {
      stored = read_from_shard(place);
    } else if (const std::optional<Object> object = open(place)) {
      stored = object->read(0, object->range.size);
    }
    if (stored) {
      decode(*stored);
    }
    return stored.has_value();
  } catch (const Error& error) {
    throw error.code() == Code::bad_format ? Error(Code::bad_format, sdk::printable(place.key) + ": " + error.what())
                                           : error;
  }
}

std::uint64_t Chunks::stamp(std::uint64_t cell) const {
  const Place place = place_of(cell);
  std::unique_lock lock(mutex_);
  if (!seen_.contains(place.object)) {
    lock.unlock();
    (void)open(place);
    lock.lock();
  }
  return seen_[place.object].stamp;
}

}  // namespace tenon::table::zarr
