// What all the connections of one server share.
#pragma once

#include "frameworks/transport/engine.hpp"
#include "frameworks/transport/server/fences.hpp"
#include "frameworks/transport/server/regions.hpp"
#include "frameworks/transport/server/workers.hpp"
#include "frameworks/transport/weak_map.hpp"

namespace tenon::transport {

/// Who is connected, and through what. Thread-safe.
class ClientList {
 public:
  void enter(const void* connection, Client client) {
    const std::scoped_lock lock(mutex_);
    clients_[connection] = std::move(client);
  }

  void leave(const void* connection) {
    const std::scoped_lock lock(mutex_);
    clients_.erase(connection);
  }

  [[nodiscard]] std::vector<Client> all() const {
    const std::scoped_lock lock(mutex_);
    std::vector<Client> clients;
    clients.reserve(clients_.size());
    for (const auto& [connection, client] : clients_) {
      clients.push_back(client);
    }
    return clients;
  }

 private:
  mutable std::mutex mutex_;
  std::map<const void*, Client> clients_;
};

/// Which step of a Slurm job a server belongs to: the first that asks. Thread-safe.
class Reservation {
 public:
  /// Returns the step that has it now.
  std::string take(const std::string& step) {
    const std::scoped_lock lock(mutex_);
    return step_.empty() ? step_ = step : step_;
  }

 private:
  std::mutex mutex_;
  std::string step_;
};

struct Service {
  /// Sets up every component that works here.
  Service(const Context& context, std::uint64_t quota_bytes, const Reach& reach);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() { is_stopping = true; }

  /// Throws `Code::unavailable`, with the reason why this server does not have it.
  [[nodiscard]] const ServerTransport& carrier(std::string_view name) const;

  Engine& engine;
  const Identity identity;
  const std::string step;  ///< The one that started it, or nothing if any number of steps may use it.
  const std::size_t chunk;
  const unsigned threads;
  const Seconds stall_time;
  const Clock::time_point started = Clock::now();
  Workers workers;
  sdk::Budget quota;
  sdk::Budget batches;
  sdk::Budget stages;
  std::map<std::string, std::string, std::less<>> why_not;  ///< By component.
  std::vector<ServerTransport> carriers;
  Regions regions{carriers, engine.log, stall_time};
  ClientList clients;
  WeakMap<std::string, Fence> fences;  ///< By client. One lasts as long as any of its connections, however stale.
  Reservation reservation;
  TrafficMeter traffic;
  std::atomic<bool> is_stopping = false;
  sdk::TaskGroup probes{engine.threads, wire::max_channels};
};

}  // namespace tenon::transport
