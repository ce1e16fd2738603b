#include "frameworks/table/columns/column_member.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

namespace tenon::table {
namespace {

using Kind = Field::Kind;
using Layout = StoredArray::Layout;

bool is_list(const Field& field) { return field.kind == Kind::list || field.kind == Kind::fixed_list; }

/// Makes `type` fit the values of `other` too. Returns false if no type does.
bool widen(Field& type, const Field& other) {
  if (type.kind == Kind::null || other.kind == Kind::null) {
    const std::string name = type.name;
    type = type.kind == Kind::null ? other : type;
    type.name = name;
    type.is_nullable = true;
    return true;
  }
  if (type.format != other.format || type.shape != other.shape) {
    const bool are_texts = type.kind == Kind::binary && sdk::lower(type.format) == sdk::lower(other.format);
    if (!are_texts && !(is_list(type) && is_list(other) && type.format != "+m" && other.format != "+m")) {
      return false;
    }
    type.format = are_texts ? sdk::upper(type.format) : "+L";
    type.kind = are_texts ? Kind::binary : Kind::list;
    type.shape.clear();
    type.metadata.clear();
  }
  type.is_nullable |= other.is_nullable;
  if (type.sparse_columns() != other.sparse_columns() || type.dtype != other.dtype ||
      type.children.size() != other.children.size()) {
    return false;
  }
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    if ((type.kind == Kind::record && type.children[i].name != other.children[i].name) ||
        !widen(type.children[i], other.children[i])) {
      return false;
    }
  }
  return true;
}

/// For each leaf of `wide`, the leaf of `own` that stands for it. Those are counted from `first`.
void map_leaves(const Field& wide, const Field& own, std::size_t first, std::vector<std::size_t>& leaves) {
  leaves.insert(leaves.end(), own.children.empty() ? wide.leaves() : 0, first);
  for (std::size_t i = 0; i < own.children.size(); first += own.children[i++].leaves()) {
    map_leaves(wide.children[i], own.children[i], first, leaves);
  }
}

/// Each has the names of the records' fields that lead to it, and its type without those records.
std::vector<Field> leaves_of(const Field& field) {
  if (field.children.empty() || field.format == "+m" || field.sparse_columns()) {
    return {field};
  }
  std::vector<Field> leaves;
  for (const Field& child : field.children) {
    for (Field& leaf : leaves_of(child)) {
      const std::string path = field.kind == Kind::record ? "/" + leaf.name : leaf.name.substr(child.name.size());
      if (field.kind != Kind::record) {
        Field list = field;
        list.metadata = path.empty() ? field.metadata : decltype(list.metadata)();
        leaf.name = child.name;
        list.children = {std::move(leaf)};
        leaf = std::move(list);
      }
      leaf.name = field.name + path;
      leaf.is_nullable |= field.is_nullable && field.kind == Kind::record;
      leaves.push_back(std::move(leaf));
    }
  }
  return leaves;
}

}  // namespace

std::vector<WantedColumn> wanted_columns(std::span<const Field> columns, Location& location) {
  std::vector<WantedColumn> wanted;
  for (std::size_t index = 0, before = 0; index < columns.size(); before += columns[index++].leaves()) {
    const Field& whole = columns[index];
    std::vector<Field> leaves = leaves_of(whole);
    const bool has_records = leaves.front().name != whole.name;
    const bool is_whole = location.use == Use::dataset || !has_records;
    if (is_whole && location.wants(whole.name)) {
      wanted.push_back({{whole}, index, std::nullopt, before});
    }
    if (!has_records || (is_whole && location.members.empty())) {
      continue;
    }
    const auto within = std::make_shared<const Field>(whole);
    for (std::size_t leaf = 0, inner = before; leaf < leaves.size(); inner += leaves[leaf++].leaves()) {
      if (location.wants(leaves[leaf].name)) {
        wanted.push_back({{.field = leaves[leaf], .within = within}, index, leaf, inner});
      }
    }
  }
  if (location.use != Use::dataset && location.member.empty() && wanted.size() > 1) {
    location.use = Use::listing;
  }
  return wanted;
}

Member member_of(Column column, Use use, const CommonLength& common_length) {
  Member member{column.field.name, "V0", {column.rows}};
  if (const auto columns = column.field.sparse_columns()) {
    member.dtype = column.field.children.front().children.back().dtype;
    member.shape.push_back(*columns);
    member.column = std::move(column);
    return member;
  }
  const Field* field = &column.field;
  for (std::size_t depth = 0; is_list(*field) && field->format != "+m"; field = field->children.data(), ++depth) {
    member.shape.insert(member.shape.end(), field->shape.begin(), field->shape.end());
    if (field->kind == Kind::fixed_list) {
      continue;
    }
    const bool may_be_dimension = use != Use::dataset && (depth != 0 || use != Use::ragged);
    if (const auto length = may_be_dimension && common_length ? common_length(depth) : std::nullopt) {
      member.shape.push_back(*length);
    } else if (depth == 0) {
      member.ragged = {column.rows};
    } else {
      break;
    }
  }
  if (field->kind == Kind::binary && field == &column.field) {
    member.dtype = "uint8";
    member.ragged = {column.rows};
  } else if (field->kind == Kind::value && !field->format.starts_with("d:") && !field->format.starts_with("ti")) {
    member.dtype = field->dtype;
  } else {
    member.shape = {column.rows};
    member.ragged.reset();
  }
  member.column = std::move(column);
  return member;
}

