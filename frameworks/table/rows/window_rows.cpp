#include "frameworks/table/rows/window_rows.hpp"

namespace tenon::table {
namespace {

class WindowRows final : public RowSource {
 public:
  WindowRows(std::shared_ptr<const RowSource> whole, const io::Rows& rows, std::uint64_t stride)
      : whole_(std::move(whole)), rows_(rows), stride_(stride) {}

  void gather(const RowBatch& batch) const override {
    whole_->read(rows_, io::ranges_of({0, batch.row_bytes(), batch.row_count(), stride_}, batch));
  }

 private:
  std::shared_ptr<const RowSource> whole_;
  io::Rows rows_;
  std::uint64_t stride_;
};

}  // namespace

std::shared_ptr<const RowSource> windows_of(std::shared_ptr<const RowSource> whole, const io::Rows& rows,
                                            std::uint64_t stride) {
  return std::make_shared<WindowRows>(std::move(whole), rows, stride);
}

}  // namespace tenon::table
