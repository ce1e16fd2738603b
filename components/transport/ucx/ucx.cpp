// InfiniBand and RoCE, through UCX.
#include <map>

#include <fmt/core.h>

#include "base/os/fork.hpp"
#include "base/text/strings.hpp"
#include "ports.hpp"
#include "ucx_host.hpp"
#include "ucx_link.hpp"

namespace {

using namespace tenon;
using namespace tenon::transport;
using ucx::Fabric;

constexpr Param<bool> require_rdma{
    .name = "require_rdma",
    .fallback = true,
    .level = 3,
    .help = "If off, UCX runs over TCP where there is no RDMA. That is for tests: its port does not ask for the key."};

constexpr Param<Size> least_direct{
    .name = "least_direct",
    .fallback = 16U << 10U,
    .level = 5,
    .help = "Rows and ranges of this size are fetched one by one. The owner packs smaller ones together."};

class Ucx final : public transport::Component {
 public:
  using Component::Component;

  Rank query() override {
    std::vector<std::string> ports = ucx::active_ports();
    if (ports.empty() && get(require_rdma)) {
      return disqualified("no RDMA port is active",
                          "Check the link with ibstat. To run UCX over TCP, set transport_ucx_require_rdma = false.");
    }
    const std::string active = detail::join(ports);
    try {
      const ucx::Caller trial({.rdma_ports = ports, .loopback = ports.empty()});
      std::erase_if(ports, [&](const std::string& port) { return !trial.worker.uses(port); });
    } catch (const Error& error) {
      return error.code() == Code::unavailable ? disqualified(error.what()) : faulty(error.what());
    }
    if (ports.empty() && get(require_rdma)) {
      return disqualified(fmt::format("UCX uses none of the active RDMA ports ({})", active),
                          "Check UCX_TLS and UCX_NET_DEVICES, and that ucx_info -d lists the port.");
    }
    ports_ = ports;
    return qualified(fmt::format("UCX {} {}", ucp_get_version_string(),
                                 !ports.empty() ? "on " + detail::join(ports) : "without RDMA"));
  }

  std::unique_ptr<Host> host(const Reach& reach) override { return ucx::make_host(fabric(reach)); }

  std::unique_ptr<Link> link(const Reach& reach) override {
    Callers& callers = callers_.get();
    const std::scoped_lock lock(callers.mutex);
    std::weak_ptr<ucx::Caller>& shared = callers.by_loopback[fabric(reach).loopback];
    auto caller = shared.lock();
    shared = caller = caller ? caller : std::make_shared<ucx::Caller>(fabric(reach));
    return ucx::make_link(std::move(caller), least_direct_);
  }

 private:
  struct Callers {
    std::mutex mutex;
    std::map<bool, std::weak_ptr<ucx::Caller>> by_loopback;
  };

  [[nodiscard]] Fabric fabric(const Reach& reach) const {
    return {.rdma_ports = ports_, .loopback = ports_.empty() && reach.loopback};
  }

  std::vector<std::string> ports_;
  std::uint64_t least_direct_ = get(least_direct);
  detail::PerProcess<Callers> callers_;
};

constexpr Hardware adapter{.name = "an RDMA adapter", .pci = "*:0207,*:0c06", .files = "/sys/class/infiniband/*"};

}  // namespace

TENON_COMPONENT(Ucx,
                {.name = "ucx",
                 .priority = 50,
                 .summary = "RDMA through UCX",
                 .version = TENON_VERSION,
                 .hardware = adapter,
                 .intrusive = true},
                require_rdma, least_direct);
