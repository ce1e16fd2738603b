// Sending WebHDFS requests: finding the active NameNode, and going on to a DataNode.
#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <vector>

#include <tenon/sdk/http/client.hpp>
#include <tenon/sdk/http/url.hpp>

#include "escaping.hpp"
#include "failed_nodes.hpp"
#include "login.hpp"

namespace tenon::storage::hdfs {

struct Call {
  std::string method = "GET";
  std::string op{};
  http::Query query{};
  http::Body body{};  ///< For the DataNode.
  http::Receiver receiver{};

  [[nodiscard]] bool moves_data() const { return op == "OPEN" || op == "CREATE" || op == "APPEND"; }
};

/// Any thread may use it, also in a forked child.
class Cluster {
 public:
  Cluster(const http::Client& client, std::vector<std::string> name_nodes, Login::Settings login)
      : client_(&client), name_nodes_(std::move(name_nodes)), login_(client, std::move(login)) {}

  [[nodiscard]] const http::Client& client() const { return *client_; }
  [[nodiscard]] const std::string& address() const { return name_nodes_.front(); }
  [[nodiscard]] bool shares_a_name_node_with(const Cluster& other) const;

  /// One attempt: it throws a `http::Failure` unless the call succeeds. Each NameNode is tried until one is active.
  http::Response send(http::Attempts& attempts, const std::string& path, const Call& call) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Exchange {
    http::Request request;
    http::Response response;
  };

  /// Sets `data_node` to the host that it goes on to.
  http::Response send_once(http::Attempts& attempts, const std::string& path, const Call& call,
                           std::string& data_node) const;
  [[nodiscard]] Exchange ask_active(http::Attempts& attempts, const std::string& path, const Call& call) const;
  void require_active(std::size_t index) const;
  [[nodiscard]] Exchange ask(const std::string& name_node, const std::string& path, const Call& call) const;
  /// Points a redirected request at exactly `path`.
  void correct_path(http::Request& request, const std::string& path) const;

  const http::Client* client_;
  std::vector<std::string> name_nodes_;
  mutable Login login_;
  mutable std::atomic<std::size_t> active_ = 0;
  mutable std::vector<std::atomic<Clock::time_point>> trusted_until_{name_nodes_.size()};
  mutable std::atomic<unsigned> times_unready_ = 0;  // Since the last success.
  mutable FailedNodes failed_;
  mutable Escaping at_name_nodes_;
  mutable Escaping at_data_nodes_;
};

}  // namespace tenon::storage::hdfs
