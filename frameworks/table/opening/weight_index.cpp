#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/header_reader.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/sdk/weight_index.hpp>

namespace tenon::table {

// A binary header has zero bytes, and JSON has none.
bool is_weight_index(const Location& location) {
  return location.head.find('\0') == std::string_view::npos &&
         sdk::trim(sdk::without_bom(location.head)).starts_with('{');
}

std::map<std::string, std::string> parse_weight_index(std::string_view json) try {
  return nlohmann::json::parse(json).at("weight_map").get<std::map<std::string, std::string>>();
} catch (const nlohmann::json::exception& error) {
  refuse("it is not the index of a model's files: " + sdk::quote(error.what()));
}

std::vector<Member> tensors_of_index(const Context& context, const Location& index,
                                     const std::function<std::vector<Member>(const Location& part)>& open) {
  constexpr std::uint64_t max_bytes = 100'000'000;
  constexpr std::size_t files_at_once = 16;
  if (index.file->size() > max_bytes) {
    refuse(fmt::format("it is an index of {} bytes, and the limit is {}", index.file->size(), max_bytes));
  }
  std::map<std::string, std::set<std::string>> wanted;
  for (const auto& [tensor, file] :
       parse_weight_index(HeaderReader(*index.file, index.head).read(0, index.file->size()))) {
    if (index.wants(tensor)) {
      wanted[file].insert(tensor);
    }
  }
  std::vector<std::vector<Member>> by_file(wanted.size());
  sdk::Threads(context).for_each(wanted.size(), files_at_once, [&](std::size_t i) {
    auto& [name, tensors] = *std::next(wanted.begin(), static_cast<std::ptrdiff_t>(i));
    try {
      const storage::Reader file = index.open_sibling(context, name);
      Location part = index;
      part.file = &file;
      part.head = {};
      by_file[i] = open(part);
      std::erase_if(by_file[i], [&missing = tensors](const Member& it) { return missing.erase(it.name) == 0; });
      if (!tensors.empty()) {
        refuse("it does not hold " + sdk::quote(*tensors.begin()));
      }
    } catch (const Error& error) {
      throw error.code() == Code::bad_format ? Error(Code::bad_format, sdk::printable(name) + ": " + error.what())
                                             : error;
    }
  });
  std::vector<Member> members;
  for (std::vector<Member>& some : by_file) {
    std::ranges::move(some, std::back_inserter(members));
  }
  return members;
}

}  // namespace tenon::table
