// Copying resident pieces out of their files' mappings, which another program may shrink meanwhile.
#pragma once

#include <optional>

#include <tenon/io/row_batch.hpp>
#include <tenon/io/sink.hpp>

#include "base/os/bus_errors.hpp"
#include "frameworks/io/engine.hpp"
#include "frameworks/io/gather/batches.hpp"
#include "frameworks/io/gather/used_chunks.hpp"

namespace tenon::io {

/// One for each batch, which any number of threads may use. What is not mapped, or faults, is read with system calls.
class MappedCopy {
 public:
  /// The arguments must outlast it.
  MappedCopy(const Engine& engine, const sdk::Threads& threads, UsedChunks& used);

  /// As a `Visitor`, for pieces of local chunks.
  void operator()(std::span<const Piece> pieces, std::span<const Axis> axes) const;

  /// For rows of one plain run, where a list of pieces would take as long as the copy. Returns false if it has failed.
  [[nodiscard]] bool copy_rows(const PlainRows& run, Columns columns, std::span<const std::int64_t> ids,
                               RowBatch::Targets targets, std::size_t first, std::size_t last) const;

  /// Gives `sink` the rows at these positions where they lie. Returns false if the layout is not plain, or if it has
  /// failed, perhaps after giving some.
  [[nodiscard]] bool give_in_place(const IdBatch& batch, std::size_t first, std::size_t last, const Sink& sink,
                                   Sink::Scratch scratch) const;

 private:
  /// Calls `read` with where each of the pieces is in memory. Returns false if one is not mapped, or faults.
  template <class Read>
  [[nodiscard]] bool read_pieces(std::span<const Piece> pieces, std::span<const Axis> axes, Read read) const;
  /// The same for the rows of one run, where `read` gets a function from an id to its row's `offset`.
  template <class Read>
  [[nodiscard]] bool read_run(const PlainRows& run, std::uint64_t offset, Read read) const;
  [[nodiscard]] bool copy_pieces(std::span<const Piece> pieces, std::span<const Axis> axes) const;

  const sdk::Threads* threads_;
  UsedChunks* used_;
  std::optional<detail::BusErrorGuard> guard_;
};

}  // namespace tenon::io
