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

std::uint64_t Nesting::add(Page& page) {
  const Level& leaf = levels_.back();
  checked(static_cast<std::int64_t>(added_ + page.count()), max_page_values, "the number of values in a row's pages");
  auto [repetitions, definitions] = page.levels();
  std::uint64_t values = 0;
  Runs::Run repetition;
  Runs::Run definition;
  for (std::uint64_t left = page.count(); left != 0;) {
    repetition = repetition.count != 0 ? repetition : repetitions.next(left);
    definition = definition.count != 0 ? definition : definitions.next(left);
    if (repetition.value > (added_ == 0 ? 0 : leaf.repetition) || definition.value > leaf.definition) {
      damaged("the levels of a page do not fit its column, or start within a row");
    }
    const std::uint64_t count = std::min(repetition.count, definition.count);
    add(repetition.value, definition.value, count);
    values += definition.value == leaf.definition ? count : 0;
    repetition.count -= count;
    definition.count -= count;
    added_ += count;
    left -= count;
  }
  return values;
}

std::vector<Items> Nesting::finish() {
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
