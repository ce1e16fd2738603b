// Several sources as one.
#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/storage/names.hpp>

#include "frameworks/table/columns/column_member.hpp"
#include "frameworks/table/opening/join.hpp"
#include "frameworks/table/opening/open_source.hpp"
#include "frameworks/table/opening/parquet_directory.hpp"
#include "frameworks/table/opening/pattern.hpp"
#include "frameworks/table/opening/saved_dataset.hpp"
#include "frameworks/table/opening/sequence.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t parts_at_once = 32;

void require_some(std::span<const std::string> sources) {
  if (sources.empty()) {
    throw Error(Code::invalid_argument, "the list of sources is empty");
  }
}

bool is_ragged(const Member& member) { return member.ragged.has_value(); }

/// What opening a member of `parts` would give. `found` has it for each part that holds it, under that part's name.
Member list_joined(const Context& context, const std::string& name, std::vector<Member> found,
                   const std::vector<OpenSource>& parts, Use use) {
  Member first = found.front();
  const bool has_ragged = std::ranges::any_of(found, is_ragged);
  try {
    for (std::size_t i = 0; i < std::max(parts.size(), found.size()); ++i) {
      if (i >= std::min(parts.size(), found.size()) || found[i].name != parts[i].name) {
        refuse(fmt::format("not every part holds it exactly once: see {}. Of a model in several files, open the index",
                           sdk::printable(parts[std::min(i, parts.size() - 1)].name)));
      }
      Member& it = found[i];
      if (!it.problem.empty() || it.shape.empty()) {
        refuse(it.problem.empty() ? "it has no rows to join" : it.problem);
      }
      if (use == Use::listing && has_ragged && !it.ragged && it.shape.size() > 1) {
        it.ragged = {it.shape.front()};
        it.shape.erase(it.shape.begin());
      }
    }
    return join(context, std::move(found), name, use);
  } catch (const Error& error) {
    first.name = name;
    first.problem = error.what();
    return first;
  }
}

/// Members that are numbered through all the files, as a model's are, must follow each other across them too. A list of
/// files may leave the first and the last out.
void require_members_in_sequence(std::span<const OpenSource> parts, std::string_view pattern, bool is_list) {
  std::vector<std::string> names;
  for (const OpenSource& part : parts) {
    std::ranges::copy(part.chosen, std::back_inserter(names));
  }
  if (pattern.find('*') == std::string_view::npos || std::ranges::count(names, pattern) != 0) {
    return;
  }
  pattern.remove_prefix(pattern.starts_with('/') && !names.front().starts_with('/') ? 1 : 0);
  const Extent extent = is_list ? Extent::stretch : Extent::whole;
  if (std::set(names.begin(), names.end()).size() == names.size()) {
    require_sequence(names, pattern, extent);
    return;
  }
  for (const OpenSource& part : parts) {
    require_sequence(part.chosen, pattern, extent);
  }
}

/// The file that describes a Zarr store, or nothing.
std::vector<std::string> zarr_metadata(const Context& context, const std::string& source) {
  const bool may_be_store = may_be_directory(context, storage::Uri::parse(source));
  for (const char* const name : {"zarr.json", ".zarray", ".zgroup"}) {
    if (may_be_store && is_found(context, storage::join(source, name))) {
      return {storage::join(source, name)};
    }
  }
  return {};
}

/// Gives each part that has optional members those that only others have.
void add_absent(std::vector<OpenSource>& parts) {
  const auto is_optional = [](const Member& it) { return it.presence != Member::Presence::required; };
  std::set<std::string> names;
  for (const OpenSource& part : parts) {
    for (const Member& member : part.members | std::views::filter(is_optional)) {
      names.insert(member.name);
    }
  }
  for (OpenSource& part : parts) {
    for (const std::string& name : names) {
      const auto other = std::ranges::find_if(part.members, is_optional);
      if (other != part.members.end() && std::ranges::count(part.members, name, &Member::name) == 0) {
        part.members.push_back(absent_member(name, column_of(*other).rows));
      }
    }
  }
}

