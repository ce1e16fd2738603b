// Rows are written in sorted runs, which never change. A commit merges them.
#pragma once

#include <functional>
#include <memory>

#include <tenon/table/component.hpp>

namespace tenon::table {

/// Its bytes are its ids, which rise and have 64 bits, and then their rows.
struct Run {
  using Read = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;

  std::uint64_t first = 0;  ///< Its lowest id.
  std::uint64_t last = 0;   ///< Its highest.
  std::uint64_t count = 0;
  std::function<Read()> open{};
  std::string name{};  ///< For messages, and for its store.
};

using Append = std::function<void(std::span<const std::byte>)>;

class RunStore {
 public:
  enum class Purpose : bool {
    rows,
    merging,  ///< It is only a step of this writer's commit, and is not listed.
  };

  RunStore() = default;
  RunStore(const RunStore&) = delete;
  RunStore& operator=(const RunStore&) = delete;
  virtual ~RunStore() = default;

  /// Stores what `write` appends, whole or not at all. `run` has its first and last id, and a count that may be too
  /// high.
  virtual Run add(Run run, Purpose purpose, const std::function<void(const Append&)>& write) = 0;
  /// The earliest comes first.
  [[nodiscard]] virtual std::vector<Run> list() = 0;
  /// For one that was made for merging.
  virtual void remove(const Run& run) = 0;
  /// Once the table has been committed.
  virtual void remove_all() = 0;
};

/// In a spool file of this process.
std::unique_ptr<RunStore> private_runs(const Context& context, std::uint64_t row_bytes);

/// In a directory beside `uri`, which all of the job's writers share. It begins the job if need be, and throws unless
/// that is for `table`.
std::unique_ptr<RunStore> job_runs(const Context& context, std::string_view uri, const std::string& job,
                                   const Member& table);
/// The name, type and shape that the job was begun with.
Member table_of_job(const Context& context, std::string_view uri, const std::string& job);

}  // namespace tenon::table
