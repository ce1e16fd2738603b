#include "frameworks/storage/recently_decoded.hpp"

namespace tenon::storage {

void RecentlyDecoded::erase(Items::iterator item) {
  size_ -= item->size;
  by_key_.erase(item->key);
  items_.erase(item);
}

std::shared_ptr<const RecentlyDecoded::Bytes> RecentlyDecoded::get(const Key& key, const std::function<Bytes()>& make) {
  constexpr std::uint64_t overhead = 256;
  std::unique_lock lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    items_.splice(items_.begin(), items_, found->second);
  } else {
    items_.push_front({key});
    by_key_[key] = items_.begin();
  }
  const std::shared_ptr<Part> part = items_.front().part;
  lock.unlock();

  const std::scoped_lock decoding(part->mutex);
  if (!part->bytes) {
    part->bytes = std::make_shared<const Bytes>(make());
    lock.lock();
    if (const auto found = by_key_.find(key); found != by_key_.end() && found->second->part == part) {
      size_ += found->second->size = part->bytes->capacity() + overhead;
      items_.splice(items_.begin(), items_, found->second);
    }
    while (size_ > capacity_ && items_.size() > 1) {
      erase(std::prev(items_.end()));
    }
  }
  return part->bytes;
}

void RecentlyDecoded::forget(std::size_t owner) {
  const std::scoped_lock lock(mutex_);
  for (auto next = by_key_.lower_bound({owner, 0}); next != by_key_.end() && next->first.first == owner;) {
    erase(next++->second);
  }
}

}  // namespace tenon::storage
