// Rows that are each worked out from the same row of another source.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// It computes them in the copy loop, from where the stored rows lie.
class ComputedRows : public RowSource {
 public:
  /// With a `width`, rows have that many elements, and each comes from the stored one in its place. Nulls then stay
  /// nulls.
  ComputedRows(const Context& context, std::shared_ptr<const RowSource> stored, std::uint64_t stored_bytes,
               std::uint64_t width = 0);

  void gather(const RowBatch& batch) const override;
  void give(const RowBatch& batch, const io::Sink& sink) const override;
  void prefetch(const RowBatch& batch) const override { stored_->prefetch(as_stored(batch)); }
  [[nodiscard]] bool allows_row_cache() const override { return stored_->allows_row_cache(); }
  [[nodiscard]] std::vector<std::uint64_t> part_starts() const override { return stored_->part_starts(); }
  void require_unchanged(const RowBatch& batch) const override { stored_->require_unchanged(as_stored(batch)); }
  [[nodiscard]] std::string version() const override { return stored_->version(); }

 protected:
  /// Writes the row at that position of the batch. It must own nothing while it reads, as in `io::Sink`.
  using Compute = std::function<void(std::size_t position, const std::byte* stored, std::byte* row)>;

  /// The batch outlasts the result.
  [[nodiscard]] virtual Compute compute_for(const RowBatch& batch) const = 0;

  [[nodiscard]] const RowSource& stored() const { return *stored_; }
  [[nodiscard]] std::uint64_t width() const { return width_; }
  [[nodiscard]] std::uint64_t stored_bytes() const { return stored_bytes_; }
  [[nodiscard]] io::Copiers* copiers() const { return copiers_; }
  [[nodiscard]] RowBatch as_stored(const RowBatch& batch) const { return batch.resized(stored_bytes_); }

 private:
  void gather_with_nulls(const RowBatch& batch, const io::Sink& sink) const;

  io::Copiers* copiers_;
  std::shared_ptr<const RowSource> stored_;
  std::uint64_t stored_bytes_;
  std::uint64_t width_;
};

}  // namespace tenon::table
