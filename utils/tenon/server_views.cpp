#include "utils/tenon/server_views.hpp"

#include <map>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "utils/tenon/utc.hpp"

namespace tenon::cli {
namespace {

using detail::RegionStatus;
using detail::ServerStatus;
using detail::Traffic;
using Json = nlohmann::ordered_json;

double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

std::map<std::string, std::size_t> clients_by_transport(const ServerStatus& status) {
  std::map<std::string, std::size_t> counts;
  for (const transport::Client& it : status.clients) {
    ++counts[it.component];
  }
  return counts;
}

std::string time_of_error(const RegionStatus& it) {
  return utc_text(static_cast<std::time_t>(it.last_error_time % (1ULL << 36U)));
}

std::string as_text(const Traffic& it) {
  std::string text = fmt::format("requests {}, bytes {}, errors {}", it.requests, it.bytes, it.errors);
  for (std::size_t i = 0; it.latency.front() != 0 && i < it.latency.size(); ++i) {
    text += fmt::format("{} p{:g} {:.3g} ms", i == 0 ? "; latency" : ",", 100 * Traffic::quantiles[i],
                        1e3 * seconds(it.latency[i]));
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

}  // namespace

std::optional<table::ShardInfo> shard_of(const RegionStatus& region) try {
  return table::ShardInfo::decode(region.info.metadata, region.info.size);
} catch (const Error&) {
  return std::nullopt;  // It is plain memory.
}

std::string server_as_text(const std::string& address, const ServerStatus& status) {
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

Json server_as_json(const std::string& address, const ServerStatus& status) {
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

}  // namespace tenon::cli
