#include "worker.hpp"

#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "log_capture.hpp"
#include "ports.hpp"

namespace tenon::transport::ucx {
namespace {

// UCX 1.13 takes 47 MiB with its default queues.
constexpr std::uint64_t buffers_per_port = 56U << 20U;

}  // namespace

Worker::Worker(const Ports& ports) : ports_(ports), reservation_(ports_.size() * buffers_per_port) {
  const Startup startup;
  const LogCapture& captured = startup.captured();
  context_ = startup.context_for(ports);

  ucp_worker_params_t options{};
  options.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  options.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  ucp_worker_h worker = nullptr;
  captured.check(ucp_worker_create(context(), &options, &worker), "UCX cannot make a worker");
  worker_.reset(worker);
  captured.check(ucp_worker_get_efd(worker, &events_), "UCX cannot wait for events");

  ucp_address_t* address = nullptr;
  std::size_t size = 0;
  captured.check(ucp_worker_get_address(worker, &address, &size), "UCX has no address");
  address_.assign(reinterpret_cast<const char*>(address), size);
  ucp_worker_release_address(worker, address);
}

void Worker::sleep(std::unique_lock<std::mutex>& held, int milliseconds) {
  const bool is_idle = milliseconds != 0 && ucp_worker_arm(get()) == UCS_OK;
  held.unlock();
  if (pollfd watched{.fd = events_, .events = POLLIN, .revents = 0}; is_idle) {
    poll(&watched, 1, milliseconds);
  } else {
    sched_yield();
  }
  held.lock();
}

void Worker::require_an_active_port() const {
  if (std::ranges::none_of(ports_, is_active)) {
    throw Error(Code::io, fmt::format("RDMA is down on {}", sdk::join(ports_)), ENETDOWN, "transport/ucx");
  }
}

Registration::Registration(Worker& worker, std::span<std::byte> bytes, unsigned remote_access)
    : worker_(&worker), reservation_(bytes.size()) {
  ucp_mem_map_params_t options{};
  options.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_PROT;
  options.address = bytes.data();
  options.length = bytes.size();
  options.prot = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE | remote_access;
  const LogCapture captured;
  const auto held = worker.lock();
  captured.check(ucp_mem_map(worker.context(), &options, &memory_), fmt::format("cannot pin {} bytes", bytes.size()));
}

Registration::~Registration() {
  const auto held = worker_->lock();
  ucp_mem_unmap(worker_->context(), memory_);
}

std::string Registration::remote_key() const {
  void* packed = nullptr;
  std::size_t size = 0;
  const LogCapture captured;
  const auto held = worker_->lock();
  captured.check(ucp_rkey_pack(worker_->context(), memory_, &packed, &size), "cannot make a remote key");
  const std::unique_ptr<void, void (*)(void*)> owner(packed, ucp_rkey_buffer_release);
  return {static_cast<const char*>(packed), size};
}

}  // namespace tenon::transport::ucx
