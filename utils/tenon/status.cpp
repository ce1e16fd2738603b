#include "utils/tenon/status.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/storage/uri.hpp>
#include <tenon/transport/discovery.hpp>

#include "base/os/process.hpp"
#include "utils/tenon/destination.hpp"
#include "utils/tenon/job_report.hpp"
#include "utils/tenon/server_views.hpp"

namespace tenon::cli {
namespace {

using detail::RegionStatus;
using detail::ServerStatus;
using Json = nlohmann::ordered_json;

void print_json(const Json& json) { print(json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'); }

bool is_healthy(const ServerStatus& status) {
  return std::ranges::all_of(status.regions, [](const RegionStatus& it) { return it.failure.empty(); });
}

bool show_server(const Context& context, const std::string& address, StatusFormat format) {
  const ServerStatus status = detail::ask_for_status(context, address);
  if (format == StatusFormat::json) {
    print_json(server_as_json(address, status));
  } else if (Metrics metrics; format == StatusFormat::prometheus) {
    add_server(metrics, address, status);
    print(metrics.text());
  } else {
    print(server_as_text(address, status));
  }
  return is_healthy(status);
}

struct Answer {
  std::string address;
  std::optional<ServerStatus> status{};  ///< With only the table that was asked about.
  std::string error{};
};

std::vector<Answer> ask_owners(const Context& context, const storage::Uri& uri) {
  constexpr std::size_t servers_at_once = 256;
  const std::string name = uri.path.substr(std::min<std::size_t>(uri.path.size(), 1));
  if (uri.scheme != table::served_scheme || name.empty()) {
    throw Error(Code::invalid_argument,
                "give a process id, HOST:PORT, or a served table as tenon://HOST:PORT/NAME; 'tenon describe -v' "
                "explains other sources");
  }
  const auto listed = sdk::split(uri.authority);
  std::vector<Answer> answers;
  for (const std::string& address : listed.empty() ? transport::announced_servers(context, name)
                                                   : std::vector<std::string>(listed.begin(), listed.end())) {
    answers.push_back({address});
  }
  sdk::Threads(context).for_each(answers.size(), servers_at_once, [&](std::size_t i) {
    Answer& it = answers[i];
    try {
      ServerStatus status = detail::ask_for_status(context, it.address);
      std::erase_if(status.regions, [&](const RegionStatus& region) { return region.info.name != name; });
      if (status.regions.empty()) {
        it.error = fmt::format("{} has no table {}", sdk::printable(it.address), sdk::quote(name));
      } else {
        it.status = std::move(status);
      }
    } catch (const Error& error) {
      it.error = error.what();
    }
  });
  return answers;
}

/// Empty if each part has a server that has answered.
std::string missing_parts(std::span<const Answer> answers) {
  std::set<std::uint64_t> found;
  std::uint64_t count = 0;
  for (const Answer& it : answers) {
    if (const auto shard = it.status ? shard_of(it.status->regions.front()) : std::nullopt) {
      found.insert(shard->part.index);
      count = std::max(count, shard->part.count);
    }
  }
  return count == 0 ? "no server of that table has answered"
         : found.size() < count
             ? fmt::format("only {} of its {} parts have a server that has answered", found.size(), count)
             : "";
}

bool show_table(const Context& context, const storage::Uri& uri, StatusFormat format) {
  const std::vector<Answer> answers = ask_owners(context, uri);
  std::vector<std::string> problems;
  std::vector<std::string> texts;
  Json servers = Json::array();
  Metrics metrics;
  bool is_sound = true;
  for (const auto& [address, status, error] : answers) {
    if (status) {
      texts.push_back(server_as_text(address, *status));
      servers.push_back(server_as_json(address, *status));
      add_server(metrics, address, *status);
      is_sound &= is_healthy(*status);
    } else {
      problems.push_back(error);
    }
  }
  const std::string missing = missing_parts(answers);
  problems.insert(problems.end(), missing.empty() ? 0 : 1, missing);
  if (format == StatusFormat::json) {
    print_json({{"source", uri.text}, {"servers", servers}, {"problems", problems}});
  } else {
    print(format == StatusFormat::text ? sdk::join(texts, "\n") : metrics.text());
  }
  for (const std::string& problem : problems) {
    fmt::print(stderr, "tenon: {}\n", problem);
  }
  // An announcement may outlive its server, which matters only if no other has taken that part.
  return is_sound && (uri.authority.empty() ? missing.empty() : problems.empty());
}

void show_job(pid_t process, StatusFormat format) {
  const JobReport report = read_job(detail::Process::family(process));
  print(format == StatusFormat::json         ? job_as_json(report)
        : format == StatusFormat::prometheus ? job_as_metrics(report, process)
                                             : job_as_text(report));
}

}  // namespace

bool show_status(const Context& context, const std::string& subject, StatusFormat format) {
  if (const auto process = sdk::to_number<pid_t>(sdk::trim(subject))) {
    if (*process <= 0) {
      throw Error(Code::invalid_argument, fmt::format("{} is no process id", *process));
    }
    show_job(*process, format);
    return true;
  }
  return subject.find('/') == std::string::npos ? show_server(context, subject, format)
                                                : show_table(context, storage::Uri::parse(subject), format);
}

}  // namespace tenon::cli
