#include "utils/tenon/profile.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "frameworks/trace/ledger.hpp"
#include "utils/tenon/job_report.hpp"

namespace tenon::cli {
namespace {

constexpr int not_executable_status = 126;
constexpr int not_found_status = 127;
constexpr int signal_status = 128;

/// Before the command runs, so that a mistyped name does not cost a whole run.
sdk::Descriptor create(const std::string& path) {
  sdk::Descriptor file(path.empty() ? -1 : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (const int error = errno; !file && !path.empty()) {
    throw Error::from_errno(error, "cannot write " + sdk::printable(path));
  }
  return file;
}

void write(const sdk::Descriptor& file, const std::string& path, std::string_view text) {
  if (!sdk::write_all(file.get(), text)) {
    const int error = errno;
    throw Error::from_errno(error, "cannot write " + sdk::printable(path));
  }
}

/// Passes on the signals that are sent to this process. Those from a terminal reach the command by themselves.
int wait_for(pid_t child, const sigset_t& signals) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (siginfo_t info{}; sigwaitinfo(&signals, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL) {
      kill(child, info.si_signo);
    }
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : signal_status + WTERMSIG(status);
}

/// Returns an errno, or 0.
int start(std::vector<std::string> command, const sigset_t& mask, pid_t& child) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &mask);
  const int error = posix_spawnp(&child, words.front(), nullptr, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

int profile(const ProfileCommand& options, const Parameters& parameters) {
  const detail::Ledger ledger;
  if (ledger.path().empty()) {
    throw Error(Code::unavailable, "cannot make a memory file for the job's accounts; check ulimit -f");
  }
  const sdk::Descriptor json = create(options.json);
  const sdk::Descriptor trace = create(options.trace);
  setenv(detail::ledger_variable, ledger.path().c_str(), 1);
  for (const auto& [name, value] : parameters) {
    setenv(("TENON_MCA_" + name).c_str(), value.c_str(), 1);
  }
  if (trace) {
    setenv("TENON_MCA_trace_chrome_file", std::filesystem::absolute(options.trace).c_str(), 1);
  }

  sigset_t signals;
  sigset_t inherited;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    sigaddset(&signals, signal);
  }
  std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the status would be lost.
  pthread_sigmask(SIG_BLOCK, &signals, &inherited);
  const auto started = sdk::Clock::now();
  pid_t child = 0;
  if (const int error = start(options.command, inherited, child)) {
    fmt::print(stderr, "tenon: cannot run {}: {}\n", sdk::quote(options.command.front()), sdk::errno_text(error));
    return error == ENOENT ? not_found_status : not_executable_status;
  }
  const int status = wait_for(child, signals);

  const sdk::Seconds took = sdk::Clock::now() - started;
  const JobReport report = read_job(std::array{getpid()});
  fmt::print(stderr,
             "\ntenon profile: the command took {:.3g} s. Times below are sums over its threads and processes.\n\n{}",
             took.count(), job_as_text(report));
  if (json) {
    write(json, options.json, job_as_json(report));
  }
  if (trace && lseek(trace.get(), 0, SEEK_END) == 0) {
    write(trace, options.trace, "{\"traceEvents\":[]}\n");
  }
  return status;
}

}  // namespace tenon::cli
