// Running code that may crash or hang, side by side in child processes.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/api.hpp>

namespace tenon::detail {

/// Hands a string, which holds no NUL, from the child to the parent.
using Send = std::function<void(std::string_view)>;
using ChildJob = std::function<void(const Send&)>;

struct JobResult {
  std::vector<std::string> sent;
  std::string failure;  ///< Empty if the job returned; otherwise "crashed with SIGSEGV (...)" or the like.
};

/// Each job gets `limit` from its own start. What a job prints on stdout goes to stderr.
TENON_API std::vector<JobResult> run_in_children(const std::vector<ChildJob>& jobs,
                                                 std::chrono::duration<double> limit);
/// The same, with a limit for each job.
std::vector<JobResult> run_in_children(const std::vector<ChildJob>& jobs,
                                       const std::vector<std::chrono::duration<double>>& limits);

}  // namespace tenon::detail
