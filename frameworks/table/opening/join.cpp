#include "frameworks/table/opening/join.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <tenon/io/parts.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/sdk/value_ranges.hpp>

#include "frameworks/table/columns/column_member.hpp"
#include "frameworks/table/columns/column_rows.hpp"
#include "frameworks/table/opening/open_source.hpp"
#include "frameworks/table/rows/stored_rows.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t parts_at_once = 16;

void append(std::vector<std::uint64_t>& bounds, std::uint64_t count) {
  if (count > INT64_MAX - bounds.back()) {
    refuse("its parts together have more rows than ids can name");
  }
  bounds.push_back(bounds.back() + count);
}

class JoinedRows final : public RowSource {
 public:
  /// With `value_bounds`, the rows are the ranges of a ragged table, and part p has the values from `value_bounds[p]`.
  JoinedRows(const Context& context, std::vector<std::shared_ptr<const RowSource>> sources,
             std::vector<std::uint64_t> bounds, std::vector<std::uint64_t> value_bounds = {})
      : threads_(context),
        value_bounds_(std::move(value_bounds)),
        sources_(std::move(sources)),
        parts_(std::move(bounds)) {}

  void gather(const RowBatch& batch) const override {
    const auto shares = parts_.split(batch);
    threads_.for_each(shares.size(), parts_at_once, [&](std::size_t i) {
      const auto& [part, share] = shares[i];
      sources_[part]->gather(share);
      if (!value_bounds_.empty()) {
        shift_ranges(share, value_bounds_[part], value_bounds_[part + 1] - value_bounds_[part]);
      }
    });
  }

  void read(const io::Rows& rows, std::span<const io::Read> ranges) const override {
    if (!value_bounds_.empty()) {
      RowSource::read(rows, ranges);
      return;
    }
    const auto shares = parts_.split(ranges, rows.bytes);
    threads_.for_each(shares.size(), parts_at_once, [&](std::size_t i) {
      const auto& [part, share] = shares[i];
      sources_[part]->read({.bytes = rows.bytes, .count = parts_.rows_in(part)}, share);
    });
  }

  [[nodiscard]] bool allows_row_cache() const override {
    return std::ranges::all_of(sources_, &RowSource::allows_row_cache);
  }

  [[nodiscard]] std::vector<std::uint64_t> part_starts() const override {
    std::vector<std::uint64_t> starts;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      starts.push_back(parts_.first_row(part));
      std::ranges::transform(sources_[part]->part_starts(), std::back_inserter(starts),
                             [&](std::uint64_t start) { return parts_.first_row(part) + start; });
    }
    return starts;
  }

  void require_unchanged(const RowBatch& batch) const override {
    const auto shares = parts_.split(batch);
    threads_.for_each(shares.size(), parts_at_once,
                      [&](std::size_t i) { sources_[shares[i].first]->require_unchanged(shares[i].second); });
  }

  [[nodiscard]] std::string version() const override {
    std::string all;
    for (const auto& part : sources_) {
      all += part->version();
    }
    return all.empty() ? "" : sdk::digest(all);
  }

  [[nodiscard]] Facts explain() const override {
    const Facts first = sources_.front()->explain();
    const auto transport = first.find("transport");
    return transport == first.end() ? Facts() : Facts{{"transport", transport->second + ", for its first part"}};
  }

 private:
  sdk::Threads threads_;
  std::vector<std::uint64_t> value_bounds_;
  std::vector<std::shared_ptr<const RowSource>> sources_;
  Parts parts_;
};

Ragged join_ranges(const Context& context, const std::vector<Member>& parts, std::vector<std::uint64_t> value_bounds) {
  std::vector<std::shared_ptr<const RowSource>> sources;
  std::vector<std::uint64_t> bounds{0};
  for (const Member& part : parts) {
    if (part.ragged) {
      sources.push_back(part.ragged->ranges);
      append(bounds, part.ragged->rows);
    }
  }
  return {bounds.back(), std::make_shared<JoinedRows>(context, sources, bounds, std::move(value_bounds))};
}

std::string describe_rows(const Member& it) {
  if (needs_dataset(it)) {
    return sdk::printable(column_of(it).field.type());
  }
  const auto row = std::span(it.shape).subspan(1);
  const std::string_view varying = row.empty() ? "ragged" : "ragged, ";
  return fmt::format("{} ({}{})", sdk::printable(it.dtype.name()), it.ragged ? varying : "", fmt::join(row, ", "));
}

void drop_empty(std::vector<Member>& parts) {
  const auto has_rows = [](const Member& it) { return (it.ragged ? it.ragged->rows : it.shape.front()) != 0; };
  if (const auto first = std::ranges::find_if(parts, has_rows); first != parts.end()) {
    std::erase_if(parts, [&, dtype = first->dtype](const Member& it) { return !has_rows(it) && it.dtype == dtype; });
  }
}

void join_rows(const Context& context, std::vector<Member>& parts, const std::vector<std::uint64_t>& bounds,
               Member& whole) {
  if (std::ranges::any_of(parts, [](const Member& part) { return part.source != nullptr; })) {
    std::vector<std::shared_ptr<const RowSource>> sources;
    for (const Member& part : parts) {
      sources.push_back(part.source ? part.source : std::make_shared<StoredRows>(context, layout_of(part)));
    }
    whole.source = std::make_shared<JoinedRows>(context, std::move(sources), bounds);
  } else if (std::ranges::any_of(parts, [](const Member& part) { return part.layout != nullptr; })) {
    std::vector<std::shared_ptr<const io::Layout>> layouts;
    std::ranges::transform(parts, std::back_inserter(layouts), layout_of);
    whole.layout = io::joined_layout(std::move(layouts));
  } else {
    for (Member& part : parts) {
      std::ranges::move(part.segments, std::back_inserter(whole.segments));
    }
  }
}

}  // namespace

Member join(const Context& context, std::vector<Member> parts, std::string name, Use use) {
  drop_empty(parts);
  const bool are_columns = std::ranges::all_of(parts, [](const Member& it) { return it.column.has_value(); });
  const bool has_dataset_part = use == Use::listing && std::ranges::any_of(parts, needs_dataset);
  if (are_columns && (use == Use::dataset || has_dataset_part)) {
    return member_of(join_columns(parts, std::move(name)), Use::dataset);
  }
  for (const Member& part : parts) {
    if (describe_rows(part) != describe_rows(parts.front())) {
      refuse(fmt::format("'{}' has rows of {}, but '{}' has rows of {}", sdk::printable(parts.front().name),
                         describe_rows(parts.front()), sdk::printable(part.name), describe_rows(part)));
    }
  }
  Member whole{name, parts.front().dtype, parts.front().shape};
  if (are_columns && is_for_table(use) && std::ranges::any_of(parts, is_only_column)) {
    const Column& column = whole.column.emplace(join_columns(parts, std::move(name)));
    whole.shape.front() = column.rows;
    whole.ragged = parts.front().ragged ? std::optional(Ragged{column.rows}) : std::nullopt;
    return whole;
  }
  std::vector<std::uint64_t> bounds{0};
  for (Member& part : parts) {
    if (use != Use::listing && is_only_column(part)) {
      place_column(context, part, Numbering::dense);
    }
    append(bounds, part.shape.front());
  }
  whole.shape.front() = bounds.back();
  if (are_columns) {
    whole.column = type_of_columns(parts);
  }
  if (parts.front().ragged) {
    whole.ragged = join_ranges(context, parts, bounds);
  }
  join_rows(context, parts, bounds, whole);
  return whole;
}

}  // namespace tenon::table
