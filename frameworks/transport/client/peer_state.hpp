// What lies behind a `Peer`, and behind the regions opened through it.
#pragma once

#include <tenon/sdk/request_queue.hpp>
#include <tenon/sdk/system.hpp>

#include "frameworks/transport/client/transfer.hpp"

namespace tenon::transport {

class [[gnu::visibility("hidden")]] Peer::Shared {
 public:
  Shared(Context owner, HostPort where);

  /// The present one, or else a new one. Threads that wait for the same attempt share its failure.
  std::shared_ptr<Session> session();

  /// Calls `work` with the session. If that ends because of another table's call, it goes on with the next one.
  template <class Work>
  auto with_session(std::uint64_t region, Work work) {
    while (true) {
      const std::shared_ptr<Session> used = session();
      try {
        return work(used);
      } catch (const Error& error) {
        if (error.code() != Code::io || !used->can_retry(region)) {
          throw;
        }
      }
    }
  }

  /// Runs `work`, and puts "cannot VERB ['REGION' at] ADDRESS" before its error.
  template <class Work>
  auto trying(std::string_view verb, std::string_view region, Work work) const try {
    const sdk::LongWait wait(engine.log, "for the server at", address);
    return work();
  } catch (const Error& error) {
    throw named(error, verb, region);
  }

  const Context context;
  const HostPort server;
  const std::string address;
  Engine& engine;

 private:
  struct Current {
    std::timed_mutex mutex;
    std::shared_ptr<Session> session;
    SessionName latest{.client = sdk::random_hex(wire::nonce_size)};
    std::atomic<unsigned> failures = 0;
    std::exception_ptr failure;
  };

  [[nodiscard]] Error named(const Error& error, std::string_view verb, std::string_view region) const;

  sdk::PerProcess<Current> current_;
};

class [[gnu::visibility("hidden")]] Region::Shared {
 public:
  /// A region as one session has it open.
  struct Binding {
    std::shared_ptr<Session> session;
    Opened opened;
  };

  Shared(std::shared_ptr<Peer::Shared> from, wire::Kind kind, std::string_view fields);

  /// Opens it again after a reconnection or a fork.
  std::shared_ptr<const Binding> binding(const std::shared_ptr<Session>& session);
  void transfer(const std::function<void(const Transfer&)>& work);
  void close();

  const std::shared_ptr<Peer::Shared> peer;
  RegionInfo info;
  Identity owner;
  bool is_mapped = false;
  sdk::RequestQueue requests{peer->context};

 private:
  struct Current {
    std::timed_mutex mutex;
    std::shared_ptr<const Binding> binding;
  };

  std::uint64_t id_ = 0;
  std::atomic<bool> closed_ = false;
  sdk::PerProcess<Current> current_;
};

}  // namespace tenon::transport
