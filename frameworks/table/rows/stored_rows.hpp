// The rows of a member that has segments or a layout.
#pragma once

#include <tenon/io/executor.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {

std::uint64_t row_bytes_of(const Member& member);

/// Gives each segment its number of rows. Throws unless they, or the layout, make up the shape and lie within their
/// objects. `file` is the source's own object, which a message need not name.
void check_segments(Member& member, const storage::Reader* file);

/// An executor, as a `RowSource`.
class StoredRows final : public RowSource {
 public:
  StoredRows(const Context& context, std::shared_ptr<const io::Layout> layout);

  [[nodiscard]] const io::Executor& executor() const { return executor_; }

  void gather(const RowBatch& batch) const override { gather_columns(batch, 0); }
  void give(const RowBatch& batch, const io::Sink& sink) const override;
  /// As `io::Executor::gather`.
  void gather_columns(const RowBatch& batch, std::uint64_t offset) const;
  void read(const io::Rows& rows, std::span<const io::Read> ranges) const override {
    read_columns(ranges, {0, rows.bytes});
  }
  /// As `io::Executor::read`.
  void read_columns(std::span<const io::Read> ranges, io::Columns columns) const;
  [[nodiscard]] bool allows_row_cache() const override;
  [[nodiscard]] std::vector<std::uint64_t> part_starts() const override { return executor_.layout().part_starts(); }
  void require_unchanged(const RowBatch& batch) const override { executor_.require_unchanged(batch); }
  void prefetch(const RowBatch& batch) const override { executor_.prefetch(batch); }

 private:
  io::Executor executor_;
  Counter* reads_;
  Counter* bytes_read_;
};

}  // namespace tenon::table
