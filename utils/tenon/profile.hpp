// `tenon profile`
#pragma once

#include <string>
#include <vector>

#include <tenon/base/context.hpp>

namespace tenon::cli {

struct ProfileCommand {
  std::vector<std::string> command;
  std::string json;   ///< A file, or empty.
  std::string trace;  ///< Likewise.
};

/// Runs the command with `parameters` in its environment, and reports on stderr. Returns its status as a shell gives
/// it. Call it before any thread starts, and before this process changes anything that the command would inherit.
int profile(const ProfileCommand& options, const Parameters& parameters);

}  // namespace tenon::cli
