// A start for a `RowSource` that works its rows out from one file.
#pragma once

#include <tenon/io/executor.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {

/// The row cache keeps its rows if the file allows caching. An `io::Executor` reads what they are worked out from.
class TENON_API FileRows : public RowSource {
 public:
  explicit FileRows(storage::Reader file) : file_(std::move(file)) {}

  [[nodiscard]] bool allows_row_cache() const override { return file_.allows_caching(); }
  void require_unchanged(const RowBatch& /*batch*/) const override { file_.require_unchanged(); }

 protected:
  [[nodiscard]] const storage::Reader& file() const { return file_; }

 private:
  storage::Reader file_;
};

}  // namespace tenon::table
