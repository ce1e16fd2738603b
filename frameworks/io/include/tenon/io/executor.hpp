// The one way from a batch to stored rows, whatever their format and store.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include <tenon/base/context.hpp>
#include <tenon/io/layout.hpp>
#include <tenon/io/row_batch.hpp>
#include <tenon/io/sink.hpp>

namespace tenon::io {

/// It copies what is in memory, plans the reads for the rest, keeps remote rows in the node's cache, decides to load
/// the table, and checks for changes. Keep it across batches, since it learns from them. Any number of threads may use
/// it, and a forked child may too.
class TENON_API Executor {
 public:
  Executor(const Context& context, std::shared_ptr<const Layout> layout);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  [[nodiscard]] const Layout& layout() const;

  /// Copies `batch.row_bytes()` bytes of each row, from `offset` within it, to the batch's targets.
  void gather(const RowBatch& batch, std::uint64_t offset = 0) const;
  /// Gives whole rows to `sink`, in bounded memory, and in place where they are mapped. The batch needs no targets.
  void gather(const RowBatch& batch, const Sink& sink) const;
  /// Ranges of the rows, as if those lay one after the other. They must lie within them, and none may be empty.
  void read(std::span<const Read> ranges) const;
  /// The same, as if each row had only these `columns`.
  void read(std::span<const Read> ranges, Columns columns) const;

  /// Brings these rows into the page cache, or remote ones into the node's cache. The batch needs no targets.
  void prefetch(const RowBatch& batch) const;
  /// Brings all rows of a plain remote layout into the node's cache, and returns where they are there. Null if they do
  /// not fit, or may not be kept.
  [[nodiscard]] std::shared_ptr<const Layout> copy_to_node() const;
  /// Throws what fetching these rows from their source would. The batch needs no targets.
  void require_unchanged(const RowBatch& batch) const;

  /// Whether these rows are in the page cache, to judge by a sample.
  [[nodiscard]] bool is_resident(const RowBatch& batch) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Runs `work`. The executors that it calls on this thread check each local file for changes only once, at its end.
/// Their chunks must outlast this call.
TENON_API void with_one_check(const Context& context, const std::function<void()>& work);

/// How much of it is in the page cache or, if it is remote, in the node's cache, from 0 to 1, to judge by a sample.
TENON_API double resident_share(const Layout& layout);

}  // namespace tenon::io
