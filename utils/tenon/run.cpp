#include "utils/tenon/run.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>

#include <fmt/core.h>

#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

#include "base/os/standard_streams.hpp"
#include "frameworks/table/serving/part.hpp"
#include "frameworks/transport/group/group.hpp"
#include "frameworks/transport/launch_servers.hpp"

namespace tenon::cli {
namespace {

constexpr int failure_status = 1;
constexpr int signal_status = 128;

void say(std::string_view text) { detail::print_message(STDERR_FILENO, fmt::format("tenon: {}\n", text)); }

/// Blocks the signals that are passed on, so that they can be read from the descriptor.
sdk::Descriptor catch_signals() {
  sigset_t caught;
  sigemptyset(&caught);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU}) {
    sigaddset(&caught, signal);
  }
  pthread_sigmask(SIG_BLOCK, &caught, nullptr);
  sdk::Descriptor fd(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
  return fd ? std::move(fd) : throw Error::from_errno(errno, "cannot make a signalfd");
}

/// A signal that is ignored, as under nohup, stays so.
bool asks_to_stop(int signal) {
  struct sigaction action{};
  return is_stop_signal(signal) && sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN;
}

std::string purpose_of(const RunCommand& command) {
  std::vector<std::string> words = command.command;
  for (const ServedTable& table : command.tables) {
    words.push_back(table.name + "=" + sdk::join(table.sources));
  }
  return sdk::join(words, "\n");
}

/// A shell goes on with its loop unless the command that Ctrl-C hit has died of it.
[[noreturn]] void die_of_ctrl_c() {
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  _exit(signal_status + SIGINT);
}

/// One rank, from joining the others until all their commands have ended.
class Rank {
 public:
  Rank(Context context, const RunCommand& command, Supervisor& supervisor)
      : context_(std::move(context)), command_(&command), supervisor_(&supervisor) {}

  int run() {
    try {
      start_serving();
    } catch (const Error& error) {
      return fail_to_start(error.code() == Code::interrupted ? Cause() : Cause(error.what()), failure_status);
    } catch (const std::bad_alloc&) {
      return fail_to_start("out of memory", failure_status);
    }
    is_running_ = true;
    supervisor_->start();
    wait_until([&] { return supervisor_->outcome() || others_failure(); });
    is_running_ = false;
    const auto outcome = supervisor_->outcome();
    if (!outcome) {
      return fail_to_start(std::nullopt, failure_status);
    }
    if (outcome->exec_error != 0) {
      return fail_to_start(
          fmt::format("cannot run {}: {}", sdk::quote(command_->command.front()), sdk::errno_text(outcome->exec_error)),
          outcome->status);
    }
    return group_ ? serve_the_others(*group_, outcome->status) : outcome->status;
  }

  [[nodiscard]] bool saw_ctrl_c() const { return saw_ctrl_c_; }

 private:
  using Cause = std::optional<std::string>;

  void start_serving() {
    const auto before =
        sdk::set_interrupt_check({[](void* it) { return static_cast<Rank*>(it)->must_stop() ? 1 : 0; }, this});
    const sdk::ScopeExit restore([&] { sdk::set_interrupt_check(before); });
    launch_ = detail::Launch::find().value_or(detail::Launch());
    const std::string usual = launch_.is_on_one_node ? "127.0.0.1:0" : "0.0.0.0:0";
    const std::string listen = command_->listen.empty() ? usual : command_->listen;
    detail::Group& group = group_.emplace(context_, launch_, purpose_of(*command_), listen);
    transport::Server& server =
        server_.emplace(context_, transport::ServerOptions{.listen = listen, .announce = false});
    ServeOptions options = command_->options;
    (command_->partition ? options.partition : options.shard) = Part{launch_.rank, launch_.size};
    for (const ServedTable& table : command_->tables) {
      if (launch_.size == 1) {  // Its one part would pass for the whole table, even without --partition.
        detail::refuse_parts_left_out(context_, table.sources, launch_.size);
      }
      serve_table(server, table, options);
    }
    server.start();
    group.report_ready(server.address());
    wait_until([&] { return must_stop() || group.state().servers; });
    const auto& servers = group.state().servers;
    if (must_stop() || !servers) {
      throw Error(Code::interrupted, "interrupted");
    }
    supervisor_->set_variable("TENON_MCA_transport_base_launch=" + detail::list_servers(server, *servers));
  }

