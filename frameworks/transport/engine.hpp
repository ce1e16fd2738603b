// What all the clients and servers of one context share.
#pragma once

#include <string>

#include <tenon/base/context.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/transport/component.hpp>
#include <tenon/transport/discovery.hpp>

#include "frameworks/transport/key.hpp"
#include "frameworks/transport/net/socket.hpp"
#include "frameworks/transport/params.hpp"
#include "frameworks/transport/weak_map.hpp"

namespace tenon::transport {

template <class T>
typename Param<T>::Value value_of(const Context& context, const Param<T>& param) {
  return context.get(Component::framework_name, param);
}

std::string fallback_warning(std::string_view loss, std::string_view cause, std::string_view component,
                             std::string_view instead);

struct Counters {
  Counter& connections;
  Counter& requests;
  Counter& direct;
  Counter& bytes_read;
  Counter& bytes_written;
  Counter& served;
  Counter& turned_away;
};

class Engine {
 public:
  explicit Engine(const Context& context);

  const Log& log;
  const Timeouts timeouts;
  const std::string job;
  /// Such a job may serve several tables under one name in turn, so its id alone does not tell whose a server is.
  const bool is_job_from_slurm;
  const Key key;
  const Counters counters;
  const sdk::Threads threads;
  io::Copiers& copiers;

  sdk::PerProcess<WeakMap<std::string, void>> peers;  ///< What lies behind each `Peer`, by address.
};

}  // namespace tenon::transport
