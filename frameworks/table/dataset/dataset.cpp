#include <algorithm>
#include <deque>

#include <fmt/core.h>

#include <tenon/sdk/request_queue.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/table/columns/column_gather.hpp"
#include "frameworks/table/dataset/members.hpp"
#include "frameworks/table/internals.hpp"
#include "frameworks/table/rows/subset_rows.hpp"

namespace tenon {
namespace {

using table::Array;
using table::DatasetMember;
using table::DatasetMembers;
using table::Memory;
using Ids = std::span<const std::int64_t>;

/// Makes `array` the `count` items of a table, whose type is fixed lists of values. Returns the room for those.
std::span<std::byte> lay_out(const Field& field, std::uint64_t count, Array& array) {
  array.length = count;
  if (field.children.empty()) {
    array.values = Memory(count, field.dtype.size());
    return array.values.bytes();
  }
  return lay_out(field.children.front(), table::bytes_in(field.shape, count), array.children.emplace_back());
}

void gather_table(const DatasetMember& member, Ids ids, Array& out) {
  if (const auto* const table = std::get_if<Table>(&member.rows)) {
    table->gather(ids, lay_out(member.field, ids.size(), out));
    return;
  }
  const auto& table = std::get<RaggedTable>(member.rows);
  std::vector<std::int64_t> starts(ids.size());
  out.length = ids.size();
  out.offsets = Memory(ids.size() + 1, sizeof(std::int64_t));
  const auto offsets = out.offsets.as<std::int64_t>();
  table.find(ids, starts, offsets);
  table.read(
      starts, offsets,
      lay_out(table::item_of(member.field), static_cast<std::uint64_t>(offsets.back()), out.children.emplace_back()));
}

/// The positions of the members that one plan reads, or of one that is a table.
struct Group {
  const table::OpenColumns* columns;
  std::vector<std::size_t> members;
};

std::vector<Group> groups_of(std::span<const DatasetMember> members) {
  std::vector<Group> groups;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto* const column = std::get_if<DatasetMember::InColumn>(&members[i].rows);
    const table::OpenColumns* const columns = column == nullptr ? nullptr : column->columns.get();
    const auto same = columns == nullptr ? groups.end() : std::ranges::find(groups, columns, &Group::columns);
    (same == groups.end() ? groups.emplace_back(Group{columns, {}}) : *same).members.push_back(i);
  }
  return groups;
}

std::shared_ptr<const Field> record_of(std::span<const DatasetMember> members) {
  std::vector<Field> fields;
  std::set<std::string_view> names;
  for (const DatasetMember& member : members) {
    if (!names.insert(member.field.name).second) {
      throw Error(Code::invalid_argument, fmt::format("the member {} is named twice", sdk::quote(member.field.name)));
    }
    fields.push_back(member.field);
  }
  if (fields.empty()) {
    throw Error(Code::invalid_argument, "a dataset needs at least one member");
  }
  return std::make_shared<const Field>(Field::record(std::move(fields)));
}

}  // namespace

struct Dataset::Shared : DatasetMembers {
  explicit Shared(DatasetMembers opened) : DatasetMembers(std::move(opened)) {}

  void gather(const Group& group, Ids ids, Array& out) const {
    if (group.columns == nullptr) {
      gather_table(members[group.members.front()], ids, out.children[group.members.front()]);
      return;
    }
    const auto& subset = group.columns->subset;
    const std::vector<std::int64_t> stored_ids =
        subset ? table::ids_in_whole(*subset, ids) : std::vector<std::int64_t>();
    table::naming(group.columns->name, [&] {
      table::Plan plan(group.columns->store);
      std::deque<table::ColumnGather> gathers;
      for (const std::size_t i : group.members) {
        gathers.emplace_back(plan, members[i].field, std::get<DatasetMember::InColumn>(members[i].rows).arrays,
                             subset ? stored_ids : ids);
      }
      plan.run();
      for (std::size_t i = 0; i < gathers.size(); ++i) {
        out.children[group.members[i]] = gathers[i].finish();
      }
    });
  }

  [[nodiscard]] Batch gather(Ids ids) const {
    constexpr std::size_t remote_groups = 16;
    trace::Work work(*account);
    const RowBatch checked(name, rows, 0, ids);
    Array out;
    out.length = ids.size();
    out.children.resize(members.size());
    io::with_one_check(context, [&] {
      threads.for_each(groups.size(), is_local ? 1 : remote_groups,
                       [&](std::size_t i) { gather(groups[i], checked.ids(), out); });
    });
    work.deliver(ids.size(), out.bytes());
    return table::Internals::batch_of(type, std::move(out));
  }

