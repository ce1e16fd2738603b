#include "utils/tenon/describe.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/text.hpp>
#include <tenon/table/ragged_table.hpp>
#include <tenon/table/table.hpp>

#include "utils/tenon/destination.hpp"

namespace tenon::cli {
namespace {

/// Empty unless it is asked for, and the member has rows that can be read.
using Explain = std::function<std::string(const MemberInfo&)>;

void print_json(const std::vector<MemberInfo>& all, const Explain& explain) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const MemberInfo& it : all) {
    Json shape = it.shape;
    if (it.is_ragged) {
      shape[1] = nullptr;
    }
    list.push_back({{"name", it.name}, {"type", it.dtype.name()}, {"shape", shape}, {"problem", it.problem}});
    if (it.type != it.dtype.name()) {
      list.back()["holds"] = it.type;
    }
    if (it.has_nulls) {
      list.back()["has_nulls"] = true;
    }
    if (const std::string text = explain(it); !text.empty()) {
      list.back()["explanation"] = text;
    }
  }
  print(Json{{"members", list}}.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

/// The length of a text is no dimension.
std::string shape_of(const MemberInfo& member) {
  std::vector<std::string> extents;
  for (const std::uint64_t extent : member.shape) {
    extents.push_back(member.is_ragged && extents.size() == 1 ? "ragged" : std::to_string(extent));
  }
  return member.type == member.dtype.name() ? sdk::join(extents) : extents.front();
}

void print_text(const std::vector<MemberInfo>& all, const Explain& explain) {
  constexpr std::size_t widest_type = 24;
  const auto name_of = [](const MemberInfo& it) { return it.name.empty() ? "-" : sdk::printable(it.name); };
  std::size_t name_width = 0;
  std::size_t type_width = 0;
  for (const MemberInfo& it : all) {
    name_width = std::max(name_width, name_of(it).size());
    type_width = std::max(type_width, it.type.size() > widest_type ? 0 : it.type.size());
  }
  for (std::string record; const MemberInfo& it : all) {
    if (std::exchange(record, it.record) != it.record && !record.empty()) {
      print(fmt::format("{:{}}  {}\n", sdk::printable(record), name_width, sdk::printable(it.record_type)));
    }
    print(fmt::format("{:{}}  {:{}}  ({}){}{}\n", name_of(it), name_width,
                      it.problem.empty() ? sdk::printable(it.type) : "-", type_width, shape_of(it),
                      it.has_nulls ? "  with nulls" : "", it.problem.empty() ? "" : "  cannot be read: " + it.problem));
    if (const std::string text = explain(it); !text.empty()) {
      print(text.substr(text.find('\n') + 1) + '\n');
    }
  }
}

}  // namespace

void describe_source(const Context& context, const DescribeOptions& options) {
  std::vector<MemberInfo> all = members(context, options.sources, options.format);
  if (!options.member.empty()) {
    std::vector<std::string> names;
    std::ranges::transform(all, std::back_inserter(names), &MemberInfo::name);
    if (std::erase_if(all, [&](const MemberInfo& it) {
          return it.name != options.member && it.record != options.member;
        }) == names.size()) {
      throw Error(Code::not_found, fmt::format("there is no member {}{}", sdk::quote(options.member),
                                               sdk::did_you_mean(options.member, names)));
    }
  }
  const Explain explain = [&](const MemberInfo& it) -> std::string {
    if (!options.explains || !it.problem.empty() || it.shape.empty() || it.needs_dataset) {
      return "";
    }
    if (it.is_ragged) {
      return RaggedTable::join(context, options.sources, {.member = it.name, .format = options.format}).explain();
    }
    return Table::join(context, options.sources, {.member = it.name, .format = options.format}).explain();
  };
  (options.as_json ? print_json : print_text)(all, explain);
}

}  // namespace tenon::cli
