#include "frameworks/table/dataset/members.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "frameworks/table/columns/column_member.hpp"
#include "frameworks/table/internals.hpp"
#include "frameworks/table/opening/member_choice.hpp"
#include "frameworks/table/rows/subset_rows.hpp"

namespace tenon::table {
namespace {

std::uint64_t rows_of(const Member& member) { return member.ragged ? member.ragged->rows : member.shape.front(); }

std::vector<std::string> names_of(std::span<const storage::Reader> files) {
  std::vector<std::string> names;
  std::ranges::transform(files, std::back_inserter(names), &storage::Reader::uri);
  return names;
}

std::uint64_t bytes_of(std::span<const storage::Reader> files) {
  return std::transform_reduce(files.begin(), files.end(), std::uint64_t{0}, std::plus(),
                               std::mem_fn(&storage::Reader::size));
}

bool is_local(const OpenMember& member) {
  return !member.files().empty() && std::ranges::all_of(member.files(), &storage::Reader::file);
}

DatasetMember member_for(const Table& table) {
  return {{"", table.dtype(), table.shape(), false, "", table.dtype().name()},
          Field::of_rows(table.dtype(), std::span(table.shape()).subspan(1)),
          table,
          is_local(Internals::member_of(table))};
}

DatasetMember member_for(const RaggedTable& table) {
  const OpenMember& values = Internals::member_of(table);
  DatasetMember member{{"", table.dtype(), {table.rows(), 0}, true, "", table.dtype().name()},
                       Field::list(Field::of_rows(table.dtype(), table.value_shape()), "+L"),
                       table,
                       is_local(values)};
  std::ranges::copy(table.value_shape(), std::back_inserter(member.info.shape));
  if (const auto& column = values.column(); column && column->field.kind == Field::Kind::binary) {
    member.field = Field::binary(column->field.format);
    member.info.type = member.field.type();
  }
  return member;
}

template <class AnyTable>
DatasetMembers only_member(const AnyTable& table) {
  const OpenMember& opened = Internals::member_of(table);
  return {Internals::context_of(table),
          opened.shared_account(),
          table.source(),
          table.version(),
          names_of(opened.files()),
          table.rows(),
          {member_for(table)},
          {},
          bytes_of(opened.files())};
}

/// The number of rows that most readable members have, and of those the largest.
std::optional<std::uint64_t> usual_length(std::span<const Member> members) {
  std::map<std::uint64_t, std::size_t, std::greater<>> counts;
  for (const Member& member : members) {
    if (member.problem.empty()) {
      ++counts[rows_of(member)];
    }
  }
  const auto most = std::ranges::max_element(counts, {}, [](const auto& it) { return it.second; });
  return most == counts.end() ? std::nullopt : std::optional(most->first);
}

/// Moves out the members that cannot be read or have another length. If the user has named them, it throws.
std::vector<MemberInfo> leave_out(std::vector<Member>& members, bool are_named) {
  const std::optional<std::uint64_t> rows = usual_length(members);
  std::vector<MemberInfo> left_out;
  std::vector<std::string> reasons;
  for (Member& member : members) {
    if (member.problem.empty() && rows_of(member) != rows) {
      member.problem =
          fmt::format("it has {}, and other members have {}", sdk::counted(rows_of(member), "row"), rows.value_or(0));
    }
    if (!member.problem.empty()) {
      left_out.push_back(info_of(member));
      reasons.push_back(fmt::format("{}: {}", sdk::quote(member.name), member.problem));
    }
  }
  std::erase_if(members, [](const Member& it) { return !it.problem.empty(); });
  if (members.empty() || (are_named && !left_out.empty())) {
    constexpr std::size_t most_listed = 10;
    refuse((are_named ? "not every member that is named can be read" : "it has no member that can be read") +
           sdk::indented_lines(reasons, most_listed));
  }
  return left_out;
}

/// Plain rows become columns, so that they join the one plan.
void make_columns(std::vector<Member>& members) {
  for (Member& it : members) {
    if (!it.column && !it.source && !it.layout && !it.ragged &&
        std::ranges::all_of(it.segments, [](const Segment& segment) { return segment.stride == 0; })) {
      it.column = column_of_segments(it);
    }
  }
}

bool has_arrays(const Member& member) { return member.column && !member.column->arrays.empty(); }

std::shared_ptr<const OpenColumns> columns_of(const Context& context, const OpenSource& opened,
                                              const std::optional<Subset>& subset) {
  std::vector<std::shared_ptr<const io::Chunk>> chunks;
  for (const Member& member : opened.members) {
    if (member.column) {
      chunks.insert(chunks.end(), member.column->chunks.begin(), member.column->chunks.end());
    }
  }
  return std::shared_ptr<const OpenColumns>(new OpenColumns{Store(context, chunks), opened.name, subset});
}

}  // namespace

DatasetMembers open_members(const Context& context, std::span<const std::string> sources,
                            const DatasetOptions& options) {
  const auto account = account_for(context, sources, sdk::join(options.members));
  const trace::Work work(*account, trace::Work::Kind::open);
  OpenSource opened = open_sources(context, sources, {{.format = options.format}, options.members}, Use::dataset);
  DatasetMembers all{context, account, opened.name, "", names_of(opened.files)};
  naming(opened.name, [&] {
    all.left_out = leave_out(opened.members, !options.members.empty());
    all.rows = rows_of(opened.members.front());
    if (options.subset) {
      check_subset(*options.subset, std::exchange(all.rows, rows_in(*options.subset)));
    }
    make_columns(opened.members);
  });
  const auto columns = naming(opened.name, [&] { return columns_of(context, opened, options.subset); });
  std::vector<std::string> versions;
  std::ranges::transform(opened.files, std::back_inserter(versions), &storage::Reader::version);
  for (Member& member : opened.members) {
    MemberInfo info = info_of(member);
    if (has_arrays(member)) {
      Column& column = column_of(member);
      all.members.push_back({info, std::move(column.field), DatasetMember::InColumn{columns, std::move(column.arrays)},
                             columns->store.is_local()});
    } else {
      OpenMember table(context, {opened.name, opened.files, {std::move(member)}, {}, opened.formats},
                       {.subset = options.subset}, account);
      versions.push_back(table.version());
      all.members.push_back(info.is_ragged
                                ? member_for(Internals::ragged_table_of(context, std::move(table), options.subset))
                                : member_for(Internals::table_of(context, std::move(table))));
    }
    info.shape.front() = all.rows;
    all.members.back().field.name = info.name;
    all.members.back().info = std::move(info);
  }
  all.file_bytes = bytes_of(opened.files);
  all.versioned_files = opened.may_change_unseen ? std::vector<storage::Reader>() : opened.files;
  std::erase(versions, "");
  all.version = versions.empty() ? "" : sdk::digest(sdk::join(versions));
  return all;
}

DatasetMembers members_of(const Table& table) { return only_member(table); }

DatasetMembers members_of(const RaggedTable& table) { return only_member(table); }

}  // namespace tenon::table
