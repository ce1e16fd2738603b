// A server's regions, by name and by number.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include <tenon/sdk/budget.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/mapping.hpp>
#include <tenon/transport/component.hpp>
#include <tenon/transport/peer.hpp>
#include <tenon/transport/server.hpp>

#include "frameworks/transport/server/region_health.hpp"
#include "frameworks/transport/weak_map.hpp"

namespace tenon::transport {

/// A component that this server can use.
struct ServerTransport {
  std::string name{};
  Component* component = nullptr;
  std::unique_ptr<Host> host{};
};

/// It is either `memory` or a `source`, and does not change once clients can see it.
struct HostedRegion {
  RegionInfo info{};
  std::uint64_t id = 0;
  std::shared_ptr<Source> source{};
  std::span<std::byte> memory{};
  sdk::Budget::Claim quota{};              ///< Only if it was made for a client.
  std::unique_ptr<sdk::Budget> threads{};  ///< Those that may be reading its source at once.
  sdk::Descriptor fd{};
  std::shared_ptr<sdk::Mapping> mapping{};
  std::map<const ServerTransport*, std::unique_ptr<Export>> exports{};
  std::shared_ptr<RegionHealth> health{};  ///< Null for a stage.

  /// Zeros in a memfd, which can be passed on, counts against no file system, and goes with its last user.
  static HostedRegion shared(RegionInfo info);
};

using HostedPtr = std::shared_ptr<const HostedRegion>;

/// Thread-safe. A region lasts as long as it has a name or somebody holds it.
class Regions {
 public:
  Regions(const std::vector<ServerTransport>& carriers, const Log& log, sdk::Seconds stall_time)
      : carriers_(&carriers), log_(&log), stall_time_(stall_time) {}

  /// A component that cannot publish it is warned about, and its clients have the owner do their reading.
  HostedPtr add(HostedRegion region, const std::string& part_of = {});
  /// With no name, for one carrier, whose failure throws.
  HostedPtr add_stage(std::size_t size, const ServerTransport& carrier, sdk::Budget::Claim claim = {});
  void remove_name(const HostedRegion& region);

  /// These two throw `Code::not_found`.
  [[nodiscard]] HostedPtr named(const std::string& name) const;
  [[nodiscard]] HostedPtr numbered(std::uint64_t id) const;
  /// Null if it has gone.
  [[nodiscard]] HostedPtr find(std::uint64_t id) const { return by_id_.find(id); }
  [[nodiscard]] std::vector<HostedPtr> all() const;

 private:
  HostedPtr enter(HostedRegion region);

  const std::vector<ServerTransport>* carriers_;
  const Log* log_;
  sdk::Seconds stall_time_;
  mutable std::mutex mutex_;
  std::uint64_t last_id_ = 0;
  WeakMap<std::uint64_t, const HostedRegion> by_id_;
  std::map<std::string, HostedPtr> by_name_;
};

}  // namespace tenon::transport
