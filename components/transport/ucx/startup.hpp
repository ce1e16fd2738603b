// Starting UCX with Tenon's settings, and learning what they and the user's leave it.
#pragma once

#include <ucp/api/ucp.h>

#include <memory>
#include <string>
#include <vector>

#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/signals.hpp>

#include "log_capture.hpp"

namespace tenon::transport::ucx {

/// Active RDMA ports, such as `mlx5_0:1`.
using Ports = std::vector<std::string>;

using UcxContext = std::unique_ptr<ucp_context, void (*)(ucp_context_h)>;

/// Hold it while UCX may start threads.
class Startup {
 public:
  /// Throws `Code::unavailable` in a child of a process that has started UCX, whose threads are gone.
  Startup();

  [[nodiscard]] UcxContext context_for(const Ports& ports) const;
  [[nodiscard]] const LogCapture& captured() const { return captured_; }

 private:
  sdk::SetupLock no_fork_meanwhile_;  ///< First, since the first `LogCapture` installs UCX's log handler.
  sdk::SignalsBlocked quiet_;
  LogCapture captured_;
};

/// Each is TRANSPORT/DEVICE, such as `rc_verbs/mlx5_0:1` or `tcp/lo`.
std::vector<std::string> resources_on(const Ports& ports);

}  // namespace tenon::transport::ucx
