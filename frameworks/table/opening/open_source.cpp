#include "frameworks/table/opening/open_source.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <tenon/sdk/nesting.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/names.hpp>

#include "frameworks/table/columns/column_member.hpp"
#include "frameworks/table/numbers/scaled_rows.hpp"
#include "frameworks/table/opening/choice.hpp"
#include "frameworks/table/opening/join.hpp"
#include "frameworks/table/opening/known_formats.hpp"
#include "frameworks/table/opening/member_choice.hpp"
#include "frameworks/table/opening/not_data.hpp"

namespace tenon::table {
namespace {

constexpr std::uint64_t head_bytes = 4096;

std::string head_of(const storage::Reader& file) {
  std::string head(std::min(head_bytes, file.size()), '\0');
  file.read(0, std::as_writable_bytes(std::span(head)));
  file.depend_on(0, head);
  return head;
}

storage::Reader open_file(const Context& context, const Location& location) try {
  return {context, location.given};
} catch (const Error& error) {
  naming(location.uri.text, [&] { refuse_directory(location, error); });
  throw;
}

/// Sets the members and the format of `opened`.
void open_members(Component& component, const Location& location, OpenSource& opened) {
  const sdk::Nesting nesting(component.name());
  opened.formats = {component.stack()};
  opened.members = component.open(location);
  for (Member& member : opened.members) {
    member = member.presence == Member::Presence::absent ? absent_member(member.name, member.shape.front())
                                                         : std::move(member);
  }
  if (!opened.is_part) {
    std::erase_if(opened.members, [](const Member& it) { return it.presence == Member::Presence::absent; });
  }
  if (Location all = location; location.use != Use::listing && lacks_named(opened.members, location)) {
    all.member = {};  // The error lists those that the component has left out.
    all.members = {};
    all.use = Use::listing;
    opened.members = component.open(all);
  }
}

void keep_chosen(const Location& location, const Asked& options, OpenSource& opened) {
  for (Member& member : opened.members) {
    if (options.is_for_scales && member.shape.empty()) {
      member.shape = {1};
      if (member.segments.empty() && member.problem.empty()) {
        member.problem = "it has no dimensions; save it as an array of one number";
      }
    }
  }
  if (location.use != Use::listing) {
    opened.members =
        (location.use == Use::dataset ? choose_for_dataset : choose_members)(std::move(opened.members), location);
  }
}

void open_by_content(const Context& context, const Location& location, const Asked& options, OpenSource& opened) try {
  open_with_component(context, location, options.format, [&](Component& it) { open_members(it, location, opened); });
  keep_chosen(location, options, opened);
} catch (const Error& error) {
  const bool is_plain = error.code() == Code::bad_format && location.layout == nullptr;
  if (is_plain) {
    location.require_data();
  }
  throw;
}

/// Adds the other files that its members read.
void add_files(OpenSource& opened) {
  opened.may_change_unseen = opened.files.empty();
  std::set<const void*> known{opened.files.empty() ? nullptr : opened.files.front().key()};
  const auto add = [&](const storage::Reader& file) {
    if (known.insert(file.key()).second) {
      opened.files.push_back(file);
    }
  };
  for (const Member& member : opened.members) {
    std::ranges::for_each(member.segments, add, &Segment::object);
    std::ranges::for_each(member.files, add);
    opened.may_change_unseen |= member.may_change_unseen;
  }
}

/// The members that are asked for, not yet joined.
OpenSource open_chosen(const Context& context, const SourceFile& source, const Asked& options, Use use) {
  Location location{.given = source.name,
                    .uri = storage::Uri::parse(source.name),
                    .layout = options.layout ? &*options.layout : nullptr,
                    .member = options.members.size() == 1 ? options.members.front() : options.member,
                    .use = use,
                    .must_be_whole = source.must_be_whole,
                    .members = options.members,
                    .is_part = source.is_part};
  Component* const for_scheme = component_for_scheme(context, location.uri);
  OpenSource opened{.name = location.uri.text, .files = {}, .members = {}, .is_part = source.is_part};
  if (for_scheme != nullptr) {
    naming(opened.name, [&] {
      require_format(*for_scheme, options.format, "its scheme");
      open_members(*for_scheme, location, opened);
      keep_chosen(location, options, opened);
    });
  } else {
    const storage::Reader file = opened.files.emplace_back(open_file(context, location));
    const std::string head = head_of(file);
    location.file = &file;
    location.head = head;
    naming(opened.name, [&] { open_by_content(context, location, options, opened); });
  }
  add_files(opened);
  return opened;
}

void scale_each(const Context& context, std::vector<Member>& members, std::span<const Member> scales,
                std::span<const std::uint64_t> block) {
  if (scales.size() != members.size()) {
    throw Error(Code::invalid_argument, fmt::format("the member matches {}, but the scales match {}",
                                                    sdk::counted(members.size(), "array"), scales.size()));
  }
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i] = scaled_member(context, members[i], scales[i], block);
  }
}

}  // namespace

