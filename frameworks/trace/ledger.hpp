// The memory that accounts are kept in. Forked children share it, and so do all processes under `tenon profile`.
//
// It is a memory file with no name, which other processes reach through /proc/PID/fd. So only the process's own user
// and root can read it, and nothing is left behind.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <span>
#include <string>
#include <vector>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/trace/account.hpp>

namespace tenon::detail {

/// Holds the path of the ledger that a process is to use in place of one of its own.
inline constexpr const char* ledger_variable = "TENON_ACCOUNTS";

/// A table, one of a table's owners, or a note on a table. Other processes write it too, so every change is atomic.
struct LedgerEntry {
  enum class Kind : std::uint32_t { unfinished, table, owner, note };

  /// Threads on different CPUs add to different ones.
  struct alignas(64) Stripe {
    std::uint64_t calls;
    std::uint64_t rows;
    std::uint64_t bytes;
    std::uint64_t ticks;          ///< For a table, those that no wait covers.
    std::uint64_t waiting_since;  ///< Not 0 while the process below waits.
    std::uint64_t waiting_process;
  };

  struct Description {
    Kind kind;
    std::uint32_t cause;       ///< Of an owner or a note. A note with none has `trace::causes`.
    std::uint32_t shown_from;  ///< Where in a table's text the name starts that the user gave.
    std::uint64_t table;       ///< The key of the table that an owner or a note belongs to.
    std::uint64_t made_at;
    std::array<char, 256> member;
    std::array<char, 1024> text;
  };

  std::array<Stripe, 8> stripes;
  std::uint64_t key;
  std::uint64_t bytes_fetched;
  std::uint64_t opens;
  std::uint64_t open_ticks;
  std::array<std::uint64_t, trace::causes> waited;
  std::uint64_t ticks_per_second;  ///< As its first reader measured, so that no later report shows less time.
  Description description;

  /// That of the entry for all tables that found no place. Other keys are odd.
  static constexpr std::uint64_t key_of_the_rest = 2;

  [[nodiscard]] TENON_API double to_seconds(std::uint64_t ticks) const;

  [[nodiscard]] std::uint64_t total(std::uint64_t Stripe::* field) const;
  /// By cause.
  [[nodiscard]] TENON_API std::array<double, trace::causes> seconds() const;
};

inline void add(std::uint64_t& counter, std::uint64_t amount) {
  std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
}

inline std::uint64_t load(const std::uint64_t& counter) { return __atomic_load_n(&counter, __ATOMIC_RELAXED); }

inline std::uint64_t LedgerEntry::total(std::uint64_t Stripe::* field) const {
  std::uint64_t sum = 0;
  for (const Stripe& it : stripes) {
    sum += load(it.*field);
  }
  return sum;
}

class TENON_API Ledger {
 public:
  struct Name {
    LedgerEntry::Kind kind;
    std::string_view text;
    std::uint64_t table = 0;    ///< For a table, what else tells it apart.
    std::string_view member{};  ///< For a note, its topic.
    std::size_t cause = 0;
    std::size_t shown_from = 0;
  };

  /// This process's, which is never destroyed.
  static Ledger& own();

  /// Makes one, or joins the one at `path`.
  explicit Ledger(const std::string& path = {});

  /// Makes it if it is new. Once the ledger is full, further tables share one entry, and the rest is not kept.
  LedgerEntry& entry(const Name& name);

  /// By which another process joins it. Empty if the system refused a memory file.
  [[nodiscard]] std::string path() const;

  /// The entries of each ledger that one of these processes has. Throws if the first cannot be looked into.
  static std::vector<LedgerEntry> read(std::span<const pid_t> processes);

 private:
  sdk::Descriptor file_;
  std::span<LedgerEntry> entries_;
};

}  // namespace tenon::detail
