// The member of one or more sources that a table stands for.
#pragma once

#include <tenon/trace/account.hpp>

#include "frameworks/table/columns/column_rows.hpp"
#include "frameworks/table/opening/open_source.hpp"
#include "frameworks/table/rows/stored_rows.hpp"

namespace tenon::table {

std::shared_ptr<const trace::Account> account_for(const Context& context, std::span<const std::string> sources,
                                                  std::string_view member);

/// Copies share it, and any number of threads may use it. If it is ragged, its rows are the values.
class OpenMember {
 public:
  OpenMember(const Context& context, std::span<const std::string> sources, const OpenOptions& options, Use use,
             Numbering numbering = Numbering::sparse);
  /// For the first member of `opened`.
  OpenMember(const Context& context, OpenSource opened, const OpenOptions& options,
             std::shared_ptr<const trace::Account> account, Numbering numbering = Numbering::sparse);

  /// Of the source, for messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] const std::vector<storage::Reader>& files() const { return files_; }
  [[nodiscard]] const DType& dtype() const { return member_.dtype; }
  [[nodiscard]] const std::vector<std::uint64_t>& shape() const { return member_.shape; }
  [[nodiscard]] std::uint64_t rows() const { return member_.shape.front(); }
  [[nodiscard]] std::uint64_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] const std::optional<Ragged>& ragged() const { return member_.ragged; }
  [[nodiscard]] const trace::Account& account() const { return *account_; }
  [[nodiscard]] const std::shared_ptr<const trace::Account>& shared_account() const { return account_; }
  /// What a listing would say of its column, if it has one.
  [[nodiscard]] const std::optional<Column>& column() const { return member_.column; }
  /// As `Table::explain`. `rows` is how many the user sees.
  [[nodiscard]] std::string explain(const Context& context, std::uint64_t rows) const;
  /// Null unless it is one of stored rows, with no subset.
  [[nodiscard]] const io::Layout* layout() const { return stored_ ? &stored_->executor().layout() : nullptr; }
  /// As `io::Executor::copy_to_node`. It must have a `layout`.
  [[nodiscard]] std::shared_ptr<const io::Layout> copy_to_node() const { return stored_->executor().copy_to_node(); }
  /// As `ShardInfo::object`.
  [[nodiscard]] std::string identity() const;
  /// The ranges of a ragged member, as a table of their own.
  [[nodiscard]] OpenMember ranges_of(const Context& context, const Ragged& ragged) const;

  /// As `Table::windows`.
  [[nodiscard]] OpenMember windows(std::uint64_t size, std::uint64_t stride) const;

  /// As `Table::astype`.
  [[nodiscard]] OpenMember astype(const Context& context, const DType& dtype) const;
  /// Whether a batch's null visitor can be of use.
  [[nodiscard]] bool may_have_nulls() const { return may_have_nulls_; }

  void gather(const RowBatch& batch) const;
  /// Gives `sink` the rows in that type, which the batch was made for.
  void give_as(const Context& context, const DType& dtype, const RowBatch& batch, const io::Sink& sink) const;
  /// Gathers `batch.row_bytes()` bytes of each row, from `offset` within it.
  void gather_columns(const RowBatch& batch, std::uint64_t offset) const;
  /// The `columns` of as many rows from `first` on as fill `into`, which is not empty.
  void read_columns(std::uint64_t first, io::Columns columns, std::span<std::byte> into) const;
  /// Ranges of the rows, as if those lay one after the other. None is empty.
  void read(std::span<const io::Read> ranges) const;
  /// Reads from the source, and does not use the row cache. A range may be empty.
  void read_uncached(std::span<const io::Read> ranges) const;
  /// Whether these rows are known to be in the page cache.
  [[nodiscard]] bool is_resident(const RowBatch& batch) const {
    return stored_ && stored_->executor().is_resident(batch);
  }
  [[nodiscard]] const std::shared_ptr<const RowSource>& source() const { return member_.source; }
  [[nodiscard]] io::Rows shape_of_rows() const { return {.bytes = row_bytes_, .count = rows()}; }

 private:
  OpenMember(const Context& context, std::span<const std::string> sources, const OpenOptions& options, Use use,
             const std::shared_ptr<const trace::Account>& account, Numbering numbering);

  [[nodiscard]] std::shared_ptr<const RowSource> cast(const Context& context, std::shared_ptr<const RowSource> rows,
                                                      const DType& dtype) const;
  void note_slow_choices(const Context& context) const;

  std::shared_ptr<const trace::Account> account_;
  std::string name_;
  std::set<std::string> formats_;
  std::vector<storage::Reader> files_;
  Member member_;  // It has a source, even if it has segments.
  std::uint64_t row_bytes_;
  std::shared_ptr<const StoredRows> stored_;  // That source, if it is one of these.
  std::shared_ptr<const RowSource> cached_;   // The same source, behind the row cache if it may be.
  std::shared_ptr<const RowSource> whole_;    // The same source, before any subset.
  std::string choice_;                        // Which of the files' bytes it stands for.
  std::string version_;
  bool may_have_nulls_ = false;
  bool is_sparse_ = false;  // Its rows are ragged values with `Numbering::sparse`, so their number means nothing.
};

}  // namespace tenon::table
