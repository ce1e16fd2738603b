#include "nesting.hpp"

namespace tenon::table::parquet {

void Nesting::add(std::uint32_t repetition, std::uint32_t definition, std::uint64_t count) {
  for (std::size_t i = 0; i < levels_.size() && definition >= levels_[i].existence; ++i) {
    const Level& level = levels_[i];
    Items& items = items_[i];
    if (repetition > level.repetition) {
      continue;
    }
    if (const bool is_valid = definition >= level.definition; !is_valid || !items.is_valid.empty()) {
      items.is_valid.resize(items.count, 1);
      items.is_valid.insert(items.is_valid.end(), count, is_valid ? 1 : 0);
    }
    if (level.layout == StoredArray::Layout::list) {
      const std::uint64_t step = definition >= levels_[i + 1].existence ? 1 : 0;
      for (std::uint64_t list = 0; list < count; ++list) {
        items.offsets.push_back(static_cast<std::uint32_t>(items_[i + 1].count + list * step));
      }
    }
    items.count += count;
  }
}

Share Nesting::add(Page& page) {
  const Level& leaf = levels_.back();
  const std::uint64_t begin = unit_->rows_before;
  const std::uint64_t end = begin + unit_->rows;
  auto [repetitions, definitions] = page.levels();
  Share share;
  Runs::Run repetition;
  Runs::Run definition;
  for (std::uint64_t left = page.count(); left != 0;) {
    repetition = repetition.count != 0 ? repetition : repetitions.next(left);
    definition = definition.count != 0 ? definition : definitions.next(left);
    if (repetition.value > (rows_ == 0 && unit_->starts_within_row == 0 ? 0 : leaf.repetition) ||
        definition.value > leaf.definition) {
      damaged("the levels of a page do not fit its column, or start within a row");
    }
    const std::uint64_t count = std::min(repetition.count, definition.count);
    // How many of them come before that row.
    const auto before = [&](std::uint64_t row) {
      return repetition.value == 0 ? std::min(count, row - std::min(row, rows_)) : rows_ <= row ? count : 0;
    };
    if (const std::uint64_t own = before(end) - before(begin); own != 0) {
      added_ =
          checked(static_cast<std::int64_t>(added_ + own), max_page_values, "the number of values in a row's pages");
      add(repetition.value, definition.value, own);
    }
    if (definition.value == leaf.definition) {
      share = {share.first + before(begin), share.count + before(end) - before(begin), share.total + count};
    }
    rows_ += repetition.value == 0 ? count : 0;
    repetition.count -= count;
    definition.count -= count;
    left -= count;
  }
  return share;
}

std::vector<Items> Nesting::finish() {
  if (rows_ != unit_->rows_before + unit_->rows + unit_->rows_after) {
    damaged("a page has other rows than its index says");
  }
  for (std::size_t i = 0; i < levels_.size(); ++i) {
    if (levels_[i].layout == StoredArray::Layout::list) {
      items_[i].offsets.push_back(static_cast<std::uint32_t>(items_[i + 1].count));
    }
  }
  return std::move(items_);
}

std::pair<std::uint64_t, bool> count_rows(Page& page, const Leaf& leaf) {
  if (leaf.max_repetition() == 0) {
    return {page.count(), true};
  }
  Runs repetitions = page.levels().repetitions;
  std::uint64_t rows = 0;
  bool starts_row = false;
  for (std::uint64_t left = page.count(); left != 0;) {
    const Runs::Run run = repetitions.next(left);
    rows += run.value == 0 ? run.count : 0;
    starts_row |= run.value == 0 && left == page.count();
    left -= run.count;
  }
  return {rows, starts_row};
}

}  // namespace tenon::table::parquet
