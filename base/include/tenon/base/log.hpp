// Verbosity streams and warnings.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <tenon/base/api.hpp>

namespace tenon {

/// Open MPI's verbosity levels. A stream shows the messages at or below its own level.
enum class Level { none = -1, error = 0, component = 10, warn = 20, info = 40, trace = 60, debug = 80, max = 100 };

struct Message {
  Level level;
  std::string_view stream;  ///< A framework's name, or "base".
  std::string_view text;    ///< No prefix and no final newline. Valid during the call only.
};

/// Takes messages in place of stderr, files and syslog. Any thread may call it; what it throws is dropped.
/// It must not wait for, or destroy, anything of its context.
using Sink = std::function<void(const Message&)>;

namespace detail {
class Output;
}

/// One framework's stream. It is valid as long as its context.
class TENON_API Log {
 public:
  [[nodiscard]] bool shows(Level level) const noexcept { return static_cast<int>(level) <= level_; }
  void write(Level level, std::string_view text) const;
  /// For what the user must know: shown at every verbosity, and once per node in a parallel job.
  void warn(std::string_view text) const;

  /// While one lasts, no thread calls the context's sink. Its messages wait for the next one after that, or for
  /// `flush`. It is for work that the application's threads may wait for while they hold a lock that the sink takes.
  class TENON_API Pause {
   public:
    explicit Pause(const Log& log);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    const detail::Output* output_;
  };
  void flush() const;

 private:
  friend class detail::Output;
  Log(const detail::Output& output, std::string_view stream, int level)
      : output_(&output), stream_(stream), level_(level) {}

  const detail::Output* output_;
  std::string stream_;
  int level_;
};

}  // namespace tenon
