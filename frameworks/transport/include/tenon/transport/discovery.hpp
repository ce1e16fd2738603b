// Finding a job's servers by the name of a region that they hold.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <tenon/transport/peer.hpp>

namespace tenon::transport {

/// `transport_base_job`, or else the Slurm job's id, or nothing.
TENON_API std::string job_of(const Context& context);

/// What the regions that have been found so far still lack.
struct Missing {
  std::string what{};     ///< Such as "part 3 of 4". Empty if they are complete.
  std::string details{};  ///< Lines for the end of a message, each after a newline.
};

/// The regions called `name`: of this `tenon run`'s servers, or else of those of this job that announce themselves in
/// `transport_base_rendezvous_dir`. In that case it waits, up to `transport_base_timeout`, until they lack nothing, and
/// no other server is about to offer that name. `judge` is given at least one region, and throws if they do not fit
/// together.
TENON_API std::vector<Region> discover(const Context& context, const std::string& name,
                                       const std::function<Missing(std::span<const Region>)>& judge);

/// The addresses that `discover` would try now. It neither waits nor contacts them, so some may be dead.
TENON_API std::vector<std::string> announced_servers(const Context& context, const std::string& name);

/// The region `name` of each of these servers, opened side by side.
TENON_API std::vector<Region> open_all(const Context& context, std::span<const std::string> addresses,
                                       const std::string& name);

/// Whether a live server that holds none of `known` has announced their name, as one does that restarts on a new port.
TENON_API bool has_new_server(const Context& context, std::span<const Region> known);

}  // namespace tenon::transport
