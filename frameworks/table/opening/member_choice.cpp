#include "frameworks/table/opening/member_choice.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "frameworks/table/columns/column_member.hpp"
#include "frameworks/table/opening/pattern.hpp"
#include "frameworks/table/rows/stored_rows.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t max_listed = 20;

[[noreturn]] void refuse_choice(const std::vector<Member>& members, std::string_view asked, bool as_table) {
  std::vector<std::string> names;
  std::vector<std::string> lines;
  for (const Member& member : members) {
    names.push_back(sdk::printable(member.name));
    lines.push_back(sdk::quote(member.name));
  }
  const std::string listing =
      sdk::indented_lines(lines, max_listed) + (lines.size() > max_listed ? ", which 'tenon describe' lists" : "");
  const auto is_in_record = [&](const Member& it) {
    return it.column && it.column->within && it.column->within->name == asked;
  };
  if (as_table && std::ranges::any_of(members, is_in_record)) {
    refuse(fmt::format("{} holds records; open it as a member of a Dataset, or name one of its fields{}",
                       sdk::quote(asked), listing));
  }
  if (asked.empty()) {
    refuse(
        fmt::format("it holds {} arrays{}{}", names.size(), names.empty() ? "" : "; name one as the member", listing));
  }
  const bool has_no_names = members.size() == 1 && members.front().name.empty();
  throw Error(Code::invalid_argument, has_no_names ? "it holds one array, which has no name, so leave the member out"
                                                   : fmt::format("it has no member {}{}{}", sdk::quote(asked),
                                                                 sdk::did_you_mean(asked, names), listing));
}

void require_rows(const Member& member) {
  const std::string subject = member.name.empty() ? "it" : sdk::quote(member.name);
  if (!member.problem.empty()) {
    refuse(fmt::format("{} cannot be read in place: {}", subject, member.problem));
  }
  if (needs_dataset(member)) {
    refuse(fmt::format("{} has rows of {}, which are no arrays of numbers; open it as a member of a Dataset", subject,
                       sdk::printable(column_of(member).field.type())));
  }
  if (member.shape.empty()) {
    refuse(subject + " holds one 0-dimensional value, so it has no rows to gather");
  }
}

// HDF5's users write a slash first.
bool is_match(std::string_view asked, std::string_view name) {
  return matches(asked, name) || (asked.starts_with('/') && matches(asked.substr(1), name));
}

void check_for_dataset(Member& member, const Location& location) try {
  if (member.problem.empty()) {
    if (member.shape.empty()) {
      refuse("it holds one 0-dimensional value, so it has no rows to gather");
    }
    check_segments(member, location.file);
  }
} catch (const Error& error) {
  member.problem = error.what();
}

}  // namespace

bool Location::wants(std::string_view name) const {
  return members.empty() ? member.empty() || is_match(member, name)
                         : std::ranges::any_of(members, [&](const std::string& it) { return is_match(it, name); });
}

std::vector<std::string> Location::names() const {
  std::vector<std::string> all = members.empty() && !member.empty() ? std::vector{std::string(member)}
                                                                    : std::vector(members.begin(), members.end());
  const bool has_pattern =
      std::ranges::any_of(all, [](const std::string& it) { return it.find('*') != std::string::npos; });
  all.resize(has_pattern ? 0 : all.size());
  return all;
}

bool lacks_named(std::span<const Member> members, const Location& location) {
  const auto lacks = [&](std::string_view asked) {
    return std::ranges::none_of(members, [&](const Member& it) { return is_match(asked, it.name); });
  };
  return (!location.member.empty() && lacks(location.member)) || std::ranges::any_of(location.members, lacks);
}

std::vector<Member> choose_for_dataset(std::vector<Member> members, const Location& location) {
  std::vector<Member> chosen = location.members.empty() ? std::exchange(members, {}) : std::vector<Member>();
  for (const std::string& asked : location.members) {
    const auto is_asked = [&](const Member& it) {
      return is_match(asked, it.name) || (it.column && it.column->within && is_match(asked, it.column->within->name));
    };
    if (std::ranges::none_of(members, is_asked)) {
      refuse_choice(members, asked, false);
    }
    const bool is_named = std::ranges::count(members, asked, &Member::name) != 0;
    std::ranges::copy_if(members, std::back_inserter(chosen),
                         [&](const Member& it) { return is_named ? it.name == asked : is_match(asked, it.name); });
  }
  std::set<std::string> names;
  for (Member& member : chosen) {
    member.problem = names.insert(member.name).second ? member.problem : "an earlier member has the same name";
    check_for_dataset(member, location);
  }
  return chosen;
}

void sort_naturally(std::vector<Member>& members) {
  std::ranges::stable_sort(members, is_naturally_before, &Member::name);
}

std::vector<Member> choose_members(std::vector<Member> members, const Location& location) {
  sort_naturally(members);
  const bool is_named = !location.member.empty() && std::ranges::count(members, location.member, &Member::name) != 0;
  const auto is_chosen = [&](const Member& it) {
    return is_named ? it.name == location.member : location.wants(it.name);
  };
  const auto count = std::ranges::count_if(members, is_chosen);
  if (count == 0 || (count > 1 && (is_named || location.member.empty()))) {
    refuse_choice(members, is_named ? "" : location.member, true);
  }
  std::erase_if(members, std::not_fn(is_chosen));
  for (Member& member : members) {
    require_rows(member);
    check_segments(member, location.file);
  }
  return members;
}

}  // namespace tenon::table
