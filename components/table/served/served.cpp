// Tables that `tenon serve` holds, whole or in parts.
#include <algorithm>

#include <fmt/core.h>

#include <tenon/io/parts.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/sdk/value_ranges.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/table/component.hpp>
#include <tenon/trace/account.hpp>
#include <tenon/transport/discovery.hpp>

#include "owners.hpp"

namespace tenon::table {
namespace {

void require_same_parts(const Owners& before, const Owners& now) {
  for (std::size_t i = 0; i < before.size() && i < now.size(); ++i) {
    const ShardInfo& was = before[i].shard;
    const ShardInfo& is = now[i].shard;
    const auto said = [](const Owner& it) {
      const std::string& job = it.region.owner().job;
      return fmt::format("{} with {}{}", it.shard.describe_part(), it.shard.describe_rows(),
                         job.empty() ? "" : " for job " + sdk::quote(job));
    };
    if (said(before[i]) != said(now[i])) {
      throw Error(Code::changed, fmt::format("{} now holds {}, but the table was opened with {}", now[i].describe(),
                                             said(now[i]), said(before[i])));
    }
    const bool is_same_server = before[i].region.owner().incarnation == now[i].region.owner().incarnation;
    if (!is_same_server && (was.object != is.object || is.object.empty())) {
      throw Error(Code::changed, fmt::format("{} was restarted on another version of {}; open the table again",
                                             now[i].describe(), is.describe_part()));
    }
  }
}

template <class Work>
auto of_table(const storage::Uri& uri, Work work) try {
  return work();
} catch (const Error& error) {
  constexpr std::size_t longest = 100;
  const std::string name = uri.text.size() <= longest ? uri.text : "tenon://..." + uri.path;
  throw Error(error.code(), fmt::format("{}: {}", sdk::printable(name), error.what()), error.native_code(),
              error.component().empty() ? "table/served" : error.component());
}

void add_starts(std::vector<std::uint64_t>& starts, std::uint64_t first_row, const ShardInfo& shard) {
  starts.push_back(first_row);
  std::ranges::transform(shard.file_starts, std::back_inserter(starts), [&](auto start) { return first_row + start; });
}

/// `rows_of` tells how many rows an owner has.
template <class RowsOf>
Parts parts_of(const Owners& owners, RowsOf rows_of) {
  std::vector<std::uint64_t> bounds{0};
  for (const Owner& owner : owners) {
    bounds.push_back(bounds.back() + rows_of(owner));
  }
  return Parts(std::move(bounds));
}

/// Rows of a region that is mapped here are copied, and cross no wire.
void on_account(const transport::Region& region, std::uint64_t bytes, const auto& request) {
  trace::Wait wait(region.is_mapped() ? trace::Cause::copy : trace::Cause::peer, region.address());
  request();
  wait.fetched(region.is_mapped() ? 0 : bytes);
}

class ServedRows final : public RowSource {
 public:
  ServedRows(const Context& context, storage::Uri uri, Owners owners)
      : context_(context),
        uri_(std::move(uri)),
        parts_(parts_of(owners, [](const Owner& owner) { return owner.shard.rows; })),
        owners_(std::make_shared<const Owners>(std::move(owners))) {
    for (const Owner& owner : *owners_) {
      version_ = sdk::digest(version_ + owner.shard.version);
    }
  }

  /// Calls `use` with the owners, and once more if they turn out to have moved.
  void with_owners(const std::function<void(const Owners&)>& use) const {
    of_table(uri_, [&] {
      const OwnersPtr owners = current();
      try {
        use(*owners);
      } catch (const Error& error) {
        if (!may_have_moved(error, *owners)) {
          throw;
        }
        use(*reopen(owners));
      }
    });
  }

  /// Calls `ask` side by side with each owner's share of the batch.
  void share_out(const RowBatch& batch, const Parts& of_owners, void (*ask)(const Owner&, const RowBatch&)) const {
    const auto parts = of_owners.split(batch);
    with_owners([&](const Owners& owners) {
      threads_.for_each(parts.size(), owners_at_once, [&](std::size_t i) {
        const Owner& owner = owners[parts[i].first];
        on_account(owner.region, parts[i].second.bytes(), [&] { ask(owner, parts[i].second); });
      });
    });
  }

  void gather(const RowBatch& batch) const override {
    share_out(batch, parts_, [](const Owner& owner, const RowBatch& part) {
      owner.region.gather({.bytes = part.row_bytes(), .count = part.row_count()}, part);
    });
  }

  void read(const io::Rows& rows, std::span<const io::Read> ranges) const override {
    const auto parts = parts_.split(ranges, rows.bytes);
    with_owners([&](const Owners& owners) {
      threads_.for_each(parts.size(), owners_at_once, [&](std::size_t i) {
        const transport::Region& region = owners[parts[i].first].region;
        on_account(region, io::bytes_of(parts[i].second), [&] { region.read(parts[i].second); });
      });
    });
  }

  [[nodiscard]] bool allows_row_cache() const override {
    const auto can_change = [](const Owner& it) { return it.region.info().writable || !it.shard.allows_row_cache; };
    return std::ranges::none_of(*current(), can_change) && !is_mapped();
  }

  // An owner checks a file when it gives a row of it.
  [[nodiscard]] std::vector<std::uint64_t> part_starts() const override {
    std::vector<std::uint64_t> starts;
    const OwnersPtr owners = current();
    for (const Owner& owner : *owners) {
      add_starts(starts, owner.first_row, owner.shard);
    }
    return starts;
  }

  [[nodiscard]] std::string version() const override { return version_; }

