// From the entries of ledgers to a report. Another user may have written them, so nothing in them is trusted.
#include "utils/tenon/job_report.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "frameworks/trace/ledger.hpp"
#include "frameworks/trace/ticks.hpp"

namespace tenon::cli {
namespace {

using detail::LedgerEntry;
using Kind = LedgerEntry::Kind;
using Stripe = LedgerEntry::Stripe;

std::string text_of(std::span<const char> field) { return {field.data(), strnlen(field.data(), field.size())}; }

/// A process that was killed while it waited leaves its mark behind. Even before it is reaped, it has no program.
bool is_abandoned(const Stripe& it) {
  return it.waiting_since != 0 && access(fmt::format("/proc/{}/exe", it.waiting_process).c_str(), F_OK) != 0;
}

double longest_wait(const LedgerEntry& entry) {
  std::uint64_t longest = 0;
  for (const Stripe& it : entry.stripes) {
    if (it.waiting_since != 0 && !is_abandoned(it)) {
      longest = std::max(longest, detail::ticks_between(it.waiting_since, detail::ticks_now()));
    }
  }
  return entry.to_seconds(longest);
}

void add_totals(TableReport& table, const LedgerEntry& entry) {
  table.member = text_of(entry.description.member);
  table.gathers += entry.total(&Stripe::calls);
  table.rows += entry.total(&Stripe::rows);
  table.bytes += entry.total(&Stripe::bytes);
  table.bytes_fetched += entry.bytes_fetched;
  std::ranges::transform(table.seconds, entry.seconds(), table.seconds.begin(), std::plus());
  table.opens += entry.opens;
  table.open_seconds += entry.to_seconds(entry.open_ticks);
  table.waiting = std::max(table.waiting, longest_wait(entry));
  table.was_cut_off |= std::ranges::any_of(entry.stripes, is_abandoned);
  table.age =
      std::max(table.age, entry.to_seconds(detail::ticks_between(entry.description.made_at, detail::ticks_now())));
}

void add_owner(TableReport& table, const LedgerEntry& entry) {
  const std::string name = text_of(entry.description.text);
  auto owner = std::ranges::find(table.owners, name, &OwnerReport::name);
  if (owner == table.owners.end()) {
    owner = table.owners.insert(owner, {name, static_cast<trace::Cause>(entry.description.cause % trace::causes)});
  }
  owner->requests += entry.total(&Stripe::calls);
  owner->bytes += entry.total(&Stripe::bytes);
  owner->seconds += entry.to_seconds(entry.total(&Stripe::ticks));
  owner->waiting = std::max(owner->waiting, longest_wait(entry));
}

/// A table has the name that the user gave, unless that would stand for two.
void name_tables(std::span<const LedgerEntry> entries, std::map<std::uint64_t, TableReport>& tables) {
  std::map<std::pair<std::string, std::string>, std::map<std::uint64_t, std::string>> paths_by_name;
  for (const LedgerEntry& entry : entries) {
    if (const LedgerEntry::Description& it = entry.description; it.kind == Kind::table) {
      const std::string path = text_of(it.text);
      paths_by_name[{path.substr(std::min<std::size_t>(it.shown_from, path.size())), text_of(it.member)}][entry.key] =
          path;
    }
  }
  for (const auto& [name, paths] : paths_by_name) {
    std::map<std::string, int> uses;
    for (const auto& [key, path] : paths) {
      const int use = ++uses[path];
      tables[key].source = paths.size() == 1 ? name.first : use == 1 ? path : fmt::format("{} ({})", path, use);
    }
  }
}

}  // namespace

std::string TableReport::title() const {
  return sdk::printable(source) + (member.empty() ? "" : ", member " + sdk::quote(member));
}

std::string TableReport::awaited() const {
  const auto owner = std::ranges::max_element(owners, {}, &OwnerReport::waiting);
  return owner != owners.end() && owner->waiting >= 1 ? sdk::printable(owner->name) : "its file system, service or GPU";
}

void Stalls::look(const JobReport& report) {
  for (const TableReport& it : report.tables) {
    if (it.waiting >= 1) {
      advice_[it.title()] = fmt::format(
          "{}: a process ended in a call that had waited for {:.0f} s or more, which the "
          "times leave out. Check {}.",
          it.title(), it.waiting, it.awaited());
    }
  }
}

void Stalls::add_unfinished(JobReport& last) const {
  for (const TableReport& it : last.tables) {
    if (const auto seen = advice_.find(it.title()); it.was_cut_off && seen != advice_.end()) {
      last.advice.insert(last.advice.begin(), seen->second);
    }
  }
}

JobReport read_job(std::span<const pid_t> processes) {
  const std::vector<LedgerEntry> entries = detail::Ledger::read(processes);
  std::map<std::uint64_t, TableReport> tables;
  std::map<std::uint64_t, const LedgerEntry*> notes;
  for (const LedgerEntry& entry : entries) {
    if (entry.description.kind == Kind::table) {
      add_totals(tables[entry.key], entry);
    } else if (entry.description.kind == Kind::owner) {
      add_owner(tables[entry.description.table], entry);
    } else if (notes.try_emplace(entry.key, &entry).second) {
      const auto cause = entry.description.cause < trace::causes
                             ? std::optional(static_cast<trace::Cause>(entry.description.cause))
                             : std::nullopt;
      tables[entry.description.table].notes.push_back({cause, sdk::printable(text_of(entry.description.text))});
    }
  }
  name_tables(entries, tables);
  JobReport report;
  for (auto& [key, table] : tables) {
    table.is_many = key == LedgerEntry::key_of_the_rest;
    std::ranges::sort(table.owners, std::greater(), &OwnerReport::seconds);
    if (table.gathers != 0 || table.was_cut_off || table.waiting + table.open_seconds + table.total_seconds() >= 0.5) {
      report.tables.push_back(std::move(table));
    }
  }
  std::ranges::sort(report.tables, std::greater(),
                    [](const TableReport& it) { return it.total_seconds() + it.open_seconds + it.waiting; });
  for (const TableReport& table : report.tables) {
    for (const std::string& line : advise(table)) {
      report.advice.push_back(fmt::format("{}: {}", table.title(), line));
    }
  }
  return report;
}

}  // namespace tenon::cli
