// From a table's account to what would make it faster.
#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "utils/tenon/job_report.hpp"

namespace tenon::cli {
namespace {

using trace::Cause;
using Advice = std::vector<std::string>;

constexpr double least_seconds = 0.05;  // Less than this is not worth anybody's attention.
constexpr double least_share = 0.25;
constexpr double least_share_of_job = 0.1;

double share_of(const TableReport& table, Cause cause) {
  return table.total_seconds() == 0 ? 0 : table.spent_on(cause) / table.total_seconds();
}

/// Something takes most of any gather's time. That matters only if it is a good part of the job's.
bool is_mostly(const TableReport& table, Cause cause) {
  return table.spent_on(cause) >= std::max(least_seconds, least_share_of_job * table.age) &&
         share_of(table, cause) >= 0.5;
}

std::string time_each(const OwnerReport& owner) {
  const double seconds = owner.seconds / static_cast<double>(std::max<std::uint64_t>(owner.requests, 1));
  return seconds < 0.9 ? fmt::format("{:.3g} ms", 1e3 * seconds) : time_text(seconds);
}

void find_stall(const TableReport& table, Advice& advice) {
  if (table.waiting >= 1) {
    advice.push_back(
        fmt::format("a call has been waiting for {:.0f} s, and still is. Check {}.", table.waiting, table.awaited()));
  }
}

/// Returns whether they are.
bool find_single_ids(const TableReport& table, Advice& advice) {
  constexpr std::uint64_t large_row = 1U << 20U;
  const std::uint64_t least_gathers = table.total_seconds() >= 10 * least_seconds ? 20 : 100;
  if (table.gathers < least_gathers || table.rows >= 2 * table.gathers || table.bytes / table.gathers >= large_row) {
    return false;
  }
  advice.push_back(
      fmt::format("ids are asked for one by one, in {} calls for {} rows. Ask for a batch at once, with "
                  "table.gather(ids). A Dataset of your own can do that in __getitems__.",
                  table.gathers, table.rows));
  return true;
}

void find_slow_opens(const TableReport& table, Advice& advice) {
  constexpr std::uint64_t many = 100;
  if (table.gathers == 0 && table.open_seconds >= 1 && table.waiting == 0 && !table.owners.empty()) {
    advice.push_back(fmt::format("opening it took {}, and no rows followed. Check {}.", time_text(table.open_seconds),
                                 sdk::printable(table.owners.front().name)));
  } else if (table.opens >= many && 4 * table.opens >= table.gathers) {
    advice.push_back(fmt::format("it was opened {} times, which took {}. Open it once, and keep it.", table.opens,
                                 time_text(table.open_seconds)));
  } else if (table.open_seconds >= 1 && table.open_seconds > table.total_seconds()) {
    advice.push_back(
        fmt::format("opening it took {}, which is more than its gathers. Open it before workers are "
                    "forked, or save it in fewer files or batches.",
                    time_text(table.open_seconds)));
  }
}

/// Returns whether one owner is to blame.
bool find_slow_owner(const TableReport& table, Advice& advice) {
  if (table.owners.size() < 2 || table.owners.front().cause == Cause::copy ||
      !is_mostly(table, table.owners.front().cause)) {
    return false;
  }
  const OwnerReport& slowest = table.owners.front();
  const OwnerReport& usual = table.owners[table.owners.size() / 2];
  if (slowest.seconds < 3 * usual.seconds) {
    return false;
  }
  const std::string name = sdk::printable(slowest.name);
  if (slowest.bytes >= 3 * usual.bytes) {
    advice.push_back(
        fmt::format("one shard is slow because most ids fall to it: {} gave {}, and a usual one {}. "
                    "Spread the popular rows over the shards.",
                    name, sdk::size_text(slowest.bytes), sdk::size_text(usual.bytes)));
  } else {
    advice.push_back(fmt::format(
        "one shard is slow, and every batch waits for it: {} takes {} for a request, and a "
        "usual one {}. Check that node's load, disk and network{}.",
        name, time_each(slowest), time_each(usual), slowest.cause == Cause::peer ? ", and: tenon status " + name : ""));
  }
  return true;
}

void find_slow_service(const TableReport& table, Advice& advice) {
  const auto owner = std::ranges::find(table.owners, Cause::service, &OwnerReport::cause);
  if (!is_mostly(table, Cause::service) || owner == table.owners.end()) {
    return;
  }
  advice.push_back(fmt::format(
      "the service is slow: {:.0f}% of the gathers' time is spent waiting for {}, whose {} requests took {} each. "
      "Fetch the table beforehand with 'tenon cache load', or hide the wait with prefetch, gather_async or more "
      "workers. Raise storage_base_parallel if a batch's {} requests exceed it.",
      100 * share_of(table, Cause::service), sdk::printable(owner->name), owner->requests, time_each(*owner),
      owner->requests / std::max<std::uint64_t>(table.gathers, 1)));
  if (table.bytes_fetched >= 4 * table.bytes && table.bytes_fetched >= 16U << 20U) {
    advice.push_back(
        fmt::format("{} crossed the wire for {} of rows, since rows that lie close share a request. If the "
                    "network is the limit, lower storage_base_merge_gap.",
                    sdk::size_text(table.bytes_fetched), sdk::size_text(table.bytes)));
  }
}

/// For a cause that nothing more particular explains.
void find_other_waits(const TableReport& table, Advice& advice, bool blames_owner) {
  const auto say = [&](Cause cause, std::string_view text) {
    if (is_mostly(table, cause) && std::ranges::count(table.notes, cause, &Note::cause) == 0) {
      advice.push_back(
          fmt::format("{:.0f}% of the gathers' time is spent waiting for {}", 100 * share_of(table, cause), text));
    }
  };
  say(Cause::disk,
      "the disk, since the rows were not in the page cache. A table that fits in io_base_cache_share is loaded once "
      "batches keep returning to it. Until then, larger batches or gather_async help.");
  say(Cause::device, "the GPU, whose stream may hold earlier work. table.enqueue() does not wait for it.");
  if (!blames_owner) {
    say(Cause::peer,
        "its servers. Serve it with --preload if it fits in their memory, and see which transport reaches them with "
        "'tenon ping -v'. gather_async overlaps the wait with other work.");
  }
}

}  // namespace

std::vector<std::string> advise(const TableReport& table) {
  Advice advice;
  find_stall(table, advice);
  if (table.is_many) {
    return advice;
  }
  const bool blames_ids = find_single_ids(table, advice);
  for (const Note& note : table.notes) {
    if (table.gathers != 0 && (!note.cause || share_of(table, *note.cause) >= least_share)) {
      advice.push_back(note.text);
    }
  }
  const bool blames_owner = find_slow_owner(table, advice);
  if (!blames_owner && !blames_ids) {
    find_slow_service(table, advice);
  }
  find_other_waits(table, advice, blames_owner);
  find_slow_opens(table, advice);
  return advice;
}

}  // namespace tenon::cli
