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
      : ComputedRows(context, std::move(stored), width * from.size(), width), converter_(context, from, to) {}

 private:
  [[nodiscard]] Compute compute_for(const RowBatch& batch) const override {
    return [this, ids = batch.ids().data()](std::size_t position, const std::byte* from, std::byte* row) {
      if (!converter_.convert(from, row, width())) {
        std::array<char, 32> name{};
        converter_.refuse({name.data(), fmt::format_to(name.data(), "row {}", ids[position])}, from, width());
      }
    };
  }

  Converter converter_;
};

}  // namespace

std::shared_ptr<const RowSource> cast_rows(const Context& context, std::shared_ptr<const RowSource> stored,
                                           std::uint64_t width, const DType& from, const DType& to) {
  return std::make_shared<CastRows>(context, std::move(stored), width, from, to);
}

}  // namespace tenon::table
