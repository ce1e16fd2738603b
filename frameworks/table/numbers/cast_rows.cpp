#include "frameworks/table/numbers/cast_rows.hpp"

#include <array>

#include <fmt/core.h>

#include <tenon/sdk/converter.hpp>

#include "frameworks/table/rows/computed_rows.hpp"

namespace tenon::table {
namespace {

class CastRows final : public ComputedRows {
 public:
  CastRows(const Context& context, std::shared_ptr<const RowSource> stored, std::uint64_t width, const DType& from,
           const DType& to)
      : ComputedRows(context, std::move(stored), width * from.size()), converter_(context, from, to), width_(width) {}

  void gather(const RowBatch& whole) const override {
    if (whole.null_visitor() == nullptr) {
      ComputedRows::gather(whole);
      return;
    }
    const std::size_t step = std::clamp<std::size_t>((8U << 20U) / stored_bytes(), 1, whole.size());
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(step * stored_bytes());
    for (std::size_t first = 0; first < whole.size(); first += step) {
      const RowBatch batch = whole.slice(first, step);
      gather_with_nulls(batch, {buffer.get(), batch.size() * stored_bytes()});
    }
  }

 private:
  [[nodiscard]] Compute compute_for(const RowBatch& batch) const override {
    return [this, ids = batch.ids().data()](std::size_t position, const std::byte* from, std::byte* row) {
      if (!converter_.convert(from, row, width_)) {
        std::array<char, 32> name{};
        converter_.refuse({name.data(), fmt::format_to(name.data(), "row {}", ids[position])}, from, width_);
      }
    };
  }

  /// The fill value need not fit the stored type, so the nulls are passed on once the rows have been converted.
  void gather_with_nulls(const RowBatch& batch, std::span<std::byte> buffer) const {
    const std::size_t stored_size = stored_bytes() / width_;
    const std::size_t size = batch.row_bytes() / width_;
    std::vector<char> is_null(buffer.size() / stored_size);
    const RowBatch::NullVisitor mark = [&](std::span<std::byte> nulls) {
      std::fill_n(is_null.begin() + (nulls.data() - buffer.data()) / static_cast<std::ptrdiff_t>(stored_size),
                  nulls.size() / stored_size, 1);
    };
    stored().gather(as_stored(batch).into(buffer).with_nulls(mark));
    const Compute compute = compute_for(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      compute(i, &buffer[i * stored_bytes()], batch.target(i));
    }
    const std::string_view marks(is_null.data(), is_null.size());
    for (std::size_t at = marks.find('\1'); at != std::string_view::npos; at = marks.find('\1', at + 1)) {
      (*batch.null_visitor())({batch.target(at / width_) + at % width_ * size, size});
    }
  }

  Converter converter_;
  std::uint64_t width_;
};

}  // namespace

std::shared_ptr<const RowSource> cast_rows(const Context& context, std::shared_ptr<const RowSource> stored,
                                           std::uint64_t width, const DType& from, const DType& to) {
  return std::make_shared<CastRows>(context, std::move(stored), width, from, to);
}

}  // namespace tenon::table
