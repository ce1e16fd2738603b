// Columns as members: how they join, and how they are listed.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// Of a member that has one.
template <class AnyMember>
auto& column_of(AnyMember& member) {
  return member.column.value();  // NOLINT(bugprone-unchecked-optional-access): it throws.
}

/// Whether its rows are only described by its column.
inline bool is_only_column(const Member& member) {
  return member.column && member.segments.empty() && !member.source && !member.layout;
}

/// Bytes that are null in every row.
Member absent_member(std::string name, std::uint64_t rows);

/// Whether neither kind of table can hold its rows.
bool needs_dataset(const Member& member);

/// Of parts that each have a column. Throws if their types differ by more than the width of their offsets, or by more
/// than what is null throughout a part.
Column join_columns(std::span<const Member> parts, std::string name);
/// Only what a listing says of such parts.
Column type_of_columns(std::span<const Member> parts);

/// For a member whose segments have no gaps.
Column column_of_segments(const Member& member);

MemberInfo info_of(const Member& member);

}  // namespace tenon::table