  /// With no cause of its own, a signal or another rank's failure has stopped this rank.
  int fail_to_start(const Cause& own, int status) {
    if (const auto failure = others_failure()) {
      say(own.value_or(*failure));
    } else {
      const std::string cause = own.value_or(fmt::format("it got signal {}", stop_signal_));
      say(launch_.size == 1 ? cause : fmt::format("rank {}: {}", launch_.rank, cause));
      if (group_) {
        group_->report_failure(cause);
      }
    }
    status = stop_signal_ != 0 ? signal_status + stop_signal_ : status;
    server_.reset();
    wait_until([&] { return !group_ || (group_->state().is_over && !group_->is_needed()) || stop_signal_ != 0; }, true);
    return status;
  }

  int serve_the_others(detail::Group& group, int status) {
    group.report_done();
    if (status != 0 && command_->fail_fast) {
      return status;
    }
    if (status != 0 && launch_.size > 1) {
      say(
          fmt::format("rank {}: {} has ended with status {}; serving until the other ranks' commands have ended, since "
                      "--fail-fast is not given",
                      launch_.rank, sdk::quote(command_->command.front()), status));
    }
    wait_until([&] { return group.state().is_over || stop_signal_ != 0; });
    wait_until([&] { return !group.is_needed() || stop_signal_ != 0; }, true);
    if (const auto failure = others_failure()) {
      say(*failure);
      return status != 0 ? status : failure_status;
    }
    return status == 0 && frozen_told_ != 0 ? failure_status : status;
  }

  std::optional<std::string> others_failure() { return group_ ? group_->state().failure : std::nullopt; }

  void tell_of_frozen_ranks() {
    while (group_ && frozen_told_ < group_->state().frozen.size()) {
      say(group_->state().frozen[frozen_told_++] + "; no longer waiting for it");
    }
  }

  bool must_stop() {
    take_signals();
    return stop_signal_ != 0 || others_failure();
  }

  void take_signals() {
    for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
      const auto signal = static_cast<int>(info.ssi_signo);
      const bool is_from_keyboard = info.ssi_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
      saw_ctrl_c_ |= is_from_keyboard && signal == SIGINT;
      if (is_running_ && !is_from_keyboard) {  // The terminal has sent that one to the command too.
        supervisor_->send_signal(signal);
      } else if (!is_running_ && asks_to_stop(signal)) {
        stop_signal_ = signal;
      }
    }
  }

  /// With `polling`, for a condition that no descriptor announces.
  template <class Condition>
  void wait_until(Condition holds, bool polling = false) {
    constexpr int polling_ms = 5;
    constexpr int usual_ms = 1000;
    const sdk::ScopeExit tell([this] { tell_of_frozen_ranks(); });
    while (take_signals(), tell_of_frozen_ranks(), !holds()) {
      std::array<pollfd, 3> watched{{{signals_.get(), POLLIN, 0},
                                     {group_ ? group_->fd() : -1, POLLIN, 0},
                                     {is_running_ ? supervisor_->fd() : -1, POLLIN, 0}}};
      poll(watched.data(), watched.size(), polling ? polling_ms : usual_ms);
    }
  }

  Context context_;
  const RunCommand* command_;
  Supervisor* supervisor_;
  sdk::Descriptor signals_ = catch_signals();
  detail::Launch launch_;
  std::optional<detail::Group> group_;
  std::optional<transport::Server> server_;
  bool is_running_ = false;
  bool saw_ctrl_c_ = false;
  std::size_t frozen_told_ = 0;
  int stop_signal_ = 0;
};

}  // namespace

int run(const Context& context, const Parameters& parameters, const RunCommand& command, Supervisor& supervisor) {
  std::signal(SIGPIPE, SIG_IGN);
  for (const auto& [name, value] : parameters) {
    supervisor.set_variable(fmt::format("TENON_MCA_{}={}", name, value));
  }
  auto rank = std::make_unique<Rank>(context, command, supervisor);
  const int status = rank->run();
  if (status == signal_status + SIGINT && rank->saw_ctrl_c()) {
    rank.reset();
    die_of_ctrl_c();
  }
  return status;
}

}  // namespace tenon::cli
