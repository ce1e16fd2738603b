// From the entries of ledgers to a report. Another user may have written them, so nothing in them is trusted.
#include "utils/tenon/job_report.hpp"

#include <algorithm>
#include <csignal>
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

double to_seconds(std::uint64_t ticks) { return static_cast<double>(ticks) * detail::seconds_per_tick(); }

/// A process that was killed while it waited leaves its mark behind.
double longest_wait(const LedgerEntry& entry) {
  std::uint64_t longest = 0;
  for (const Stripe& it : entry.stripes) {
    if (const auto process = static_cast<pid_t>(it.waiting_process);
        it.waiting_since != 0 && process > 0 && kill(process, 0) == 0) {
      longest = std::max(longest, detail::ticks_between(it.waiting_since, detail::ticks_now()));
    }
  }
  return to_seconds(longest);
}

void add_totals(TableReport& table, const LedgerEntry& entry) {
  table.member = text_of(entry.is.member);
  table.gathers += entry.total(&Stripe::calls);
  table.rows += entry.total(&Stripe::rows);
  table.bytes += entry.total(&Stripe::bytes);
  table.bytes_fetched += entry.bytes_fetched;
  std::ranges::transform(table.seconds, entry.seconds(), table.seconds.begin(), std::plus());
  table.opens += entry.opens;
  table.open_seconds += to_seconds(entry.open_ticks);
  table.waiting = std::max(table.waiting, longest_wait(entry));
}

void add_owner(TableReport& table, const LedgerEntry& entry) {
  const std::string name = text_of(entry.is.text);
  auto owner = std::ranges::find(table.owners, name, &OwnerReport::name);
  if (owner == table.owners.end()) {
    owner = table.owners.insert(owner, {name, static_cast<trace::Cause>(entry.is.cause % trace::causes)});
  }
  owner->requests += entry.total(&Stripe::calls);
  owner->bytes += entry.total(&Stripe::bytes);
  owner->seconds += to_seconds(entry.total(&Stripe::ticks));
  owner->waiting = std::max(owner->waiting, longest_wait(entry));
}

/// A table has the name that the user gave, unless that would stand for two files.
void name_tables(std::span<const LedgerEntry> entries, std::map<std::uint64_t, TableReport>& tables) {
  std::map<std::string, std::string> meaning_of;
  for (const bool is_naming : {false, true}) {
    for (const LedgerEntry& entry : entries) {
      const std::string whole = text_of(entry.is.text);
      const std::string given = whole.substr(std::min<std::size_t>(entry.is.shown_from, whole.size()));
      if (entry.is.kind != Kind::table) {
        continue;
      }
      if (std::string& meaning = meaning_of.try_emplace(given, whole).first->second; meaning != whole) {
        meaning.clear();
      }
      if (is_naming && tables[entry.key].source.empty()) {
        tables[entry.key].source = meaning_of[given].empty() ? whole : given;
      }
    }
  }
}

}  // namespace

std::string TableReport::title() const {
  return sdk::printable(source) + (member.empty() ? "" : ", member " + sdk::quote(member));
}

JobReport read_job(std::span<const pid_t> processes) {
  const std::vector<LedgerEntry> entries = detail::Ledger::read(processes);
  std::map<std::uint64_t, TableReport> tables;
  std::map<std::uint64_t, const LedgerEntry*> notes;
  for (const LedgerEntry& entry : entries) {
    if (entry.is.kind == Kind::table) {
      add_totals(tables[entry.key], entry);
    } else if (entry.is.kind == Kind::owner) {
      add_owner(tables[entry.is.table], entry);
    } else if (notes.try_emplace(entry.key, &entry).second) {
      const auto cause =
          entry.is.cause < trace::causes ? std::optional(static_cast<trace::Cause>(entry.is.cause)) : std::nullopt;
      tables[entry.is.table].notes.push_back({cause, sdk::printable(text_of(entry.is.text))});
    }
  }
  name_tables(entries, tables);
  JobReport report;
  for (auto& [key, table] : tables) {
    std::ranges::sort(table.owners, std::greater(), &OwnerReport::seconds);
    if (table.gathers != 0 || table.waiting != 0 || table.open_seconds >= 1) {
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
