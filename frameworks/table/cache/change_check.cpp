#include "frameworks/table/cache/change_check.hpp"

#include <algorithm>

namespace tenon::table {
namespace {

std::vector<std::uint64_t> bounds_of(const RowSource& source, std::uint64_t rows) {
  std::vector<std::uint64_t> bounds = source.part_starts();
  bounds.insert(bounds.end(), {0, rows});
  std::ranges::sort(bounds);
  bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
  return bounds;
}

}  // namespace

ChangeCheck::ChangeCheck(std::shared_ptr<const RowSource> source, const io::Rows& rows)
    : source_(std::move(source)), rows_(rows), parts_(bounds_of(*source_, rows.count)) {}

template <class Item, class RowsOf>
void ChangeCheck::check(std::span<const Item> kept, std::span<const Item> fetched, RowsOf rows_of) const {
  std::vector<bool> is_seen(parts_.size());
  std::vector<std::int64_t> ids;  // One for each part that has been seen.
  const auto see = [&](std::span<const Item> items) {
    for (std::size_t i = 0; i < items.size() && ids.size() < is_seen.size(); ++i) {
      const auto [first, last] = rows_of(items[i]);
      for (std::size_t part = parts_.part_of(first); parts_.first_row(part) <= last; ++part) {
        if (!is_seen[part]) {
          is_seen[part] = true;
          ids.push_back(static_cast<std::int64_t>(std::max(first, parts_.first_row(part))));
        }
      }
    }
  };
  see(fetched);
  const std::size_t checked = ids.size();
  see(kept);
  if (ids.size() > checked) {
    source_->require_unchanged(RowBatch("a table", rows_.count, rows_.bytes, std::span(ids).subspan(checked)));
  }
}

void ChangeCheck::require_unchanged(std::span<const std::int64_t> kept, std::span<const std::int64_t> fetched) const {
  check(kept, fetched, [](std::int64_t id) { return std::pair<std::uint64_t, std::uint64_t>(id, id); });
}

void ChangeCheck::require_unchanged(std::span<const io::Read> kept, std::span<const io::Read> fetched) const {
  check(kept, fetched, [this](const io::Read& it) {
    return std::pair(it.offset / rows_.bytes, (it.offset + it.into.size() - 1) / rows_.bytes);
  });
}

}  // namespace tenon::table
