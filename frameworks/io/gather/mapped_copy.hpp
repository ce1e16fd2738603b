// Copying resident pieces out of their files' mappings, which another program may shrink meanwhile.
#pragma once

#include <optional>

#include <tenon/io/row_batch.hpp>

#include "base/os/bus_errors.hpp"
#include "frameworks/io/engine.hpp"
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

 private:
  [[nodiscard]] bool copy_pieces(std::span<const Piece> pieces, std::span<const Axis> axes) const;

  const sdk::Threads* threads_;
  UsedChunks* used_;
  std::optional<detail::BusErrorGuard> guard_;
};

}  // namespace tenon::io
