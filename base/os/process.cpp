#include "base/os/process.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>

#include <fmt/core.h>

#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::detail {
namespace {

std::vector<std::string> texts_in(pid_t id, std::string_view file) {
  std::ifstream stream(fmt::format("/proc/{}/{}", id, file));
  std::vector<std::string> texts;
  for (std::string text; std::getline(stream, text, '\0');) {
    texts.push_back(text);
  }
  return texts;
}

std::map<pid_t, std::vector<pid_t>> children_by_parent() {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const std::string& name : list_directory("/proc").names) {
    if (const auto id = to_number<pid_t>(name)) {
      children[Process::with_id(*id).parent].push_back(*id);
    }
  }
  return children;
}

}  // namespace

// The line is "ID (NAME) STATE PARENT ...", and a name may hold spaces and brackets.
Process Process::with_id(pid_t id) {
  constexpr std::size_t start_time_field = 19;
  const std::string line = join(texts_in(id, "stat"));
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  const auto fields = split(std::string_view(line).substr(close + 1), " ");
  if (close == std::string::npos || fields.size() <= start_time_field) {
    return {.id = id};
  }
  return {.id = id,
          .parent = to_number<pid_t>(fields[1]).value_or(0),
          .name = line.substr(open + 1, close - open - 1),
          .start_time = std::string(fields[start_time_field])};
}

std::vector<Process> Process::lineage() {
  constexpr std::size_t longest = 256;  // Ids that are reused during the walk could make it a circle.
  std::vector<Process> found{with_id(getpid())};
  while (found.back().parent != 0 && found.size() < longest) {
    found.push_back(with_id(found.back().parent));
  }
  return found;
}

std::vector<pid_t> Process::children() { return children_by_parent()[getpid()]; }

std::vector<pid_t> Process::family(pid_t root) {
  auto children = children_by_parent();
  std::vector<pid_t> found{root};
  for (std::size_t i = 0; i < found.size(); ++i) {
    std::ranges::copy(std::exchange(children[found[i]], {}), std::back_inserter(found));
  }
  return found;
}

std::string Process::program() const {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", id), ignored).filename();
}

std::vector<std::string> Process::arguments() const { return texts_in(id, "cmdline"); }

std::vector<std::string> Process::environment() const { return texts_in(id, "environ"); }

}  // namespace tenon::detail
