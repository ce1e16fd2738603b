// The node's cache, which all of a user's processes share and later jobs find again.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/cache/entry.hpp>
#include <tenon/sdk/fork.hpp>

namespace tenon::cache {

class Space;

using Time = std::chrono::system_clock::time_point;

/// What an entry is a copy of.
struct Subject {
  std::string key;    ///< No other bytes may ever have it. It may hold a secret, since only its hash is stored.
  std::string label;  ///< For people.
  Time opened;        ///< Nothing that was used since then is evicted to make room for this.
};

/// When a context's remote objects were opened, so that one of its tables does not evict another. Unlike the `Cache`,
/// it loads no component.
class TENON_API OpenTimes {
 public:
  explicit OpenTimes(const Context& /*context*/) {}

  /// The time now, which counts until the result is dropped.
  std::shared_ptr<const Time> add();
  [[nodiscard]] Time earliest() const;

 private:
  mutable sdk::ForkSafeMutex mutex_;
  std::list<Time> times_;
};

struct Contents {
  struct Item {
    std::string label;
    std::uint64_t size;
    std::uint64_t bytes_kept;
    Time used;
  };

  std::string component{};  ///< Empty if the cache is off.
  std::string directory{};
  std::uint64_t limit = 0;
  std::uint64_t bytes = 0;
  std::vector<Item> items{};  ///< The last used comes first.
};

/// Get it with `context.state<Cache>()`. Any number of threads use it, and a forked child may too. It only saves work,
/// so a failure of its own is not thrown, but logged at `info`. `list` and `clear` do throw.
class TENON_API Cache {
 public:
  explicit Cache(const Context& context);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  /// The selected component's name. It is empty if none is usable, or if `cache_base_size` is 0.
  [[nodiscard]] const std::string& component() const { return component_; }

  /// The entry of `size` bytes for `subject`, or null.
  std::unique_ptr<Entry> find(const Subject& subject, std::uint64_t size);
  /// The same, but it makes an empty one if there is room.
  std::unique_ptr<Entry> open(const Subject& subject, std::uint64_t size);
  /// How many bytes it may hold in all.
  std::uint64_t capacity();
  /// Evicts what has been unused for longest until this many more blocks fit, and returns how many of them do.
  std::uint64_t make_room(const Subject& subject, std::uint64_t blocks);
  /// As `Entry::Claim::write`, if there is room.
  void write(const Subject& subject, const Entry::Claim& claim, std::uint64_t first_block,
             std::span<const std::byte> bytes);

  /// For a value that is read and written whole. A later one replaces it.
  void remember(const Subject& subject, std::string_view value);
  std::optional<std::string> recall(const Subject& subject);

  [[nodiscard]] Contents list() const;
  /// Removes every entry. Those who are reading one fetch its bytes again.
  void clear();

 private:
  template <class Step>
  auto attempt(Step step) -> decltype(step());
  [[nodiscard]] std::string path_of(const Subject& subject) const;
  std::unique_ptr<Entry> create(const Subject& subject, std::uint64_t size, bool replaces);

  [[nodiscard]] Time spared_since(const Subject& subject) const;

  const OpenTimes* open_times_;
  const Log* log_;
  Counter* bytes_written_;
  std::string component_;
  std::unique_ptr<Space> space_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace tenon::cache
