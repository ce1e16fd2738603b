// The parts that a context has decoded last, where the node's cache does not keep them.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include <tenon/storage/decoded_chunk.hpp>

namespace tenon::storage {

/// Thread-safe. Each process has its own.
class RecentlyDecoded {
 public:
  using Bytes = DecodedChunk::Bytes;
  using Key = std::pair<std::size_t, std::uint64_t>;  ///< Its owner's number, and that one's own key.

  /// It always keeps the last part, however large.
  explicit RecentlyDecoded(std::uint64_t capacity) : capacity_(capacity) {}

  /// Threads that want one part at once decode it once.
  std::shared_ptr<const Bytes> get(const Key& key, const std::function<Bytes()>& make);
  void forget(std::size_t owner);

 private:
  struct Part {
    std::mutex mutex;
    std::shared_ptr<const Bytes> bytes;
  };
  struct Item {
    Key key;
    std::shared_ptr<Part> part = std::make_shared<Part>();
    std::uint64_t size = 0;
  };
  using Items = std::list<Item>;

  /// The caller holds the lock.
  void erase(Items::iterator item);

  std::uint64_t capacity_;
  std::mutex mutex_;
  Items items_;  // The last used comes first.
  std::map<Key, Items::iterator> by_key_;
  std::uint64_t size_ = 0;
};

}  // namespace tenon::storage
