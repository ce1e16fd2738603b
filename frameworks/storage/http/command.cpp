#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/http/command.hpp>
#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::http {
namespace {

constexpr std::size_t max_output = 1U << 20U;
constexpr std::size_t longest_complaint = 500;

/// A file and not a pipe, which a helper that the program leaves running would hold open.
class Capture {
 public:
  Capture() : file_(memfd_create("tenon-keys", MFD_CLOEXEC)) {
    if (!file_) {
      throw Error::from_errno(errno, "cannot make a file for a program's output");
    }
  }

  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] bool is_full() const { return size() > max_output; }
  /// It leaves the file's position alone, which a program that still runs shares.
  [[nodiscard]] std::string text() const {
    std::string bytes(std::min(size(), max_output), '\0');
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(file_.get(), bytes.data(), bytes.size(), 0), 0)));
    return bytes;
  }

 private:
  [[nodiscard]] std::size_t size() const {
    struct stat status{};
    return fstat(file_.get(), &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
  }

  sdk::Descriptor file_;
};

pid_t spawn(std::vector<std::string>& words, const Capture& out, const Capture& errors) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  // Tenon's own threads block signals.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Error::from_errno(error, "cannot run " + sdk::quote(words.front()));
  }
  return child;
}

}  // namespace

std::vector<std::string> split_command(std::string_view line) {
  std::vector<std::string> words;
  char quote = 0;
  bool is_in_word = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (quote == 0 && (c == ' ' || c == '\t')) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) {
      words.emplace_back();
    }
    const bool escapes = c == '\\' && at + 1 < line.size() &&
                         (quote == 0 || (quote == '"' && (line[at + 1] == '"' || line[at + 1] == '\\')));
    if (escapes) {
      words.back() += line[++at];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0 || words.empty()) {
    throw Error(Code::bad_parameter, quote != 0 ? "a quote is not closed" : "it names no program");
  }
  if (words.front().find('=') < words.front().find('/')) {
    throw Error(Code::bad_parameter, "it runs without a shell, so put env before NAME=VALUE");
  }
  return words;
}

std::string run_command(std::vector<std::string> words, sdk::Seconds time_limit) {
  const Capture out;
  const Capture errors;
  const pid_t child = spawn(words, out, errors);
  int status = 0;  // It stays so where the application reaps children itself.
  bool has_ended = false;
  const sdk::ScopeExit stop([&] {
    if (!has_ended) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
    }
  });
  const auto deadline = sdk::Clock::now() + std::chrono::duration_cast<sdk::Clock::duration>(time_limit);
  const bool is_in_time = sdk::wait_until(deadline, [&](auto /*time*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    has_ended = waitpid(child, &status, WNOHANG) != 0;
    return has_ended || out.is_full() || errors.is_full();
  });
  if (out.is_full() || errors.is_full()) {
    throw Error(Code::bad_format, fmt::format("its output is larger than the limit of {} bytes", max_output));
  }
  std::string output = out.text();
  const std::string said = errors.text();
  if (is_in_time && status == 0) {
    return output;
  }
  const auto lines = sdk::split(said, "\n");
  const std::string ending = !is_in_time         ? fmt::format("has not ended in {:g} s", time_limit.count())
                             : WIFEXITED(status) ? fmt::format("exited with {}", WEXITSTATUS(status))
                                                 : fmt::format("died of signal {}", WTERMSIG(status));
  throw Error(is_in_time ? Code::permission_denied : Code::timed_out,
              fmt::format("{} {}{}", sdk::quote(words.front()), ending,
                          lines.empty() ? "" : ": " + sdk::printable(lines.back().substr(0, longest_complaint))));
}

}  // namespace tenon::storage::http
