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

struct Axis {
  std::uint64_t length;
  std::uint64_t scales;
  /// How many places share a scale. Blocks divide the axis evenly, or else are a power of two, and the last is short.
  std::uint64_t block = scales == 0            ? 0
                        : length % scales == 0 ? length / scales
                                               : std::bit_ceil(divided_up(length, scales));

  [[nodiscard]] bool fits(std::uint64_t size) const { return size != 0 && divided_up(length, size) == scales; }
  [[nodiscard]] bool has_blocks_of_128() const { return scales > 1 && block == 128; }
  /// The blocks of 128 that fp8 checkpoints have may give the same number of scales as even ones.
  [[nodiscard]] bool is_ambiguous() const { return scales > 1 && block != 128 && fits(128); }
};

/// At least two. `given` has the blocks of the last two, or is empty.
std::vector<Axis> axes_of(const Member& stored, const Member& scales, std::span<const std::uint64_t> given) {
  const auto misfit = [&](std::string_view why) {
    return Error(Code::invalid_argument,
                 fmt::format("the scales {} have the shape ({}), and the table ({}){}", sdk::quote(scales.name),
                             fmt::join(scales.shape, ", "), fmt::join(stored.shape, ", "), why));
  };
  const std::uint64_t count = bytes_in(scales.shape, 1);
  const bool has_whole_rows = count == scales.shape.front() && (count == 1 || count == stored.shape.front());
  std::vector<Axis> axes;
  for (std::size_t i = 0; i < std::max<std::size_t>(stored.shape.size(), 2); ++i) {
    axes.push_back({i < stored.shape.size() ? stored.shape[i] : 1, i < scales.shape.size() ? scales.shape[i] : 1});
  }
  Axis& down = axes[axes.size() - 2];
  Axis& across = axes.back();
  if (!given.empty()) {
    if (given.size() != 2 || !down.fits(given[0]) || !across.fits(given[1])) {
      throw misfit(fmt::format(", which does not fit blocks of ({})", fmt::join(given, ", ")));
    }
    down.block = given[0];
    across.block = given[1];
  }
  if ((!has_whole_rows && scales.shape.size() != stored.shape.size()) ||
      std::ranges::any_of(axes, [](const Axis& it) { return it.length != 0 && !it.fits(it.block); })) {
    throw misfit("; it needs one scale, one for each row, or one for each block along every axis");
  }
  for (const auto& [axis, other] : {std::pair(&down, across), std::pair(&across, down)}) {
    if (given.empty() && axis->is_ambiguous()) {
      if (!other.has_blocks_of_128()) {
        throw misfit(fmt::format(", so a block could have a side of {} or of 128; give scale_block", axis->block));
      }
      axis->block = 128;
    }
  }
  return axes;
}

/// A row is lines along its last axis. For each of those, where its first scale is among the row's.
std::vector<std::size_t> first_scales(std::span<const Axis> axes) {
  std::vector<std::size_t> firsts{0};
  for (const Axis& axis : axes.subspan(1, axes.size() - 2)) {
    std::vector<std::size_t> inner;
    for (const std::size_t outer : firsts) {
      for (std::uint64_t i = 0; i < axis.length; ++i) {
        inner.push_back(outer * axis.scales + i / axis.block);
      }
    }
    firsts = std::move(inner);
  }
  std::ranges::transform(firsts, firsts.begin(), [&](std::size_t line) { return line * axes.back().scales; });
  return firsts;
}

class ScaledRows final : public ComputedRows {
 public:
  ScaledRows(const Context& context, const Member& stored, const Member& scales, std::span<const Axis> axes)
      : ComputedRows(context, source_of(context, stored), row_bytes_of(stored),
                     bytes_in(std::span(stored.shape).subspan(1), 1)),
        converter_(context, stored.dtype, "float32"),
        op_(&context.select<op::Component>()),
        rows_(axes.front()),
        line_(axes.back()),
        first_scales_(first_scales(axes)),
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
    std::vector<std::int64_t> ids(rows_.scales == 1 ? 1 : batch.size());
    std::ranges::transform(batch.ids().first(ids.size()), ids.begin(),
                           [rows = static_cast<std::int64_t>(rows_.block)](std::int64_t id) { return id / rows; });
    return {"the scales", rows_.scales, scales_per_row_ * sizeof(float), ids};
  }

  [[nodiscard]] Compute compute_for(const RowBatch& batch) const override {
    const RowBatch wanted = scales_for(batch);
    std::vector<float> factors(wanted.size() * scales_per_row_);
    scales_->gather(wanted.into(std::as_writable_bytes(std::span(factors))));
    const std::size_t step = rows_.scales == 1 ? 0 : scales_per_row_;
    return [this, step, factors = std::move(factors)](std::size_t position, const std::byte* from, std::byte* row) {
      (void)converter_.convert(from, row, width());  // Everything fits a float.
      for (const std::size_t first : first_scales_) {
        op_->scale(row, line_.length, &factors[position * step + first], line_.block);
        row += line_.length * sizeof(float);
      }
    };
  }

  Converter converter_;
  const op::Component* op_;
  Axis rows_;
  Axis line_;
  std::vector<std::size_t> first_scales_;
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
  member.source = std::make_shared<ScaledRows>(context, stored, scales, axes_of(stored, scales, block));
  return member;
}

}  // namespace tenon::table
