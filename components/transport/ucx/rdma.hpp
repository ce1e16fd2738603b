// Both ends of gets and puts that the adapter carries out.
#pragma once

#include <deque>

#include <tenon/sdk/mapping.hpp>

#include "worker.hpp"

namespace tenon::transport::ucx {

/// A server's part.
class RdmaExporter {
 public:
  explicit RdmaExporter(Worker& worker) : worker_(&worker) {}

  std::unique_ptr<Export> publish(sdk::Mapping memory, bool writable);

 private:
  class Pinned;

  /// UCX imitates RDMA on a path that has none, and then obeys a late request for memory that is gone, and crashes. So
  /// such addresses stay mapped, to nothing, for longer than TCP goes on repeating itself.
  void quarantine(sdk::Mapping memory);

  Worker* worker_;
  std::mutex mutex_;
  std::deque<std::pair<Deadline, sdk::Mapping>> quarantined_;
};

/// What one of UCX's calls returned. Use and destroy it under the worker's lock.
class Request {
 public:
  explicit Request(ucs_status_ptr_t request) : request_(request) {}
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request() {
    if (UCS_PTR_IS_PTR(request_)) {
      ucp_request_free(request_);
    }
  }

  /// `UCS_INPROGRESS` for as long as its buffer is in use.
  [[nodiscard]] ucs_status_t status() const {
    return UCS_PTR_IS_PTR(request_) ? ucp_request_check_status(request_) : UCS_PTR_STATUS(request_);
  }

 private:
  ucs_status_ptr_t request_;
};

/// A client's way to one export. Make, use and destroy it under the worker's lock. Its calls give what a `Request`
/// takes.
class RdmaAccess {
 public:
  RdmaAccess(ucp_ep_h endpoint, std::string_view key);
  RdmaAccess(const RdmaAccess&) = delete;
  RdmaAccess& operator=(const RdmaAccess&) = delete;
  ~RdmaAccess() { ucp_rkey_destroy(key_); }

  ucs_status_ptr_t get(ucp_ep_h endpoint, std::uint64_t offset, std::span<std::byte> into) const {
    return ucp_get_nbx(endpoint, into.data(), into.size(), base_ + offset, key_, &plain);
  }
  ucs_status_ptr_t put(ucp_ep_h endpoint, std::uint64_t offset, std::span<const std::byte> from) const {
    return ucp_put_nbx(endpoint, from.data(), from.size(), base_ + offset, key_, &plain);
  }
  /// Once this and the puts before it have ended, their bytes are in the owner's memory.
  static ucs_status_ptr_t flush(ucp_ep_h endpoint) { return ucp_ep_flush_nbx(endpoint, &plain); }

 private:
  static constexpr ucp_request_param_t plain{};

  std::uint64_t base_ = 0;
  ucp_rkey_h key_ = nullptr;
};

}  // namespace tenon::transport::ucx
