// A client's side: gets and puts.
//
// They go through pinned buffers of the component's own. So the client's memory is never pinned, which would count
// against the memlock limit and take it away from forked children, and a late answer can never land in it.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include <tenon/sdk/idle_pool.hpp>
#include <tenon/sdk/mapping.hpp>

#include "worker.hpp"

namespace tenon::transport::ucx {

/// One worker for all of a context's links, since each takes tens of megabytes on an adapter.
class ClientWorker {
  struct Buffer {
    explicit Buffer(Worker& worker);

    sdk::Mapping memory;
    Registration registration;
  };

 public:
  explicit ClientWorker(const Ports& ports);
  ~ClientWorker();

  /// Calls `use` with a pinned buffer. It is retired if `use` leaves `in_flight` set, as requests may still reach it.
  void with_buffer(const std::function<void(std::span<std::byte>, bool& in_flight)>& use);

  // These need the worker's lock.
  void note_broken(ucp_ep_h endpoint) { broken_.insert(endpoint); }
  void close(std::unique_lock<std::mutex>& held, ucp_ep_h endpoint);
  /// UCX keeps the connection of a closed endpoint, so sound ones are used again, or new ones would pile up.
  void keep_spare(std::unique_lock<std::mutex>& held, std::string host, ucp_ep_h endpoint);
  /// Null if there is none.
  ucp_ep_h take_spare(std::unique_lock<std::mutex>& held, const std::string& host);

  Worker worker;

 private:
  std::multimap<std::string, ucp_ep_h> spares_;
  std::set<ucp_ep_h> broken_;
  sdk::IdlePool<Buffer> buffers_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Buffer>> retired_;
};

/// Ranges that are smaller than `least_direct` on average are left to the owner to pack.
std::unique_ptr<Link> make_link(std::shared_ptr<ClientWorker> client, std::uint64_t least_direct);

}  // namespace tenon::transport::ucx
