// One instance of UCX: its context, its worker, and the memory registered with it.
#pragma once

#include <ucp/api/ucp.h>

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <tenon/transport/component.hpp>

#include "memlock_reservation.hpp"
#include "startup.hpp"

namespace tenon::transport::ucx {

/// What a client gives as its address, since the server never connects to it.
inline constexpr std::string_view client_address = "rdma";

class Worker {
 public:
  explicit Worker(const Ports& ports);

  /// Hold it around every call that uses `get()`, or an endpoint, key or request of this worker.
  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
  [[nodiscard]] ucp_worker_h get() const { return worker_.get(); }
  [[nodiscard]] ucp_context_h context() const { return context_.get(); }
  [[nodiscard]] const std::string& address() const { return address_; }

  /// Call it before connecting. Over a port that has gone down, that would take a timeout, or abort on Soft-RoCE.
  void require_an_active_port() const;

  /// Lets go of `held` and sleeps, until there may be progress to make or `milliseconds` have passed.
  void sleep(std::unique_lock<std::mutex>& held, int milliseconds);

 private:
  Ports ports_;
  MemlockReservation reservation_;
  std::mutex mutex_;
  UcxContext context_{nullptr, ucp_cleanup};
  std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)> worker_{nullptr, ucp_worker_destroy};
  std::string address_;
  int events_ = -1;
};

/// Pinned memory.
class Registration {
 public:
  Registration(Worker& worker, std::span<std::byte> bytes, unsigned remote_access);
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

  /// What a peer needs to reach it.
  [[nodiscard]] std::string remote_key() const;

 private:
  Worker* worker_;
  MemlockReservation reservation_;
  ucp_mem_h memory_ = nullptr;
};

}  // namespace tenon::transport::ucx