std::string Location::directory() const {
  const std::string_view whole = uri.scheme == "file" ? uri.path : given;
  const std::string_view path = uri.scheme.starts_with("http") ? whole.substr(0, whole.find('?')) : whole;
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : std::string(path.substr(0, slash + 1));
}

storage::Reader Location::open_sibling(const Context& context, std::string_view name) const {
  storage::Reader sibling(context, storage::join(directory(), name));
  if (const std::string cause = detail::why_not_data(head_of(sibling)); !cause.empty()) {
    refuse(fmt::format("{}: {}", sdk::printable(sibling.uri()), cause));
  }
  return sibling;
}

std::string Location::file_name() const {
  const std::string path = uri.scheme.starts_with("http") ? uri.path.substr(0, uri.path.find('?')) : uri.path;
  return path.substr(path.rfind('/') + 1);
}

void Location::require_data() const {
  if (const std::string cause = detail::why_not_data(head); !cause.empty()) {
    refuse(cause);
  }
}

OpenSource open_source(const Context& context, const SourceFile& source, const Asked& options, Use use) {
  OpenSource opened = open_chosen(context, source, options, use);
  if (!is_for_table(use)) {
    return opened;
  }
  std::ranges::transform(opened.members, std::back_inserter(opened.chosen), &Member::name);
  const auto join_all = [&] {
    if (opened.members.size() > 1) {
      opened.members = {join(context, std::move(opened.members), options.member, use)};
    }
  };
  if (options.scales.empty()) {
    if (!options.scale_block.empty()) {
      throw Error(Code::invalid_argument, "scale_block goes with scales");
    }
    naming(opened.name, join_all);
    return opened;
  }
  if (opened.members.front().name.empty()) {
    throw Error(
        Code::invalid_argument,
        sdk::printable(opened.name) + " holds one array, but the scales must be another member of the same source");
  }
  const Asked asked{{.member = options.scales, .format = options.format}, {}, true};
  const OpenSource scales = open_chosen(context, source, asked, use);
  for (const storage::Reader& file : scales.files) {
    const auto same = std::ranges::find(opened.files, file.uri(), &storage::Reader::uri);
    if (same == opened.files.end()) {
      opened.files.push_back(file);
    } else if (same->version() != file.version()) {
      throw Error(Code::changed, sdk::printable(file.uri()) + " changed while it was being opened");
    }
  }
  naming(opened.name, [&] {
    if (scales.members.size() == 1) {
      join_all();
    }
    scale_each(context, opened.members, scales.members, options.scale_block);
    join_all();
  });
  return opened;
}

bool may_be_directory(const Context& context, const storage::Uri& uri) {
  const bool has_query = uri.scheme.starts_with("http") && uri.path.find('?') != std::string::npos;
  return !has_query && component_for_scheme(context, uri) == nullptr;
}

bool is_found(const Context& context, const std::string& uri) try {
  (void)storage::stat(context, uri);
  return true;
} catch (const Error& error) {
  return error.code() == Code::interrupted ? throw : false;
}

void rethrow_naming(const std::string& name, const Error& error) {
  if (!error.component().empty() || (error.code() != Code::bad_format && error.code() != Code::invalid_argument &&
                                     error.code() != Code::out_of_range)) {
    throw error;
  }
  const bool is_past_end = error.code() == Code::out_of_range;
  throw Error(
      is_past_end ? Code::bad_format : error.code(),
      fmt::format("{}: {}{}", sdk::printable(name), is_past_end ? "it is truncated or damaged: " : "", error.what()));
}

}  // namespace tenon::table
