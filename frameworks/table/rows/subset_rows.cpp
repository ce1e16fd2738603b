#include "frameworks/table/rows/subset_rows.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>

namespace tenon::table {
namespace {

class SubsetRows final : public RowSource {
 public:
  SubsetRows(std::shared_ptr<const RowSource> whole, std::uint64_t rows, Subset subset)
      : whole_(std::move(whole)), rows_(rows), subset_(std::move(subset)) {}

  void gather(const RowBatch& batch) const override { whole_->gather(in_whole(batch)); }
  void give(const RowBatch& batch, const io::Sink& sink) const override { whole_->give(in_whole(batch), sink); }
  void prefetch(const RowBatch& batch) const override { whole_->prefetch(in_whole(batch)); }

  void read(const io::Rows& rows, std::span<const io::Read> ranges) const override {
    if (subset_.ids) {
      RowSource::read(rows, ranges);
      return;
    }
    std::vector<io::Read> shifted(ranges.begin(), ranges.end());
    std::ranges::for_each(shifted, [&](io::Read& it) { it.offset += subset_.first * rows.bytes; });
    whole_->read({.bytes = rows.bytes, .count = rows_}, shifted);
  }

 private:
  [[nodiscard]] RowBatch in_whole(const RowBatch& batch) const {
    return batch.renumbered(ids_in_whole(subset_, batch.ids()), rows_);
  }

  std::shared_ptr<const RowSource> whole_;
  std::uint64_t rows_;
  Subset subset_;
};

}  // namespace

std::vector<std::int64_t> ids_in_whole(const Subset& subset, std::span<const std::int64_t> ids) {
  std::vector<std::int64_t> whole(ids.size());
  std::ranges::transform(ids, whole.begin(), [&](std::int64_t id) {
    return subset.ids ? (*subset.ids)[static_cast<std::size_t>(id)] : id + static_cast<std::int64_t>(subset.first);
  });
  return whole;
}

void check_subset(const Subset& subset, std::uint64_t rows) {
  const auto is_there = [rows](std::int64_t id) { return static_cast<std::uint64_t>(id) < rows; };
  if (subset.ids ? !std::ranges::all_of(*subset.ids, is_there) : !sdk::lies_within(rows, subset.first, subset.count)) {
    throw Error(Code::invalid_argument, fmt::format("it has {} rows, and the subset asks for others", rows));
  }
}

std::shared_ptr<const RowSource> subset_of(std::shared_ptr<const RowSource> whole, std::uint64_t rows, Subset subset) {
  return std::make_shared<SubsetRows>(std::move(whole), rows, std::move(subset));
}

}  // namespace tenon::table
