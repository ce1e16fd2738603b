// The room in the cache, which all of a user's processes count together, and the eviction that frees some.
#pragma once

#include <mutex>
#include <vector>

#include <tenon/cache/cache.hpp>
#include <tenon/cache/component.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::cache {

struct StoredFile {
  std::string name;
  std::uint64_t bytes;
  Time used;
};

/// Thread-safe.
class Space {
 public:
  Space(const Context& context, const Component& place);

  [[nodiscard]] const std::string& directory() const { return directory_; }
  /// What the cache may hold, now that it holds `used`.
  [[nodiscard]] std::uint64_t limit(std::uint64_t used) const;
  /// Those of all entries, sealed or not, with the longest unused first.
  [[nodiscard]] std::vector<StoredFile> files() const;

  /// Keeps out the user's other threads and processes. Hold it only to count and to allocate.
  class Lock {
   public:
    explicit Lock(Space& space);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

    [[nodiscard]] int directory() const { return directory_.get(); }
    [[nodiscard]] std::uint64_t used() const { return used_; }
    /// As `Cache::make_room`, in bytes.
    std::uint64_t make_room(std::uint64_t bytes, Time opened);
    /// The same, and counts the bytes as taken. Throws `Code::no_space` unless all of them fit.
    void take(std::uint64_t bytes, Time opened);
    /// Removes files that were last used before `unused_since`, until at most `keep` bytes are left. It counts afresh,
    /// which corrects what killed writers and cleaners have done to the count.
    void evict(std::uint64_t keep, Time unused_since);

   private:
    [[nodiscard]] std::uint64_t stored_usage() const;

    Space* space_;
    std::unique_lock<std::timed_mutex> turn_;
    sdk::Descriptor directory_;
    sdk::Descriptor usage_;
    std::uint64_t used_ = 0;
  };

 private:
  const Component* place_;
  std::string directory_;
  std::uint64_t setting_;
  bool is_default_;
  Counter* evictions_;
  sdk::PerProcess<std::timed_mutex> mutex_;
  std::atomic<sdk::Deadline> next_eviction_{};  // After one that did not free enough.
  std::atomic<sdk::Deadline> next_wait_{};      // After a lock that was not given up.
};

}  // namespace tenon::cache
