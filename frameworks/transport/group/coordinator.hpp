// The thread in rank 0 that keeps the ranks of a launch in step.
#pragma once

#include <atomic>
#include <list>
#include <vector>

#include "frameworks/transport/group/channel.hpp"
#include "frameworks/transport/net/listener.hpp"

namespace tenon::transport::group {

/// Once every rank is ready it tells them to start, and once each is done, gone or frozen, to finish. It passes the
/// first failure on to all, also to those that join later.
class Coordinator {
 public:
  /// `file` tells the other ranks the address and the secret. It is removed as soon as all have joined.
  Coordinator(const Context& context, Listener listener, std::string file, std::uint64_t size,
              const Timeouts& timeouts);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator();

  /// Whether every rank has been told how the launch has ended, or can no longer be.
  [[nodiscard]] bool is_finished() const { return finished_; }

 private:
  struct Member {
    Channel channel;
    std::optional<std::uint64_t> rank{};
    std::string host{};
    bool is_ready = false;
    bool is_done = false;
    bool has_input = true;
    unsigned silent_beats = 0;
  };

  void work();
  void wait_for_input();
  void accept_newcomers();
  /// Returns whether the connection goes on.
  bool listen_to(Member& member);
  void beat();
  /// Returns whether it has been silent for too long, and so counts as gone.
  bool give_up_on(Member& member);
  void handle(Member& member, const Message& message);
  void admit(Member& member, const Message& message);
  void note_done(Member& member);
  void fail(const std::string& cause);
  void broadcast(Kind kind, std::string_view fields = {});
  void stop_listening();
  [[nodiscard]] std::string absent_ranks() const;

  std::optional<Listener> listener_;
  std::string file_;
  std::string secret_;
  Timeouts timeouts_;
  Deadline join_deadline_ = timeouts_.deadline();
  Deadline next_beat_ = Clock::now();
  sdk::Descriptor stopping_;
  std::list<Member> members_;
  std::vector<bool> has_joined_;
  std::vector<std::string> addresses_;
  std::uint64_t joined_ = 0;
  std::uint64_t ready_ = 0;
  std::uint64_t done_ = 0;
  std::optional<std::string> failure_;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> finished_ = false;
  Request running_;
};

}  // namespace tenon::transport::group
