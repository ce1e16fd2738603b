// InfiniBand and RoCE, through UCX.
#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/text.hpp>

#include "ports.hpp"
#include "ucx_host.hpp"
#include "ucx_link.hpp"

namespace {

using namespace tenon;
using namespace tenon::transport;

constexpr Param<Size> least_direct{
    .name = "least_direct",
    .fallback = 16U << 10U,
    .level = 5,
    .help = "Rows and ranges of this size are fetched one by one. The owner packs smaller ones together."};

/// Those of `ports` that UCX has gets and puts on, which its UD transports lack.
std::vector<std::string> used_among(std::vector<std::string> ports) {
  const std::vector<std::string> resources = ucx::resources_on(ports);
  std::erase_if(ports, [&](const std::string& port) {
    return std::ranges::none_of(
        resources, [&](const std::string& it) { return it.ends_with("/" + port) && !it.starts_with("ud_"); });
  });
  return ports;
}

class Ucx final : public transport::Component {
 public:
  using Component::Component;

  Rank query() override {
    const std::vector<std::string> active = ucx::active_ports();
    if (active.empty()) {
      return disqualified("no RDMA port is active", "Check the link with ibstat.");
    }
    try {
      ports_ = used_among(active);
      if (ports_.empty()) {
        return disqualified(fmt::format("UCX has RDMA on none of the active ports ({})", sdk::join(active)),
                            "Check UCX_TLS and UCX_NET_DEVICES, and that ucx_info -d lists the port.");
      }
      const ucx::ClientWorker trial(ports_);
    } catch (const Error& error) {
      return error.code() == Code::unavailable ? disqualified(error.what()) : faulty(error.what());
    }
    return qualified(fmt::format("UCX {} on {}", ucp_get_version_string(), sdk::join(ports_)));
  }

  std::unique_ptr<Host> host(const Reach& /*reach*/) override { return ucx::make_host(context(), ports_); }

  std::unique_ptr<Link> link(const Reach& /*reach*/) override {
    SharedWorker& shared = clients_.get();
    const std::scoped_lock lock(shared.mutex);
    auto client = shared.worker.lock();
    shared.worker = client = client ? client : std::make_shared<ucx::ClientWorker>(ports_);
    return ucx::make_link(std::move(client), least_direct_);
  }

 private:
  struct SharedWorker {
    std::mutex mutex;
    std::weak_ptr<ucx::ClientWorker> worker;
  };

  ucx::Ports ports_;
  std::uint64_t least_direct_ = get(least_direct);
  sdk::PerProcess<SharedWorker> clients_;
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
                least_direct);
