#include "base/info/child_jobs.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <list>
#include <thread>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::detail {
namespace {

constexpr std::size_t max_children = 32;
constexpr std::size_t max_answer_bytes = 16U << 20U;
constexpr std::string_view finished_mark = "\x04";
constexpr std::chrono::microseconds poll_interval(250);

std::string describe_end(int status) {
  if (!WIFSIGNALED(status)) {
    return fmt::format("ended the process with exit status {}", WEXITSTATUS(status));
  }
  const int signal = WTERMSIG(status);
  const char* const name = signal == SIGSEGV   ? "SIGSEGV"
                           : signal == SIGBUS  ? "SIGBUS"
                           : signal == SIGABRT ? "SIGABRT"
                           : signal == SIGILL  ? "SIGILL"
                           : signal == SIGFPE  ? "SIGFPE"
                                               : "a signal";
  return fmt::format("crashed with {} (signal {}, {})", name, signal, strsignal(signal));
}

/// Children that have finished their jobs. The kernel takes tens of milliseconds to end one that has used AIO, and the
/// report need not wait for that.
struct Ending {
  Ending() = default;
  Ending(const Ending&) = delete;
  Ending& operator=(const Ending&) = delete;
  ~Ending() {
    const auto deadline = Clock::now() + std::chrono::seconds(1);  // One that is stuck in a driver may never end.
    for (reap(); !children.empty() && Clock::now() < deadline; reap()) {
      std::this_thread::sleep_for(poll_interval);
    }
  }

  void reap() {
    std::erase_if(children, [](pid_t it) { return waitpid(it, nullptr, WNOHANG) != 0; });
  }

  std::vector<pid_t> children;
} ending;

/// One job's process. It answers into a memory file, which unlike a pipe never fills and is not held open by
/// whatever the job may have started.
class Child {
 public:
  Child(const ChildJob& job, Seconds limit, JobResult& result)
      : answers_(memfd_create("probe", MFD_CLOEXEC)), limit_(limit), result_(&result) {
    pid_ = answers_ ? fork() : -1;
    if (pid_ < 0) {
      throw Error::from_errno(errno, "cannot start a process to probe a component");
    }
    if (pid_ == 0) {
      run(job);
    }
    setpgid(pid_, pid_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() = default;

  /// Whether it is over, in which case the result is filled in.
  bool poll() {
    if (has_finished()) {
      kill(-pid_, SIGKILL);
      ending.reap();
      ending.children.push_back(pid_);
      collect();
      return true;
    }
    siginfo_t ended{};
    waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT);
    const bool late = ended.si_pid == 0 && Clock::now() - start_ > limit_;
    if (ended.si_pid == 0 && !late) {
      return false;
    }
    kill(-pid_, SIGKILL);
    int status = 0;
    // One that is stuck in a driver may never die, so it is not waited for.
    waitpid(pid_, &status, late ? WNOHANG : 0);
    if (!collect()) {
      result_->failure = late ? fmt::format("timed out after {} s", limit_.count()) : describe_end(status);
    }
    return true;
  }

 private:
  [[noreturn]] void run(const ChildJob& job) noexcept {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    signal(SIGTTOU, SIG_IGN);  // Its own process group is in the background, and may write to the terminal.
    dup2(STDERR_FILENO, STDOUT_FILENO);
    const Send send = [this](std::string_view text) { write_all(answers_.get(), std::string(text) + '\0'); };
    job(send);
    send(finished_mark);
    _exit(0);
  }

  [[nodiscard]] bool has_finished() const {
    std::array<char, 2> last{};
    struct stat status{};
    return fstat(answers_.get(), &status) == 0 && status.st_size >= 2 &&
           pread(answers_.get(), last.data(), 2, status.st_size - 2) == 2 && last == std::array{finished_mark[0], '\0'};
  }

  /// Whether the job got to its end.
  bool collect() {
    lseek(answers_.get(), 0, SEEK_SET);
    const std::string bytes = read_all(answers_.get(), "a probe's answer", max_answer_bytes);
    for (std::size_t at = 0, end = 0; (end = bytes.find('\0', at)) != std::string::npos; at = end + 1) {
      if (bytes.compare(at, end - at, finished_mark) == 0) {
        return true;
      }
      result_->sent.push_back(bytes.substr(at, end - at));
    }
    return false;
  }

  Descriptor answers_;
  Seconds limit_;
  JobResult* result_;
  pid_t pid_ = -1;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

std::vector<JobResult> run_in_children(const std::vector<ChildJob>& jobs, Seconds limit) {
  return run_in_children(jobs, std::vector(jobs.size(), limit));
}

std::vector<JobResult> run_in_children(const std::vector<ChildJob>& jobs, const std::vector<Seconds>& limits) {
  std::fflush(nullptr);
  const auto on_child = signal(SIGCHLD, SIG_DFL);  // Were it ignored, as some daemons leave it, statuses would be lost.
  std::vector<JobResult> results(jobs.size());
  std::list<Child> running;
  for (std::size_t next = 0; next < jobs.size() || !running.empty();) {
    for (; next < jobs.size() && running.size() < max_children; ++next) {
      running.emplace_back(jobs[next], limits[next], results[next]);
    }
    if (running.remove_if(std::mem_fn(&Child::poll)) == 0) {
      sleep_unless_interrupted(poll_interval);
    }
  }
  signal(SIGCHLD, on_child);
  return results;
}

}  // namespace tenon::detail
