#include "utils/tenon/status.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/shard_info.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/storage/uri.hpp>
#include <tenon/transport/discovery.hpp>

#include "base/os/process.hpp"
#include "frameworks/transport/status.hpp"
#include "utils/tenon/destination.hpp"
#include "utils/tenon/job_report.hpp"
#include "utils/tenon/metrics.hpp"

namespace tenon::cli {
namespace {

using detail::RegionStatus;
using detail::ServerStatus;
using detail::Traffic;
using Json = nlohmann::ordered_json;

double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

std::optional<table::ShardInfo> shard_of(const RegionStatus& region) try {
  return table::ShardInfo::decode(region.info.metadata, region.info.size);
} catch (const Error&) {
  return std::nullopt;  // It is plain memory.
}

std::map<std::string, std::size_t> clients_by_transport(const ServerStatus& status) {
  std::map<std::string, std::size_t> counts;
  for (const transport::Client& it : status.clients) {
    ++counts[it.component];
  }
  return counts;
}

std::string time_of_error(const RegionStatus& it) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(it.last_error_time % (1ULL << 36U))));
}

std::string as_text(const Traffic& it) {
  std::string text = fmt::format("requests {}, bytes {}, errors {}", it.requests, it.bytes, it.errors);
  for (std::size_t i = 0; it.latency.front() != 0 && i < it.latency.size(); ++i) {
    text += fmt::format("{} p{:g} {:.3g} ms", i == 0 ? "; latency" : ",", 100 * Traffic::quantiles[i],
                        1e3 * seconds(it.latency[i]));
  }
  return text;
}

std::string as_text(const std::string& address, const ServerStatus& status) {
  const std::uint64_t up = status.uptime_ms / 1000;
  std::string text = fmt::format("{} is process {} on {}{}\nuptime: {}d {:02}:{:02}:{:02}\nclients: {}",
                                 sdk::printable(address), status.process, status.identity.host,
                                 status.identity.job.empty() ? "" : ", for job " + sdk::quote(status.identity.job),
                                 up / 86400, up / 3600 % 24, up / 60 % 60, up % 60, status.clients.size());
  for (const auto& [name, count] : clients_by_transport(status)) {
    text += fmt::format(", {} through {}", count, name);
  }
  text += fmt::format("\nserved: {}\n", as_text(status.traffic));
  for (const RegionStatus& it : status.regions) {
    const auto shard = shard_of(it);
    text += fmt::format(
        "\n{}: {}\n  {}, {}\n  {}\n", sdk::printable(it.info.name), it.failure.empty() ? "ok" : "failing",
        shard ? shard->describe_part() + ", " + shard->describe_rows() : fmt::format("{} bytes", it.info.size),
        it.info.in_memory ? "in memory" : "read on demand", as_text(it.traffic));
    text += it.last_error.empty() ? "" : fmt::format("  last error, at {}: {}\n", time_of_error(it), it.last_error);
  }
  return text;
}

Json as_json(const Traffic& it) {
  Json latency;
  for (std::size_t i = 0; i < it.latency.size(); ++i) {
    latency[fmt::format("p{:g}", 100 * Traffic::quantiles[i])] =
        it.latency[i] == 0 ? Json() : Json(seconds(it.latency[i]));
  }
  return {{"requests", it.requests}, {"bytes", it.bytes}, {"errors", it.errors}, {"latency_seconds", latency}};
}

Json as_json(const RegionStatus& it) {
  const auto shard = shard_of(it);
  Json json{{"name", it.info.name},
            {"state", it.failure.empty() ? "ok" : "failing"},
            {"last_error", it.last_error.empty() ? Json() : Json(it.last_error)},
            {"last_error_time", it.last_error.empty() ? Json() : Json(time_of_error(it))},
            {"part", shard ? Json(shard->part.index) : Json()},
            {"parts", shard ? Json(shard->part.count) : Json()},
            {"rows", shard ? Json(shard->rows) : Json()},
            {"size", it.info.size},
            {"in_memory", it.info.in_memory}};
  json.update(as_json(it.traffic));
  return json;
}

