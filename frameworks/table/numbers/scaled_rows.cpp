#include "frameworks/table/numbers/scaled_rows.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/converter.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/table/numbers/cast_rows.hpp"
#include "frameworks/table/rows/computed_rows.hpp"
#include "frameworks/table/rows/stored_rows.hpp"

namespace tenon::table {
namespace {

std::uint64_t divided_up(std::uint64_t count, std::uint64_t divisor) {
  return count / divisor + (count % divisor != 0 ? 1 : 0);
}

/// The rows of a table, or the elements of a row.
struct Axis {
  std::uint64_t length;
  std::uint64_t scales;

  [[nodiscard]] bool fits(std::uint64_t block) const { return block != 0 && divided_up(length, block) == scales; }
  /// Blocks divide it evenly, or else are a power of two, and the last is short.
  [[nodiscard]] std::uint64_t block() const {
    return length % scales == 0 ? length / scales : std::bit_ceil(divided_up(length, scales));
  }
  /// The blocks of 128 that fp8 checkpoints have may give the same number of scales as even ones.
  [[nodiscard]] bool is_ambiguous() const { return scales > 1 && block() != 128 && fits(128); }
};

struct Block {
  std::uint64_t rows;
  std::uint64_t elements;
};

Block block_of(const Member& stored, const Member& scales, std::span<const std::uint64_t> given) {
  const auto width_of = [](const Member& it) { return bytes_in(std::span(it.shape).subspan(1), 1); };
  const Axis down{stored.shape.front(), scales.shape.front()};
  const Axis across{width_of(stored), width_of(scales)};
  const auto misfit = [&](std::string_view why) {
    return Error(Code::invalid_argument,
                 fmt::format("the scales {} have the shape ({}), and the table ({}){}", sdk::quote(scales.name),
                             fmt::join(scales.shape, ", "), fmt::join(stored.shape, ", "), why));
  };
  if (down.length == 0 || across.length == 0) {
    return {1, 1};
  }
  if (!given.empty()) {
    if (given.size() != 2 || !down.fits(given[0]) || !across.fits(given[1])) {
      throw misfit(fmt::format(", which does not fit blocks of ({})", fmt::join(given, ", ")));
    }
    return {given[0], given[1]};
  }
  const bool is_one = down.scales == 1 && across.scales == 1;
  if (down.scales == 0 || across.scales == 0 || !down.fits(down.block()) || !across.fits(across.block()) ||
      (scales.shape.size() == 1 && !is_one && down.scales != down.length)) {
    throw misfit("; it needs one scale, one for each row, or one for each block of rows and columns");
  }
  const auto has_blocks_of_128 = [](const Axis& it) { return it.scales > 1 && it.block() == 128; };
  const auto size_along = [&](const Axis& axis, const Axis& other) {
    if (axis.is_ambiguous() && !has_blocks_of_128(other)) {
      throw misfit(fmt::format(", so a block could have a side of {} or of 128; give scale_block", axis.block()));
    }
    return axis.is_ambiguous() ? 128 : axis.block();
  };
  return {size_along(down, across), size_along(across, down)};
}

class ScaledRows final : public ComputedRows {
 public:
  ScaledRows(const Context& context, const Member& stored, const Member& scales, Block block)
      : ComputedRows(context, source_of(context, stored), row_bytes_of(stored)),
        converter_(context, stored.dtype, "float32"),
        op_(&context.select<op::Component>()),
        block_(block),
        scale_rows_(scales.shape.front()),
        scales_per_row_(row_bytes_of(scales) / scales.dtype.size()),
        scales_(cast_rows(context, source_of(context, scales), scales_per_row_, scales.dtype, "float32")) {}

  void prefetch(const RowBatch& batch) const override {
    scales_->prefetch(scales_for(batch));
    ComputedRows::prefetch(batch);
  }
  void require_unchanged(const RowBatch& batch) const override {
    scales_->require_unchanged(scales_for(batch));
    ComputedRows::require_unchanged(batch);
  }
  [[nodiscard]] bool allows_row_cache() const override {
    return ComputedRows::allows_row_cache() && scales_->allows_row_cache();
  }
  [[nodiscard]] std::string version() const override { return ComputedRows::version() + scales_->version(); }

 private:
  /// A row of scales for each row of the batch, or one for all.
  [[nodiscard]] RowBatch scales_for(const RowBatch& batch) const {
    std::vector<std::int64_t> ids(scale_rows_ == 1 ? 1 : batch.size());
    std::ranges::transform(batch.ids().first(ids.size()), ids.begin(),
                           [rows = static_cast<std::int64_t>(block_.rows)](std::int64_t id) { return id / rows; });
    return {"the scales", scale_rows_, scales_per_row_ * sizeof(float), ids};
  }

  [[nodiscard]] Compute compute_for(const RowBatch& batch) const override {
    const RowBatch wanted = scales_for(batch);
    std::vector<float> factors(wanted.size() * scales_per_row_);
    scales_->gather(wanted.into(std::as_writable_bytes(std::span(factors))));
    return [this, factors = std::move(factors), step = scale_rows_ == 1 ? 0 : scales_per_row_,
            width = batch.row_bytes() / sizeof(float)](std::size_t position, const std::byte* from, std::byte* row) {
      (void)converter_.convert(from, row, width);  // Everything fits a float.
      op_->scale(row, width, &factors[position * step], block_.elements);
    };
  }

  Converter converter_;
  const op::Component* op_;
  Block block_;
  std::uint64_t scale_rows_;
  std::uint64_t scales_per_row_;
  std::shared_ptr<const RowSource> scales_;
};

}  // namespace

Member scaled_member(const Context& context, const Member& stored, const Member& scales,
                     std::span<const std::uint64_t> block) {
  if (const auto type = number_of(scales.dtype); !type || op::is_integer(*type)) {
    throw Error(Code::invalid_argument, fmt::format("the scales {} are {}, and must be floats", sdk::quote(scales.name),
                                                    sdk::printable(scales.dtype.name())));
  }
  Member member{stored.name, "float32", stored.shape};
  member.source = std::make_shared<ScaledRows>(context, stored, scales, block_of(stored, scales, block));
  return member;
}

}  // namespace tenon::table
