#include "frameworks/transport/group/group.hpp"

#include <poll.h>

#include <atomic>
#include <filesystem>
#include <mutex>

#include <fmt/core.h>

#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/transport/engine.hpp"
#include "frameworks/transport/group/coordinator.hpp"

namespace tenon::detail {
namespace {

namespace wire = transport::wire;
using transport::Clock;
using transport::Seconds;
using transport::Timeouts;
using transport::value_of;
using transport::group::Channel;
using transport::group::Kind;

// For one try at an address, which may be that of a launch that was killed.
constexpr Seconds longest_try(10);
// For a rank 0 with the same purpose, before any will do: a rank's words may hold its number or its node's paths.
constexpr Seconds wait_for_same_purpose(2);
constexpr std::string_view file_prefix = "launch-";

/// Where rank 0 leaves its address: a file whose name starts with the prefix. The rest is new each time, so that no
/// node's cache can show an earlier launch's file in its place.
struct MeetingPoint {
  std::string directory;
  std::string prefix;
  std::string purpose;

  static MeetingPoint of(const Context& context, const Launch& launch, std::string_view purpose) {
    const std::string job = transport::job_of(context);
    if (launch.id.empty() && job.empty()) {
      throw Error(Code::invalid_argument,
                  fmt::format("this {} gives its launch no id; set transport_base_job to a name that no other running "
                              "job has",
                              launch.launcher));
    }
    const std::string directory = value_of(context, transport::params::rendezvous_dir);
    if (directory.empty() && environment("HOME").empty()) {
      throw Error(Code::bad_parameter, "the ranks have no place to meet; set transport_base_rendezvous_dir, or HOME");
    }
    return {directory.empty() ? fmt::format("{}/.tenon", environment("HOME")) : directory,
            fmt::format("{}{}-", file_prefix, digest(wire::pack(launch.launcher, launch.id, job, geteuid()))),
            digest(purpose) + "-"};
  }

  [[nodiscard]] std::vector<std::string> files(std::string_view start) const {
    std::vector<std::string> found;
    for (const std::string& name : list_directory(directory).names) {
      if (name.starts_with(start)) {
        found.push_back(directory + "/" + name);
      }
    }
    return found;
  }
};

struct Joined {
  Channel channel;
  Seconds timeout;  ///< Rank 0's, by which all ranks beat.
};

Joined join_through(const Threads& threads, const std::string& file, const Launch& launch, const Timeouts& timeouts) {
  const std::string text = read_file(file, wire::max_text);
  const auto lines = split(text, "\n");
  if (lines.size() < 2) {
    wire::malformed();
  }
  const Timeouts brief{std::min(timeouts.timeout, longest_try)};
  try {
    Channel channel(transport::Socket::connect(threads, transport::HostPort::parse(lines[0]), brief), timeouts);
    channel.send(Kind::join, wire::pack(lines[1], launch.rank, launch.size, host_name()));
    for (const auto deadline = brief.deadline(); wait_for_descriptor(channel.fd(), POLLIN, deadline);) {
      if (const auto answer = channel.try_receive(wire::max_greeting)) {
        if (answer->kind != Kind::welcome) {
          throw transport::Socket::closed();
        }
        return {std::move(channel), std::chrono::milliseconds(wire::Fields(answer->fields).number())};
      }
    }
    throw brief.exhausted();
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("it is not at {}: {}", printable(lines[0]), error.what()));
  }
}

/// Those of a rank 0 that was killed while it waited for the others.
void remove_stale_files(const Threads& threads, const MeetingPoint& point) {
  constexpr std::chrono::hours longest_wait(48);
  for (const std::string& file : point.files(file_prefix)) {
    std::error_code error;
    const auto written = std::filesystem::last_write_time(file, error);
    if (!error && std::filesystem::file_time_type::clock::now() - written > longest_wait) {
      unlink(file.c_str());
    }
  }
  for (const std::string& file : point.files(point.prefix)) {
    try {
      const std::string text = read_file(file, wire::max_text);
      transport::Socket::connect(threads, transport::HostPort::parse(text.substr(0, text.find('\n'))), {Seconds(1)});
    } catch (const Error& error) {
      if (error.native_code() == ECONNREFUSED) {
        unlink(file.c_str());
      }
    }
  }
}

Joined join_rank_0(const Threads& threads, const MeetingPoint& point, const Launch& launch, const Timeouts& timeouts) {
  std::string cause = fmt::format(
      "it has left no file in {}. If the nodes do not share that, set transport_base_rendezvous_dir to a directory "
      "that they do",
      printable(point.directory));
  const auto deadline = timeouts.deadline();
  auto last_without_others = Clock::now();
  for (Backoff backoff(Seconds(0.005), Seconds(0.25)); Clock::now() < deadline; backoff.sleep()) {
    std::vector<std::string> files = point.files(point.prefix + point.purpose);
    if (const auto others = point.files(point.prefix); others.empty() || !files.empty()) {
      last_without_others = Clock::now();
    } else if (Clock::now() - last_without_others > wait_for_same_purpose) {
      files = others;
    }
    for (const std::string& file : files) {
      try {
        return join_through(threads, file, launch, timeouts);
      } catch (const Error& error) {
        cause = error.code() == Code::interrupted ? throw : error.what();
      }
    }
  }
  throw Error(Code::timed_out, fmt::format("after {:g} s (transport_base_timeout), rank {} has not reached rank 0: {}",
                                           timeouts.timeout.count(), launch.rank, cause));
}

}  // namespace

