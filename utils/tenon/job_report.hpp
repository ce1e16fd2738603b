// What `tenon profile` and `tenon status PID` say about a job.
#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tenon/trace/account.hpp>

namespace tenon::cli {

/// A server, or a service's host or bucket.
struct OwnerReport {
  std::string name;
  trace::Cause cause = trace::Cause::peer;
  std::uint64_t requests = 0;
  std::uint64_t bytes = 0;
  double seconds = 0;  ///< Of all its requests together, though they overlap.
  double waiting = 0;  ///< How long the oldest request that has not ended has taken.
};

struct Note {
  std::optional<trace::Cause> cause;
  std::string text;
};

/// Times are sums over all threads and processes.
struct TableReport {
  std::string source;
  std::string member;
  std::uint64_t gathers = 0;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_fetched = 0;
  std::array<double, trace::causes> seconds{};
  std::uint64_t opens = 0;
  double open_seconds = 0;
  double waiting = 0;
  double age = 0;                     ///< Since it was first opened.
  bool was_cut_off = false;           ///< A process has ended in the middle of a wait.
  bool is_many = false;               ///< It stands for all the tables that the ledger had no room for.
  std::vector<OwnerReport> owners{};  ///< The slowest first.
  std::vector<Note> notes{};

  [[nodiscard]] double spent_on(trace::Cause cause) const { return seconds[static_cast<std::size_t>(cause)]; }
  [[nodiscard]] double total_seconds() const { return std::reduce(seconds.begin(), seconds.end()); }
  /// Its source and member, for people.
  [[nodiscard]] std::string title() const;
  /// What its longest wait is for.
  [[nodiscard]] std::string awaited() const;
};

struct JobReport {
  std::vector<TableReport> tables;  ///< The one that took the longest comes first.
  std::vector<std::string> advice;
};

/// The accounts of these processes together. Throws if the first cannot be looked into.
JobReport read_job(std::span<const pid_t> processes);

/// A process that is killed cannot say how long it had waited, so this remembers what earlier reports showed.
class Stalls {
 public:
  void look(const JobReport& report);
  void add_unfinished(JobReport& last) const;

 private:
  std::map<std::string, std::string> advice_;  // By table.
};

/// Each line names a cause, and what would help.
std::vector<std::string> advise(const TableReport& table);

/// "0.0123 s" or "4500 s".
std::string time_text(double seconds);

std::string job_as_text(const JobReport& report);
std::string job_as_json(const JobReport& report);
std::string job_as_metrics(const JobReport& report, pid_t process);

}  // namespace tenon::cli