Member absent_member(std::string name, std::uint64_t rows) {
  Column column{Field::binary("Z"), rows, true, {checked_array({Layout::nulls, rows})}};
  column.field.name = std::move(name);
  Member member = member_of(std::move(column), Use::dataset);
  member.presence = Member::Presence::absent;
  return member;
}

bool needs_dataset(const Member& member) { return member.column && member.dtype == DType("V0"); }

Column type_of_columns(std::span<const Member> parts) {
  const bool has_nulls = std::ranges::any_of(parts, [](const Member& it) { return column_of(it).has_nulls; });
  return {.field = column_of(parts.front()).field, .has_nulls = has_nulls, .within = column_of(parts.front()).within};
}

Column join_columns(std::span<const Member> parts, std::string name) {
  Column whole = type_of_columns(parts);
  whole.field.name = std::move(name);
  const auto refuse_part = [&](const Member& part) {
    const std::string type = column_of(part).field.type();
    refuse(fmt::format("'{}' has rows of {}, but '{}' has rows of {}{}", sdk::printable(parts.front().name),
                       sdk::printable(whole.field.type()), sdk::printable(part.name), sdk::printable(type),
                       whole.field.type() == type ? " in another format, unit or time zone" : ""));
  };
  std::vector<std::vector<ArrayPointer>> arrays;
  for (const Member& part : parts) {
    if (Field wider = whole.field; widen(wider, column_of(part).field)) {
      whole.field = std::move(wider);
    } else {
      refuse_part(part);
    }
    arrays.resize(std::max(arrays.size(), column_of(part).arrays.size()));
  }
  for (const Member& part : parts) {
    const Column& column = column_of(part);
    std::vector<std::size_t> leaves(arrays.size() == 1 ? 1 : 0);
    if (arrays.size() > 1 && column.arrays.size() == column.field.leaves()) {
      map_leaves(whole.field, column.field, 0, leaves);
    }
    if (leaves.size() != arrays.size() || column.arrays.empty() != arrays.empty()) {
      refuse_part(part);
    }
    whole.rows += column.rows;
    whole.chunks.insert(whole.chunks.end(), column.chunks.begin(), column.chunks.end());
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      arrays[i].push_back(column.arrays[leaves[i]]);
    }
  }
  std::ranges::transform(arrays, std::back_inserter(whole.arrays),
                         [](auto& it) { return joined_array(std::move(it)); });
  return whole;
}

Column column_of_segments(const Member& member) {
  const auto row_shape = std::span(member.shape).subspan(1);
  Column column{Field::of_rows(member.dtype, row_shape), member.shape.front()};
  std::vector<ArrayPointer> arrays;
  for (const Segment& segment : member.segments) {
    const auto items = [&](std::size_t axes) { return bytes_in(row_shape.first(axes), segment.rows.value_or(0)); };
    const StoredBytes bytes{column.chunks.emplace_back(segment.object.chunk()).get(), segment.offset,
                            items(row_shape.size()) * member.dtype.size()};
    ArrayPointer array = checked_array({Layout::values, items(row_shape.size()), member.dtype.size(), {}, bytes});
    for (std::size_t axis = row_shape.size(); axis-- != 0;) {
      array = checked_array({Layout::fixed_list, items(axis), row_shape[axis], {}, {}, {}, {array}});
    }
    arrays.push_back(std::move(array));
  }
  column.arrays = {joined_array(std::move(arrays))};
  return column;
}

MemberInfo info_of(const Member& member) {
  MemberInfo info{member.name,    member.dtype,       member.shape, member.ragged.has_value(),
                  member.problem, member.dtype.name()};
  info.type += member.quantization.empty() ? "" : " from " + member.quantization;
  if (member.ragged && !info.shape.empty()) {
    info.shape.front() = 0;
    info.shape.insert(info.shape.begin(), member.ragged->rows);
  }
  if (const auto& column = member.column) {
    info.needs_dataset = needs_dataset(member);
    const bool says_more = info.needs_dataset || column->field.kind == Kind::binary || column->field.sparse_columns() ||
                           column->field.format == "tdD" || column->field.format.starts_with("tt");
    info.type = says_more ? column->field.type() : info.type;
    info.has_nulls = column->has_nulls;
    if (column->within) {
      info.record = column->within->name;
      info.record_type = column->within->type();
    }
  }
  return info;
}

}  // namespace tenon::table
