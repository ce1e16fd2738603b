// The stored chunks of one array, each in an object of its own or in a shard.
#pragma once

#include <unordered_map>

#include "metadata.hpp"

namespace tenon::table::zarr {

/// An array in its store.
struct Node {
  std::shared_ptr<const Store> store;
  std::string prefix;        ///< Of its keys.
  std::string key;           ///< Of its metadata.
  storage::Reader metadata;  ///< The file that has that.
};

/// It opens an object when that is first needed, and throws `Code::changed` if it later finds another version there.
/// Any number of threads use it at once.
class Chunks {
 public:
  /// The array is not empty.
  Chunks(const Context& context, Node node, const Metadata& metadata);

  /// Calls `decode` with a chunk's stored bytes, and returns false if it has none. An error names its object.
  bool read(std::uint64_t cell, const std::function<void(std::span<const std::byte>)>& decode) const;
  /// It differs between versions of the chunk's object.
  [[nodiscard]] std::uint64_t stamp(std::uint64_t cell) const;

 private:
  struct Place {
    std::string key;
    std::uint64_t object = 0;
    std::uint64_t within = 0;  // A shard.
  };
  struct Seen {
    std::uint64_t version = 0;
    std::uint64_t stamp = 0;
  };
  struct Shards {
    std::mutex mutex;
    std::unordered_map<std::uint64_t, std::optional<Object>> open;
    std::uint64_t unpacked_bytes = 0;
  };

  [[nodiscard]] Place place_of(std::uint64_t cell) const;
  [[nodiscard]] std::optional<Object> open(const Place& place) const;
  [[nodiscard]] std::optional<Object> open_shard(const Place& place) const;
  [[nodiscard]] std::optional<Bytes> read_from_shard(const Place& place) const;

  Node node_;
  Metadata metadata_;
  std::vector<std::uint64_t> counts_;
  std::optional<codec::Pipeline> index_codecs_;
  storage::RecentParts indexes_;
  mutable sdk::PerProcess<Shards> shards_;
  mutable sdk::ForkSafeMutex mutex_;
  mutable std::unordered_map<std::uint64_t, Seen> seen_;
};

}  // namespace tenon::table::zarr