  [[nodiscard]] Facts explain() const override {
    const OwnersPtr owners = current();
    std::map<std::string, std::size_t> by_transport;
    std::uint64_t preloaded = 0;
    for (const Owner& owner : *owners) {
      ++by_transport[transport::Peer(context_, owner.region.address()).selection().selected];
      preloaded += owner.region.info().in_memory ? owner.shard.rows : 0;
    }
    std::vector<std::string> transports;
    for (const auto& [name, count] : by_transport) {
      transports.push_back(name + " to " + sdk::counted(count, "owner"));
    }
    return {{"transport", sdk::join(transports)},
            {"layout", "whole rows, which their owners gather"},
            {"in memory", fmt::format("{}% is preloaded by its owners",
                                      100 * preloaded / std::max<std::uint64_t>(parts_.rows(), 1))}};
  }

 private:
  using OwnersPtr = std::shared_ptr<const Owners>;

  [[nodiscard]] OwnersPtr current() const {
    const std::scoped_lock lock(mutex_);
    return owners_;
  }

  [[nodiscard]] bool is_mapped() const {
    return std::ranges::all_of(*current(), [](const Owner& owner) { return owner.region.is_mapped(); });
  }

  /// If that cannot be found out, `error` is still the one to report.
  [[nodiscard]] bool may_have_moved(const Error& error, const Owners& owners) const try {
    if (error.code() != Code::io && error.code() != Code::timed_out) {
      return error.code() == Code::changed;
    }
    std::vector<transport::Region> regions;
    std::ranges::transform(owners, std::back_inserter(regions), &Owner::region);
    return uri_.authority.empty() && transport::has_new_server(context_, regions);
  } catch (const Error& other) {
    return other.code() == Code::interrupted ? throw : false;
  }

  /// Opens the table again, unless another thread has done so since `failed`.
  OwnersPtr reopen(const OwnersPtr& failed) const {
    const auto one_at_a_time = sdk::lock_unless_interrupted(reopening_.get());
    if (OwnersPtr newer = current(); newer != failed) {
      return newer;
    }
    const auto fresh = std::make_shared<const Owners>(find_owners(context_, uri_));
    require_same_parts(*failed, *fresh);
    const std::scoped_lock lock(mutex_);
    return owners_ = fresh;
  }

  Context context_;
  sdk::Threads threads_{context_};
  storage::Uri uri_;
  Parts parts_;
  std::string version_;
  mutable sdk::PerProcess<std::timed_mutex> reopening_;
  mutable sdk::ForkSafeMutex mutex_;
  mutable OwnersPtr owners_;
};

const transport::Region& ranges_of(const Owner& owner) {
  if (!owner.ranges) {
    throw Error(Code::bad_format, "a part of a ragged table has no ranges");
  }
  return *owner.ranges;
}

/// A shard's ranges count from the whole table's first value, and a partition's from its own.
class ServedRanges final : public RowSource {
 public:
  ServedRanges(std::shared_ptr<const ServedRows> values, const Owners& owners)
      : values_(std::move(values)),
        parts_(parts_of(owners, [](const Owner& owner) { return ranges_of(owner).size() / sizeof(ValueRange); })) {
    for (std::size_t i = 0; i < owners.size(); ++i) {
      const transport::Region& ranges = ranges_of(owners[i]);
      const ShardInfo shard = ShardInfo::decode(ranges.info().metadata, ranges.size());
      add_starts(starts_, parts_.first_row(i), shard);
      allows_row_cache_ &= shard.allows_row_cache;
    }
  }

  [[nodiscard]] std::uint64_t rows() const { return parts_.rows(); }

  void gather(const RowBatch& batch) const override {
    values_->share_out(batch, parts_, [](const Owner& owner, const RowBatch& part) {
      ranges_of(owner).gather({.bytes = part.row_bytes(), .count = part.row_count()}, part);
      if (!owner.shard.slice) {
        shift_ranges(part, owner.first_row, owner.shard.rows);
      }
    });
  }

  [[nodiscard]] bool allows_row_cache() const override { return allows_row_cache_; }
  [[nodiscard]] std::vector<std::uint64_t> part_starts() const override { return starts_; }

 private:
  std::shared_ptr<const ServedRows> values_;
  bool allows_row_cache_ = values_->allows_row_cache();
  std::vector<std::uint64_t> starts_;
  Parts parts_;
};

class Served final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    if (location.uri.scheme != served_scheme) {
      throw Error(Code::invalid_argument, "the format 'served' is for tenon:// URIs");
    }
    if (location.layout != nullptr) {
      throw Error(Code::invalid_argument,
                  "the owners of a served table state its dtype and row shape, so leave those out");
    }
    return of_table(location.uri, [&]() -> std::vector<Member> {
      const Owners owners = find_owners(context(), location.uri);
      require_equal_sources(context(), owners);
      const Owner& last = owners.back();
      std::vector<std::uint64_t> shape{last.first_row + last.shard.rows};
      shape.insert(shape.end(), last.shard.row_shape.begin(), last.shard.row_shape.end());
      const auto rows = std::make_shared<ServedRows>(context(), location.uri, owners);
      Member member{"", last.shard.dtype, shape, {}, rows};
      if (last.shard.is_ragged) {
        const auto ranges = std::make_shared<ServedRanges>(rows, owners);
        member.ragged = {ranges->rows(), ranges};
      }
      return {member};
    });
  }
};

}  // namespace
}  // namespace tenon::table

TENON_COMPONENT(tenon::table::Served, {.name = "served",
                                       .priority = 50,
                                       .summary = "tables that servers hold, as tenon://HOST:PORT/NAME",
                                       .version = TENON_VERSION,
                                       .keys = "scheme:tenon"});
