#include "utils/tenon/profile.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "base/launch.hpp"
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

/// A child that does nothing but receive signals. One that reaches it too was sent to the whole job, as a terminal or a
/// scheduler does, so the command already has it. The signals must be blocked.
class Witness {
 public:
  explicit Witness(const sigset_t& signals) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw Error::from_errno(errno, "cannot make a pipe");
    }
    seen_ = sdk::Descriptor(ends[0]);
    const sdk::Descriptor telling(ends[1]);
    if (id_ = fork(); id_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      prctl(PR_SET_NAME, "witness");  // So that `pkill tenon` passes it by.
      for (int signal = 0; sigwait(&signals, &signal) == 0 && sdk::write_all(telling.get(), "!");) {
      }
      _exit(0);
    }
  }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() {
    if (id_ > 0) {
      kill(id_, SIGKILL);
      waitpid(id_, nullptr, 0);
    }
  }

  [[nodiscard]] bool has_seen_one() const {
    constexpr int patience_ms = 250;
    pollfd told{.fd = seen_.get(), .events = POLLIN, .revents = 0};
    char mark = 0;
    return poll(&told, 1, patience_ms) > 0 && read(seen_.get(), &mark, 1) == 1;
  }

 private:
  sdk::Descriptor seen_;
  pid_t id_ = -1;
};

/// Passes on the signals that are sent to this process alone.
int wait_for(pid_t child, const sigset_t& signals, const Witness& witness, Stalls& stalls) {
  constexpr timespec between_looks{.tv_sec = 1, .tv_nsec = 0};
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (const int signal = sigtimedwait(&signals, nullptr, &between_looks); signal < 0) {
      stalls.look(read_job(std::array{getpid()}));
    } else if (signal != SIGCHLD && !witness.has_seen_one()) {
      kill(child, signal);
    }
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : signal_status + WTERMSIG(status);
}

/// Each of several ranks gets a file of its own, as in report.3.json.
std::string for_this_rank(std::filesystem::path path) {
  const auto launch = path.empty() ? std::nullopt : detail::Launch::find();
  if (launch && launch->size > 1 && !path.string().starts_with("/dev/")) {
    path.replace_extension(std::to_string(launch->rank) + path.extension().string());
  }
  return path;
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
  const std::string json_path = for_this_rank(options.json);
  const std::string trace_path = for_this_rank(options.trace);
  const sdk::Descriptor json = create(json_path);
  const sdk::Descriptor trace = create(trace_path);
  setenv(detail::ledger_variable, ledger.path().c_str(), 1);
  for (const auto& [name, value] : parameters) {
    setenv(("TENON_MCA_" + name).c_str(), value.c_str(), 1);
  }
  if (trace) {
    setenv("TENON_MCA_trace_chrome_file", std::filesystem::absolute(trace_path).c_str(), 1);
  }

  sigset_t signals;
  sigset_t inherited;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    sigaddset(&signals, signal);
  }
  std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the status would be lost.
  pthread_sigmask(SIG_BLOCK, &signals, &inherited);
  const Witness witness(signals);
  const auto started = sdk::Clock::now();
  pid_t child = 0;
  if (const int error = start(options.command, inherited, child)) {
    fmt::print(stderr, "tenon: cannot run {}: {}\n", sdk::quote(options.command.front()), sdk::errno_text(error));
    return error == ENOENT ? not_found_status : not_executable_status;
  }
  Stalls stalls;
  const int status = wait_for(child, signals, witness, stalls);

  const sdk::Seconds took = sdk::Clock::now() - started;
  JobReport report = read_job(std::array{getpid()});
  stalls.add_unfinished(report);
  fmt::print(stderr, "\ntenon profile: the command took {}. Times below are sums over its threads and processes.\n\n{}",
             time_text(took.count()), job_as_text(report));
  if (json) {
    write(json, json_path, job_as_json(report));
  }
  if (trace && lseek(trace.get(), 0, SEEK_END) == 0) {
    write(trace, trace_path, "{\"traceEvents\":[]}\n");
  }
  return status;
}

}  // namespace tenon::cli
