// A job's report for people, for scripts and for Prometheus.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/text.hpp>

#include "utils/tenon/job_report.hpp"
#include "utils/tenon/metrics.hpp"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;
using trace::Cause;

constexpr std::array shown_causes{Cause::copy, Cause::disk, Cause::service, Cause::peer, Cause::decode, Cause::device};
constexpr std::size_t most_tables = 20;
constexpr std::size_t most_owners = 4;

std::string table_as_text(const TableReport& table) {
  std::vector<std::string> times;
  for (const Cause cause : shown_causes) {
    if (table.spent_on(cause) > 0) {
      times.push_back(fmt::format("{} {}", to_string(cause), time_text(table.spent_on(cause))));
    }
  }
  std::string text = fmt::format("{}\n  {}, {}, {}; {} fetched\n  {}{}opening {}\n", table.title(),
                                 sdk::counted(table.gathers, "gather"), sdk::counted(table.rows, "row"),
                                 sdk::size_text(table.bytes), sdk::size_text(table.bytes_fetched), sdk::join(times),
                                 times.empty() ? "" : "; ", time_text(table.open_seconds));
  for (const OwnerReport& it : std::span(table.owners).first(std::min(table.owners.size(), most_owners))) {
    text += fmt::format("  {}: {}, {}, {} in all\n", sdk::printable(it.name), sdk::counted(it.requests, "request"),
                        sdk::size_text(it.bytes), time_text(it.seconds));
  }
  return table.owners.size() > most_owners
             ? fmt::format("{}  and {} faster owners\n", text, table.owners.size() - most_owners)
             : text;
}

Json table_as_json(const TableReport& table) {
  Json seconds;
  for (const Cause cause : shown_causes) {
    seconds[std::string(to_string(cause))] = table.spent_on(cause);
  }
  Json owners = Json::array();
  for (const OwnerReport& it : table.owners) {
    owners.push_back(
        {{"owner", it.name}, {"requests", it.requests}, {"bytes_fetched", it.bytes}, {"seconds", it.seconds}});
  }
  return {{"source", table.source},
          {"member", table.member},
          {"gathers", table.gathers},
          {"rows", table.rows},
          {"bytes", table.bytes},
          {"bytes_fetched", table.bytes_fetched},
          {"seconds", seconds},
          {"opens", table.opens},
          {"open_seconds", table.open_seconds},
          {"waiting_seconds", table.waiting},
          {"owners", owners}};
}

}  // namespace

std::string time_text(double seconds) {
  return fmt::format("{:.{}f} s", seconds, seconds >= 100 ? 0 : seconds >= 1 ? 1 : seconds >= 0.01 ? 3 : 5);
}

std::string job_as_text(const JobReport& report) {
  if (report.tables.empty()) {
    return "No process of this job on this node has gathered rows.\n";
  }
  std::string text;
  for (const TableReport& table : std::span(report.tables).first(std::min(report.tables.size(), most_tables))) {
    text += table_as_text(table) + '\n';
  }
  if (report.tables.size() > most_tables) {
    text +=
        fmt::format("and {} tables that took less time, which --json lists\n\n", report.tables.size() - most_tables);
  }
  return report.advice.empty() ? text + "No advice: nothing that Tenon can see slows these gathers.\n"
                               : fmt::format("{}Advice:{}\n", text, sdk::indented_lines(report.advice, most_tables));
}

std::string job_as_json(const JobReport& report) {
  Json tables = Json::array();
  for (const TableReport& table : report.tables) {
    tables.push_back(table_as_json(table));
  }
  return Json{{"tables", tables}, {"advice", report.advice}}.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string job_as_metrics(const JobReport& report, pid_t process) {
  Metrics metrics;
  const std::string job = fmt::format(R"(pid="{}")", process);
  metrics.add("tenon_job_advice", "gauge", "Lines of advice that tenon status has.", job, report.advice.size());
  for (const TableReport& it : report.tables) {
    const std::string labels =
        sdk::join({job, Metrics::label("source", it.source), Metrics::label("member", it.member)}, ",");
    metrics.add("tenon_job_gathers_total", "counter", "Gathers and slices.", labels, it.gathers);
    metrics.add("tenon_job_rows_total", "counter", "Rows that they gave.", labels, it.rows);
    metrics.add("tenon_job_bytes_total", "counter", "Bytes of those rows.", labels, it.bytes);
    metrics.add("tenon_job_fetched_bytes_total", "counter", "Bytes that crossed the wire or came from a disk.", labels,
                it.bytes_fetched);
    metrics.add("tenon_job_waiting_seconds", "gauge", "How long the oldest wait that has not ended has lasted.", labels,
                it.waiting);
    for (const Cause cause : shown_causes) {
      metrics.add("tenon_job_seconds_total", "counter", "Time in gathers, over all threads.",
                  labels + ',' + Metrics::label("cause", to_string(cause)), it.spent_on(cause));
    }
    for (const OwnerReport& owner : it.owners) {
      const std::string of_owner = labels + ',' + Metrics::label("owner", owner.name);
      metrics.add("tenon_job_owner_requests_total", "counter", "Requests to a server or service.", of_owner,
                  owner.requests);
      metrics.add("tenon_job_owner_seconds_total", "counter", "The time that they took.", of_owner, owner.seconds);
    }
  }
  return metrics.text();
}

}  // namespace tenon::cli
