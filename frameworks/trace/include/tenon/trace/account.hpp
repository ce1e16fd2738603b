// Where each table's time and bytes go. It is always on, and `tenon profile` and `tenon status` report it.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <string>

#include <tenon/sdk/wait.hpp>
#include <tenon/trace/component.hpp>

namespace tenon::detail {
struct LedgerEntry;
}

namespace tenon::trace {

/// What a gather spends its time on. Of waits that overlap, the one that is listed last gets the time. What no wait
/// covers is `copy`.
enum class Cause : std::uint8_t { copy, device, decode, disk, peer, service };
inline constexpr std::size_t causes = 6;

TENON_API std::string_view to_string(Cause cause);

/// One table's totals. Tables of one source and member share them, also with forked children.
class TENON_API Account {
 public:
  struct Name {
    std::string_view source;  ///< As people are to see it, with no secret.
    std::string_view member{};
    std::string_view directory{};  ///< What a relative `source` starts from.
    std::uint64_t identity = 0;    ///< Tells apart sources that are shown alike.
  };

  /// `log` must outlast it, and gets the long waits.
  Account(const Context& context, const Log& log, const Name& name);

  /// Records a decision that costs speed, and says it at `info`. `text` names the cause and the remedy. It becomes
  /// advice if much time goes to `cause`, or in any case if there is none. Only the first of each `topic` is kept.
  void note(const Log& log, std::string_view topic, std::optional<Cause> cause, std::string_view text) const;

  /// "40 gathers of 40960 rows: copy 0.01 s, service 3.9 s", or nothing before the first gather.
  [[nodiscard]] std::string summary() const;

 private:
  friend class Work;
  friend class Wait;
  friend class Fetched;

  const Log* log_;
  std::string source_;
  detail::LedgerEntry* entry_;
  Component* tracer_;
};

/// One call on a table, on the stack of the thread that makes it. Inside another, it adds to that one's account.
class TENON_API Work {
 public:
  enum class Kind : bool { gather, open };

  explicit Work(const Account& account, Kind kind = Kind::gather);
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work();

  /// Makes it count as a gather. Without this only its time counts, as for one that fails.
  void deliver(std::uint64_t rows, std::uint64_t bytes) {
    has_delivered_ = true;
    span_.rows = rows;
    span_.bytes = bytes;
  }

  /// The account of the call that this thread works for, or null.
  static const Account* current_account();

 private:
  friend class Wait;

  /// Adds `change` to the waits for `cause`.
  void count_wait(Cause cause, int change);

  void** thread_slot_;  // Where this thread keeps its current work. Null inside another.
  const Account* account_;
  Kind kind_;
  bool has_delivered_ = false;
  Span span_;
  std::uint64_t start_ = 0;
  sdk::LongWait long_wait_;
  std::mutex mutex_;
  std::array<int, causes> waits_{};
  std::uint64_t last_change_ = 0;
  std::uint64_t waited_ = 0;
  std::uint64_t* shown_opening_ = nullptr;
  std::uint64_t* shown_waiting_ = nullptr;
};

/// While it lasts, the time of the current call goes to `cause`. Helpers in `Threads::for_each` may have them too.
/// Outside a call on a table it does nothing.
class TENON_API Wait {
 public:
  /// With an `owner`, such as a server or a bucket, it is also one request in that owner's account. The text must
  /// outlast it.
  explicit Wait(Cause cause, std::string_view owner = {});
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait();

  /// For bytes that have crossed the wire or come from the disk.
  void fetched(std::uint64_t bytes) { span_.bytes += bytes; }

 private:
  Work* work_;
  Cause cause_;
  Span span_;
  detail::LedgerEntry* owner_ = nullptr;
  std::uint64_t start_ = 0;
  std::uint64_t* shown_waiting_ = nullptr;
};

/// For work in the background: it counts bytes for the table whose call made it, even once that table is closed.
class TENON_API Fetched {
 public:
  Fetched();
  void add(std::uint64_t bytes) const;

 private:
  detail::LedgerEntry* entry_;
};

/// As `Account::note`, for the current call's table. Outside such a call it only logs.
TENON_API void note(const Log& log, std::string_view topic, std::optional<Cause> cause, std::string_view text);

}  // namespace tenon::trace
