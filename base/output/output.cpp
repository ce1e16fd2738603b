#include "base/output/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>

#include <fmt/core.h>

#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

#include "base/os/standard_streams.hpp"
#include "base/os/thread_exit.hpp"
#include "base/output/once_per_node.hpp"

namespace tenon {
namespace detail {
namespace {

bool leads_somewhere(int fd) {
  struct stat target{};
  struct stat null{};
  return is_standard_stream(fd) && fstat(fd, &target) == 0 &&
         !(S_ISCHR(target.st_mode) && stat("/dev/null", &null) == 0 && target.st_rdev == null.st_rdev);
}

std::atomic<bool> stamps_all = false;

std::string process_name() { return fmt::format("[{}:{}] ", host_name(), getpid()); }

// Not gmtime, which takes a lock that a forked child may find held.
std::string stamp() {
  using namespace std::chrono;
  const auto now = floor<milliseconds>(system_clock::now());
  const year_month_day date(floor<days>(now));
  const hh_mm_ss time(now - floor<days>(now));
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z {}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, time.hours().count(), time.minutes().count(), time.seconds().count(),
                     time.subseconds().count(), process_name());
}

/// So that the lines of a long message can still be told apart from those of other processes.
std::string stamped(std::string_view text) {
  std::string lines;
  for (const std::string start = stamp(); !text.empty();) {
    lines += fmt::format("{}{}\n", start, take_line(text));
  }
  return lines;
}

}  // namespace

void stamp_all_messages() { stamps_all = true; }

std::string console_stamp() { return stamps_all ? stamp() : ""; }

Output::Output(std::string program, Verbosity verbosity, Sink sink, Problems& problems)
    : program_(std::move(program)),
      verbosity_(std::move(verbosity)),
      sink_(sink ? std::make_shared<const Sink>(std::move(sink)) : nullptr) {
  if (sink_) {
    return;
  }
  for (const std::string& path : verbosity_.files) {
    if (Descriptor file{open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)}) {
      files_.push_back(std::move(file));
    } else {
      const std::string cause = errno_text(errno);
      problems.push_back({Severity::warning, fmt::format("mca_base_verbose: cannot write to {}: {}; using stderr",
                                                         printable(path), cause)});
      verbosity_.to_stderr = true;
    }
  }
}

void Output::write(const Message& message) const {
  if (sink_) {
    pass_to_sink(message);
  } else {
    send(message.level, fmt::format("{} {}: {}\n", program_, message.stream, message.text), true);
  }
}

void Output::warn(const Message& message) const {
  const std::string line = fmt::format("{}: {}\n", program_, message.text);
  if (sink_) {
    pass_to_sink(message);
  } else if (is_heard()) {  // A rank that nobody hears must not speak for the node.
    once_per_node(line, [&] { send(message.level, line, false); });
  }
}

void Output::pass_to_sink(const Message& message) const {
  auto call = [sink = sink_, level = message.level, stream = std::string(message.stream),
               text = std::string(message.text)] {
    try {
      (*sink)({level, stream, text});
    } catch (...) {  // A failed report must not fail the work that it reports on.
      sleep_forever_if_thread_exits();
    }
  };
  if (Backlog& backlog = backlog_.get(); backlog.pauses != 0) {
    const std::scoped_lock lock(backlog.mutex);
    backlog.calls.emplace_back(std::move(call));
    return;
  }
  flush();
  SetupLock::outside(std::move(call));
}

void Output::flush() const {
  Backlog& backlog = backlog_.get();
  std::unique_lock lock(backlog.mutex);
  const auto calls = std::exchange(backlog.calls, {});
  lock.unlock();
  std::ranges::for_each(calls, SetupLock::outside);
}

bool Output::is_heard() const {
  return verbosity_.to_syslog || !files_.empty() || (verbosity_.to_stderr && leads_somewhere(STDERR_FILENO)) ||
         (verbosity_.to_stdout && leads_somewhere(STDOUT_FILENO));
}

// One write() a line, so that threads and ranks do not mix their messages.
void Output::send(Level level, const std::string& text, bool names_process) const {
  const std::string plain = names_process ? process_name() + text : text;
  const std::string full = stamps_all || !files_.empty() ? stamped(text) : "";
  const std::string& line = stamps_all ? full : plain;
  bool lost = false;
  for (const Descriptor& file : files_) {
    lost |= !write_all(file.get(), full);
  }
  if (verbosity_.to_stderr || lost) {
    print_message(STDERR_FILENO, line);
  }
  if (verbosity_.to_stdout) {
    print_message(STDOUT_FILENO, line);
  }
  if (verbosity_.to_syslog) {
    // No openlog(), whose settings belong to the application.
    syslog(level == Level::warn ? LOG_WARNING : verbosity_.syslog_priority, "%s%s%s", verbosity_.syslog_id.c_str(),
           verbosity_.syslog_id.empty() ? "" : ": ", plain.c_str());
  }
}

}  // namespace detail

void Log::write(Level level, std::string_view text) const {
  if (shows(level)) {
    output_->write({.level = level, .stream = stream_, .text = text});
  }
}

void Log::warn(std::string_view text) const { output_->warn({.level = Level::warn, .stream = stream_, .text = text}); }

Log::Pause::Pause(const Log& log) : output_(log.output_) { ++output_->backlog_.get().pauses; }

Log::Pause::~Pause() { --output_->backlog_.get().pauses; }

void Log::flush() const { output_->flush(); }

}  // namespace tenon
