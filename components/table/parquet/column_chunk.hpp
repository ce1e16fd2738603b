// One leaf in one row group, as an array whose pages are found and decoded when rows first touch them.
#pragma once

#include <tenon/io/executor.hpp>
#include <tenon/io/parts.hpp>
#include <tenon/sdk/lazy.hpp>

#include "unit.hpp"

namespace tenon::table::parquet {

/// What the column chunks of a file share.
struct Source {
  const storage::DecodedChunk* decoded;
  const io::Chunk* stored;
  /// Of a remote file. Pages whose values may stay in place are read with it, so that the node's cache keeps them.
  std::optional<io::Executor> keeping;
};

class ColumnChunk final : public ArrayParts {
 public:
  /// Its room among the decoded bytes starts at `start`. The references must outlast it.
  ColumnChunk(const Source& source, const Leaf& leaf, const Codec& codec, const ChunkFacts& facts, std::uint64_t start);
  ~ColumnChunk() override;

  bool locate(std::uint64_t first, std::uint64_t count, std::vector<ArraySlice>& slices, Jobs& jobs) const override;

  /// As in `storage::DecodedChunk`.
  [[nodiscard]] io::ByteRange slot_at(std::uint64_t offset) const;
  [[nodiscard]] Bytes decode(io::ByteRange slot) const;

 private:
  struct Table;
  class Dictionary;

  [[nodiscard]] std::unique_ptr<const Table> load_table() const;
  [[nodiscard]] const Table& table() const { return *table_.find(); }
  [[nodiscard]] std::size_t unit_at(std::uint64_t offset) const;
  [[nodiscard]] bool may_stay_in_place() const;
  [[nodiscard]] Window window_on(const Unit& unit, bool reads_all) const;
  [[nodiscard]] Bytes decode(std::size_t unit, bool may_stay) const;
  [[nodiscard]] std::unique_ptr<const UnitArray> load_array(std::size_t unit) const;
  /// Null if it has added a job. With `is_dense`, the gather wants much of the unit.
  const StoredArray* array_of(std::size_t unit, bool is_dense, Jobs& jobs) const;
  const StoredArray* array_in_memory(std::size_t unit, Jobs& jobs) const;

  const Source* source_;
  const Leaf* leaf_;
  Codec codec_;
  ChunkFacts facts_;
  std::uint64_t start_;
  sdk::Lazy<Table> table_;
};

}  // namespace tenon::table::parquet