/// With the files of each saved dataset, Zarr store or Parquet directory in its place, or nothing if there is none.
std::optional<std::vector<SourceFile>> with_directories(const Context& context, std::span<const SourceFile> sources) {
  std::vector<std::vector<std::string>> saved(sources.size());
  sdk::Threads(context).for_each(sources.size(), parts_at_once, [&](std::size_t i) {
    const bool is_match = sources[i].must_be_whole && !sources[i].name.ends_with("state.json");
    saved[i] = is_match ? std::vector<std::string>() : saved_files(context, sources[i].name);
    for (const auto files_of : {zarr_metadata, parquet_files}) {  // A Zarr store may be too large to list.
      saved[i] = is_match || !saved[i].empty() ? saved[i] : files_of(context, sources[i].name);
    }
  });
  if (std::ranges::all_of(saved, std::ranges::empty)) {
    return std::nullopt;
  }
  std::vector<SourceFile> files;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (saved[i].empty()) {
      files.push_back(sources[i]);
    }
    std::ranges::transform(saved[i], std::back_inserter(files), [](auto& name) { return SourceFile{name, true}; });
  }
  return files;
}

/// `files` are those of `sources`.
OpenSource open_files(const Context& context, std::span<const std::string> sources, std::span<const SourceFile> files,
                      const Asked& options, Use use) {
  if (files.size() == 1) {
    OpenSource only = open_source(context, files.front(), options, use);
    if (is_for_table(use)) {
      naming(only.name, [&] { require_members_in_sequence({&only, 1}, options.member, false); });
    }
    return only;
  }
  std::vector<OpenSource> parts(files.size());
  sdk::Threads(context).for_each(parts.size(), parts_at_once, [&](std::size_t i) {
    sdk::interruption_point();
    parts[i] = open_source(context, {files[i].name, files[i].must_be_whole, true}, options, use);
  });
  OpenSource whole{.name = name_of(sources), .files = {}, .members = {}};
  // The lists of one part may happen to be equally long.
  if (use == Use::table && std::ranges::any_of(parts, [](const auto& it) { return is_ragged(it.members.front()); })) {
    parts.clear();
    return open_files(context, sources, files, options, Use::ragged);
  }
  if (is_for_table(use)) {
    naming(whole.name, [&] { require_members_in_sequence(parts, options.member, sources.size() > 1); });
  } else {
    add_absent(parts);
  }
  std::map<std::string, std::vector<Member>> by_name;
  std::vector<std::string> names;  // As the first part has them.
  for (OpenSource& part : parts) {
    std::ranges::move(part.files, std::back_inserter(whole.files));
    whole.formats.merge(part.formats);
    whole.may_change_unseen |= part.may_change_unseen;
    for (Member& member : part.members) {
      const std::string name = std::exchange(member.name, part.name);
      const auto [entry, is_new] = by_name.try_emplace(is_for_table(use) ? options.member : name);
      entry->second.push_back(std::move(member));
      names.insert(names.end(), is_new ? 1 : 0, entry->first);
    }
  }
  for (const std::string& name : names) {
    if (std::ranges::all_of(by_name[name], [](const Member& it) { return it.presence == Member::Presence::absent; })) {
      open_source(context, files.front(), {{.member = name, .format = options.format}},
                  Use::ragged);  // It says what there is.
    }
    whole.members.push_back(naming(whole.name, [&] {
      return is_for_table(use) ? join(context, std::move(by_name[name]), name, use)
                               : list_joined(context, name, std::move(by_name[name]), parts, use);
    }));
  }
  return whole;
}

}  // namespace

std::string name_of(std::span<const std::string> sources) {
  require_some(sources);
  const std::string first = storage::Uri::parse(sources.front()).text;
  return sources.size() == 1 ? first : fmt::format("{} and {} more", first, sources.size() - 1);
}

OpenSource open_sources(const Context& context, std::span<const std::string> sources, const Asked& options, Use use) {
  require_some(sources);
  std::vector<SourceFile> files;
  for (const std::string& source : storage::snapshot(context, {sources.begin(), sources.end()})) {
    for (const std::string& name : expand(context, source)) {
      files.push_back({name, name != source});
    }
  }
  try {
    return open_files(context, sources, files, options, use);
  } catch (const Error& error) {
    // A service cannot say what is a directory, so a saved dataset is looked for only once a source has failed to open.
    constexpr std::array as_directory{Code::invalid_argument, Code::not_found, Code::permission_denied,
                                      Code::bad_format, Code::unsupported};
    if (std::ranges::count(as_directory, error.code()) != 0) {
      if (const auto saved = with_directories(context, files)) {
        return open_files(context, sources, *saved, options, use);
      }
    }
    throw;
  }
}

}  // namespace tenon::table