  std::shared_ptr<const Field> type = record_of(members);
  std::vector<Group> groups = groups_of(members);
  bool is_local = std::ranges::all_of(members, &DatasetMember::is_local);
  sdk::Threads threads{context};
  mutable sdk::RequestQueue requests{context};
};

Dataset::Dataset(const Context& context, std::string_view source, const DatasetOptions& options)
    : Dataset(join(context, std::vector{std::string(source)}, options)) {}

Dataset Dataset::join(const Context& context, const std::vector<std::string>& sources, const DatasetOptions& options) {
  return Dataset(std::make_shared<const Shared>(table::open_members(context, sources, options)));
}

Dataset::Dataset(const Table& table) : shared_(std::make_shared<const Shared>(table::members_of(table))) {}

Dataset::Dataset(const RaggedTable& table) : shared_(std::make_shared<const Shared>(table::members_of(table))) {}

Dataset Dataset::zip(const std::vector<std::pair<std::string, Dataset>>& members) {
  if (members.empty()) {
    throw Error(Code::invalid_argument, "a dataset needs at least one member");
  }
  const Shared& first = *members.front().second.shared_;
  DatasetMembers all{first.context, first.account, first.name, "", {}, first.rows};
  std::set<std::string> sources;
  for (const auto& [name, dataset] : members) {
    const Shared& part = *dataset.shared_;
    if (part.members.size() != 1) {
      throw Error(Code::invalid_argument,
                  fmt::format("{} stands for {} members; select one", sdk::quote(name), part.members.size()));
    }
    if (part.rows != all.rows) {
      throw Error(Code::invalid_argument, fmt::format("{} has {}, but {} has {}", sdk::quote(members.front().first),
                                                      sdk::counted(all.rows, "row"), sdk::quote(name), part.rows));
    }
    DatasetMember& member = all.members.emplace_back(part.members.front());
    member.field.name = member.info.name = name;
    all.version = part.version.empty() ? all.version : sdk::digest(all.version + part.version);
    all.files.insert(all.files.end(), part.files.begin(), part.files.end());
    sources.insert(part.name);
  }
  if (sources.size() > 1) {
    all.name = fmt::format("{} and {} more", first.name, sources.size() - 1);
    all.account = table::account_for(all.context, std::vector(sources.begin(), sources.end()), "");
  }
  return Dataset(std::make_shared<const Shared>(std::move(all)));
}

Dataset Dataset::select(const std::vector<std::string>& members) const {
  const Shared& all = *shared_;
  DatasetMembers some{all.context, all.account, all.name, all.version, all.files, all.rows};
  for (const std::string& name : members) {
    const auto member = std::ranges::find(all.members, name, [](const auto& it) { return it.info.name; });
    if (member == all.members.end()) {
      std::vector<std::string> names;
      std::ranges::transform(all.type->children, std::back_inserter(names), &Field::name);
      throw Error(Code::invalid_argument, fmt::format("{}: it has no member {}{}", sdk::printable(all.name),
                                                      sdk::quote(name), sdk::suggest_or_list(name, names)));
    }
    some.members.push_back(*member);
  }
  return Dataset(std::make_shared<const Shared>(std::move(some)));
}

const std::string& Dataset::source() const noexcept { return shared_->name; }

const std::string& Dataset::version() const noexcept { return shared_->version; }

std::vector<std::string> Dataset::files() const { return shared_->files; }

std::uint64_t Dataset::rows() const noexcept { return shared_->rows; }

const Field& Dataset::type() const noexcept { return *shared_->type; }

std::vector<MemberInfo> Dataset::members() const {
  std::vector<MemberInfo> all;
  std::ranges::transform(shared_->members, std::back_inserter(all), &DatasetMember::info);
  all.insert(all.end(), shared_->left_out.begin(), shared_->left_out.end());
  return all;
}

Batch Dataset::gather(Ids ids) const { return shared_->gather(ids); }

Request Dataset::gather_async(Ids ids, Batch& out) const {
  return shared_->requests.start(shared_->context, [dataset = *this, ids = std::vector(ids.begin(), ids.end()), &out] {
    out = dataset.gather(ids);
  });
}

std::uint64_t table::Internals::file_bytes_of(const Dataset& dataset) { return dataset.shared_->file_bytes; }

std::span<const storage::Reader> table::Internals::versioned_files_of(const Dataset& dataset) {
  return dataset.shared_->versioned_files;
}

const Context& table::Internals::context_of(const Dataset& dataset) { return dataset.shared_->context; }

}  // namespace tenon
