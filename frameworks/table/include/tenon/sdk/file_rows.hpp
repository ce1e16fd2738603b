// A start for a `RowSource` that works its rows out from one file.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// The `rows` of `file`, gathered as fast as a table's own are. It suits an index that each gather looks into.
TENON_API std::shared_ptr<const RowSource> plain_rows(const Context& context, const storage::Reader& file,
                                                      const io::Rows& rows);

/// The row cache keeps its rows if the file allows caching.
class TENON_API FileRows : public RowSource {
 public:
  explicit FileRows(storage::Reader file) : file_(std::move(file)) {}

  [[nodiscard]] bool is_cached(const RowBatch& batch) const override;
  [[nodiscard]] bool allows_row_cache() const override { return file_.allows_caching(); }
  void require_unchanged(const RowBatch& /*batch*/) const override { file_.require_unchanged(); }

 protected:
  [[nodiscard]] const storage::Reader& file() const { return file_; }
  /// The offset of a byte that is read for this row.
  [[nodiscard]] virtual std::uint64_t offset_of(std::uint64_t row) const = 0;

 private:
  storage::Reader file_;
};

}  // namespace tenon::table
