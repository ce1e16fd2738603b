#include "frameworks/table/columns/column_gather.hpp"

#include <algorithm>

#include <tenon/table/component.hpp>

namespace tenon::table {
namespace {

/// The type once for each leaf, with only the children that lead there.
std::vector<Field> paths_in(const Field& field) {
  std::vector<Field> paths;
  Field bare = field;
  bare.children.clear();
  for (const Field& child : field.children) {
    for (Field& path : paths_in(child)) {
      paths.emplace_back(bare).children.push_back(std::move(path));
    }
  }
  return field.children.empty() ? std::vector{field} : paths;
}

/// The arrays that were taken for each leaf have the same lists above it, of which the first are kept.
Array merged(const Field& field, std::span<Array> paths) {
  if (paths.size() == 1) {
    return std::move(paths.front());
  }
  std::vector<Array> below;
  for (Array& path : paths) {
    if (!std::ranges::equal(path.offsets.as<std::uint64_t>(), paths.front().offsets.as<std::uint64_t>())) {
      refuse("it is damaged: the fields of a list of records differ in length");
    }
    below.push_back(std::move(path.children.front()));
  }
  Array whole = std::move(paths.front());
  whole.children.clear();
  for (std::span rest(below); const Field& child : field.children) {
    whole.children.push_back(merged(child, rest.first(child.leaves())));
    rest = rest.subspan(child.leaves());
  }
  return whole;
}

}  // namespace

ColumnGather::ColumnGather(Plan& plan, const Field& field, std::span<const ArrayPointer> arrays,
                           std::span<const std::int64_t> ids, std::span<std::byte> room)
    : field_(&field), leaves_(arrays.size() == 1 ? std::vector<Field>() : paths_in(field)), taken_(arrays.size()) {
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    std::vector<ArraySlice> slices;
    slices.reserve(ids.size());
    for (const std::int64_t id : ids) {
      append(slices, {arrays[i].get(), static_cast<std::uint64_t>(id), 1});
    }
    take(plan, leaves_.empty() ? field : leaves_.at(i), std::move(slices), taken_[i], room);
  }
}

Array ColumnGather::finish() { return merged(*field_, taken_); }

}  // namespace tenon::table
