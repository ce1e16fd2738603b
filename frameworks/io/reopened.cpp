#include "frameworks/io/reopened.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>

namespace tenon::io {

bool are_descriptors_scarce(int newest) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(newest) >= limit.rlim_cur / 4;
}

std::shared_ptr<const Reopened> ReopenedFiles::of(const void* owner, const FileHandle& file, bool wants_direct) {
  const auto is_owners = [&](const auto& entry) { return entry.first == owner; };
  std::unique_lock lock(mutex_);
  if (const auto found = std::ranges::find_if(kept_, is_owners); found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
    return found->second;
  }
  lock.unlock();  // Opening and closing may wait for a file server.
  errno = 0;
  sdk::Descriptor random = file.reopen(0);
  sdk::Descriptor direct = wants_direct ? file.reopen(O_DIRECT) : sdk::Descriptor();
  const std::size_t most = errno == EMFILE || errno == ENFILE ? 0 : are_descriptors_scarce(random.get()) ? 16 : 512;
  posix_fadvise(random.get(), 0, 0, POSIX_FADV_RANDOM);
  auto fresh = std::make_shared<const Reopened>(Reopened{
      random ? std::make_shared<const sdk::Descriptor>(std::move(random)) : file.descriptor(), std::move(direct)});
  decltype(kept_) closing;
  lock.lock();
  kept_.emplace_front(owner, fresh);
  while (kept_.size() > most) {
    closing.splice(closing.end(), kept_, std::prev(kept_.end()));
  }
  lock.unlock();
  return fresh;
}

void ReopenedFiles::forget(const void* owner) {
  decltype(kept_) forgotten;
  const std::scoped_lock lock(mutex_);
  for (auto it = kept_.begin(); it != kept_.end();) {
    const auto entry = it++;
    if (entry->first == owner) {
      forgotten.splice(forgotten.end(), kept_, entry);
    }
  }
}

}  // namespace tenon::io
