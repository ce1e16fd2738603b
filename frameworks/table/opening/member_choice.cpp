#include "frameworks/table/opening/member_choice.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "frameworks/table/opening/pattern.hpp"
#include "frameworks/table/rows/stored_rows.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t max_listed = 20;

[[noreturn]] void refuse_choice(const std::vector<Member>& members, std::string_view asked) {
  std::vector<std::string> names;
  std::vector<std::string> lines;
  for (const Member& member : members) {
    names.push_back(sdk::printable(member.name));
    lines.push_back(sdk::quote(member.name));
  }
  const std::string listing =
      sdk::indented_lines(lines, max_listed) + (lines.size() > max_listed ? ", which 'tenon describe' lists" : "");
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
  if (member.shape.empty()) {
    refuse(subject + " holds one 0-dimensional value, so it has no rows to gather");
  }
}

}  // namespace

// HDF5's users write a slash first.
bool Location::wants(std::string_view name) const {
  return member.empty() || matches(member, name) || (member.starts_with('/') && matches(member.substr(1), name));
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
    refuse_choice(members, is_named ? "" : location.member);
  }
  std::erase_if(members, std::not_fn(is_chosen));
  for (Member& member : members) {
    require_rows(member);
    check_segments(member, location.file);
  }
  return members;
}

}  // namespace tenon::table
