#include "frameworks/table/device/row_feed.hpp"

#include <algorithm>

#include <tenon/accelerator/component.hpp>
#include <tenon/accelerator/params.hpp>
#include <tenon/sdk/bytes.hpp>

namespace tenon::table {

StagingSizes::StagingSizes(const Context& context)
    : buffer(context.get(accelerator::Component::framework_name, accelerator::params::staging)),
      uncached_batch(context.get(accelerator::Component::framework_name, accelerator::params::uncached_batch)) {}

std::size_t StagingSizes::piece_rows(std::size_t rows, std::size_t row_bytes) const {
  constexpr std::size_t least_piece = 1U << 20U;  // Below this, the fixed cost of a piece outweighs the overlap.
  constexpr std::size_t pieces = 8;               // Only the first and the last do not overlap.
  return std::clamp<std::size_t>(std::min(std::max(rows * row_bytes / pieces, least_piece), buffer) / row_bytes, 1,
                                 rows);
}

RowFeed::RowFeed(const OpenMember& member, RowBatch batch, std::size_t piece_rows, std::size_t uncached_batch)
    : member_(&member), batch_(std::move(batch)) {
  const std::size_t pieces = uncached_batch / (piece_rows * batch_.row_bytes());
  if (batch_.size() <= piece_rows || pieces < 2 || member.files().empty() || member.is_resident(batch_)) {
    return;
  }
  window_rows_ = pieces * piece_rows;
  window_ = sdk::Mapping::scratch(std::min(window_rows_, batch_.size()) * batch_.row_bytes());
  if (!window_) {
    throw Error(Code::out_of_memory, "no memory for a batch of rows; lower accelerator_base_uncached_batch");
  }
}

void RowFeed::fill(std::size_t first, std::span<std::byte> into) {
  if (window_rows_ == 0) {
    member_->gather(batch_.slice(first, into.size() / batch_.row_bytes()).into(into));
    return;
  }
  if (first % window_rows_ == 0) {
    const RowBatch some = batch_.slice(first, window_rows_);
    member_->gather(some.into(window_.bytes().first(some.bytes())));
  }
  sdk::copy_bytes(window_.bytes().subspan(first % window_rows_ * batch_.row_bytes(), into.size()), into);
}

}  // namespace tenon::table