Json as_json(const std::string& address, const ServerStatus& status) {
  Json json{{"address", address},
            {"host", status.identity.host},
            {"process", status.process},
            {"job", status.identity.job},
            {"uptime_seconds", static_cast<double>(status.uptime_ms) / 1e3},
            {"clients", Json::array()},
            {"transports", clients_by_transport(status)}};
  json.update(as_json(status.traffic));
  json["tables"] = Json::array();
  for (const transport::Client& it : status.clients) {
    json["clients"].push_back({{"address", it.address}, {"transport", it.component}});
  }
  for (const RegionStatus& it : status.regions) {
    json["tables"].push_back(as_json(it));
  }
  return json;
}

void add_traffic(Metrics& metrics, const std::string& prefix, const std::string& labels, const Traffic& it) {
  metrics.add(prefix + "requests_total", "counter", "Reads, gathers and writes that were executed.", labels,
              it.requests);
  metrics.add(prefix + "bytes_total", "counter", "Bytes that requests moved.", labels, it.bytes);
  metrics.add(prefix + "errors_total", "counter", "Requests that failed.", labels, it.errors);
  const std::string name = prefix + "request_duration_seconds";
  const char* const help = "Time in the server. The quantiles are of the last five to ten minutes.";
  for (std::size_t i = 0; i < it.latency.size(); ++i) {
    metrics.add(name, "summary", help, fmt::format(R"({},quantile="{}")", labels, Traffic::quantiles[i]),
                it.latency[i] == 0 ? "NaN" : fmt::to_string(seconds(it.latency[i])));
  }
  metrics.add(name, "summary", help, labels, seconds(it.nanoseconds), "_sum");
  metrics.add(name, "summary", help, labels, it.requests, "_count");
}

void add_server(Metrics& metrics, const std::string& address, const ServerStatus& status) {
  const std::string server = Metrics::label("server", address);
  metrics.add("tenon_server_uptime_seconds", "gauge", "Time since the server was made.", server,
              static_cast<double>(status.uptime_ms) / 1e3);
  metrics.add("tenon_server_clients", "gauge", "Processes that are connected.", server, status.clients.size());
  for (const auto& [name, count] : clients_by_transport(status)) {
    metrics.add("tenon_transport_clients", "gauge", "Processes that are connected through a transport.",
                server + "," + Metrics::label("transport", name), count);
  }
  add_traffic(metrics, "tenon_server_", server, status.traffic);
  for (const RegionStatus& it : status.regions) {
    const auto shard = shard_of(it);
    const std::string labels = fmt::format("{},{}{}", server, Metrics::label("table", it.info.name),
                                           shard ? fmt::format(R"(,part="{}")", shard->part.index) : "");
    metrics.add("tenon_table_failing", "gauge", "1 if its source has changed, stalled or failed.", labels,
                it.failure.empty() ? 0 : 1);
    metrics.add("tenon_table_size_bytes", "gauge", "The size of this server's part.", labels, it.info.size);
    add_traffic(metrics, "tenon_table_", labels, it.traffic);
  }
}

void print_json(const Json& json) { print(json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'); }

bool is_healthy(const ServerStatus& status) {
  return std::ranges::all_of(status.regions, [](const RegionStatus& it) { return it.failure.empty(); });
}

bool show_server(const Context& context, const std::string& address, StatusFormat format) {
  const ServerStatus status = detail::ask_for_status(context, address);
  if (format == StatusFormat::json) {
    print_json(as_json(address, status));
  } else if (Metrics metrics; format == StatusFormat::prometheus) {
    add_server(metrics, address, status);
    print(metrics.text());
  } else {
    print(as_text(address, status));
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
      texts.push_back(as_text(address, *status));
      servers.push_back(as_json(address, *status));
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
