// Other processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/api.hpp>

namespace tenon::detail {

/// What cannot be read, because the process is gone or is another user's, is empty.
struct TENON_API Process {
  pid_t id = 0;
  pid_t parent = 0;
  std::string name{};
  std::string start_time{};  ///< With the id, it tells the process from every other since the node started.

  static Process with_id(pid_t id);
  /// This process first, then its parent, and so on.
  static std::vector<Process> lineage();
  static std::vector<pid_t> children();
  /// `root` first, then its children, theirs, and so on.
  static std::vector<pid_t> family(pid_t root);

  /// The last step of its executable's path. For a script, that is the interpreter.
  [[nodiscard]] std::string program() const;
  [[nodiscard]] std::vector<std::string> arguments() const;
  /// `NAME=VALUE` for each variable that it was started with.
  [[nodiscard]] std::vector<std::string> environment() const;
};

}  // namespace tenon::detail