struct Group::Connection {
  std::optional<transport::group::Coordinator> coordinator;
  std::optional<Channel> channel;
  Seconds timeout;
  std::mutex sending;
  std::atomic<unsigned> silent_beats = 0;
  Request beating;  // On a thread of its own, since this rank may be loading its part.

  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { beating.cancel(); }

  void take(Joined joined) {
    channel.emplace(std::move(joined.channel));
    timeout = joined.timeout;
  }

  [[noreturn]] void beat() {
    while (true) {
      sleep_unless_interrupted(timeout / transport::group::beats_per_timeout);
      send(Kind::alive);
      ++silent_beats;
    }
  }

  /// If the coordinator is gone, `state` says so.
  void send(Kind kind, std::string_view fields = {}) try {
    const std::scoped_lock lock(sending);
    if (channel) {
      channel->send(kind, fields);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
};

Group::Group(const Context& context, const Launch& launch, std::string_view purpose, std::string_view host) {
  if (launch.size == 1) {
    return;
  }
  const MeetingPoint point = MeetingPoint::of(context, launch, purpose);
  const Timeouts timeouts{Seconds(value_of(context, transport::params::timeout))};
  connection_ = std::make_unique<Connection>();
  if (launch.rank == 0) {
    remove_stale_files(context, point);
    const std::string file = point.directory + "/" + point.prefix + point.purpose + random_hex(16);
    transport::Listener listener(context, {transport::HostPort::parse(host).host, 0},
                                 value_of(context, transport::params::interface), timeouts.deadline());
    connection_->coordinator.emplace(context, std::move(listener), file, launch.size, timeouts);
    connection_->take(join_through(context, file, launch, timeouts));
  } else {
    connection_->take(join_rank_0(context, point, launch, timeouts));
  }
  connection_->beating = context.start([it = connection_.get()] { it->beat(); });
}

Group::~Group() = default;

void Group::report_ready(std::string_view address) {
  if (connection_) {
    connection_->send(Kind::ready, address);
  } else {
    state_.servers = address;
  }
}

void Group::report_failure(std::string_view cause) {
  if (connection_) {
    connection_->send(Kind::failed, cause.substr(0, wire::max_text));
  } else {
    state_.is_over = true;
  }
}

void Group::report_done() {
  if (connection_) {
    connection_->send(Kind::done);
  } else {
    state_.is_over = true;
  }
}

const Group::State& Group::state() {
  try {
    while (connection_ && connection_->channel && !state_.is_over) {
      auto message = connection_->channel->try_receive(wire::max_metadata);
      if (!message) {
        break;
      }
      connection_->silent_beats = 0;
      if (message->kind == Kind::frozen && connection_->coordinator) {
        state_.frozen.push_back(printable(message->fields));
      } else if (message->kind == Kind::start) {
        state_.servers = std::move(message->fields);
      } else if (message->kind == Kind::failed) {
        state_.failure = printable(message->fields);
      }
      state_.is_over = message->kind == Kind::failed || message->kind == Kind::finish;
    }
  } catch (const Error& error) {
    state_.is_over = true;
    if (!state_.servers) {
      state_.failure = fmt::format("rank 0 was lost before the launch had started: {}", error.what());
    }
  }
  if (connection_ && !connection_->coordinator && !state_.is_over &&
      connection_->silent_beats > transport::group::beats_per_timeout + 1) {
    const std::string cause = fmt::format("rank 0 is frozen: it has been silent for {:g} s (transport_base_timeout)",
                                          connection_->timeout.count());
    if (state_.servers) {
      state_.frozen.push_back(cause);
    } else {
      state_.failure = cause;
    }
    state_.is_over = true;
  }
  return state_;
}

int Group::fd() const {
  return connection_ && connection_->channel && !state_.is_over ? connection_->channel->fd() : -1;
}

bool Group::is_needed() const {
  return connection_ && connection_->coordinator && !connection_->coordinator->is_finished();
}

}  // namespace tenon::detail
