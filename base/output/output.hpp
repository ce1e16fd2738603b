// Where a context's messages go.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <tenon/base/log.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/fork.hpp>

#include "base/output/verbosity.hpp"
#include "base/params/problem.hpp"

namespace tenon::detail {

/// For a daemon: from now on, lines on stderr and stdout are stamped as those in files are.
TENON_API void stamp_all_messages();
/// "2026-01-31T12:00:00.000Z [host:pid] " once that has been called, and else nothing.
TENON_API std::string console_stamp();

class Output {
 public:
  /// A `sink` replaces the destinations in `verbosity`. A file that cannot be opened is replaced by stderr.
  Output(std::string program, Verbosity verbosity, Sink sink, Problems& problems);

  void write(const Message& message) const;
  void warn(const Message& message) const;

  [[nodiscard]] Log make_log(std::string_view stream, int level) const { return {*this, stream, level}; }
  [[nodiscard]] int level() const { return verbosity_.level; }

 private:
  friend class tenon::Log;

  /// Messages on their way to the sink.
  struct Backlog {
    std::atomic<unsigned> pauses = 0;
    std::mutex mutex;
    std::vector<std::function<void()>> calls;
  };

  void pass_to_sink(const Message& message) const;
  void flush() const;
  /// `names_process` is for a line that is not stamped.
  void send(Level level, const std::string& text, bool names_process) const;
  [[nodiscard]] bool is_heard() const;

  std::string program_;
  Verbosity verbosity_;
  std::shared_ptr<const Sink> sink_;
  std::vector<Descriptor> files_;
  mutable sdk::PerProcess<Backlog> backlog_;
};

}  // namespace tenon::detail
