// The ranks of one launch, which start together and finish together.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/context.hpp>

#include "base/launch.hpp"

namespace tenon::detail {

/// One rank's part in it, for one thread. Rank 0 also runs the coordinator.
class TENON_API Group {
 public:
  /// What the coordinator has said so far.
  struct State {
    std::optional<std::string> servers{};  ///< Once all are ready: their addresses, with commas.
    std::optional<std::string> failure{};
    std::vector<std::string> frozen{};  ///< A line for each rank that was given up on. Only rank 0 hears of the others.
    bool is_over = false;               ///< All are done, or the launch has failed, or rank 0 is gone.
  };

  /// Waits for rank 0, and joins. Rank 0 listens on `host`. A launch of one rank needs neither a file nor a socket.
  /// `purpose` tells it from other groups of the same launch. Ranks that differ in it take longer to meet.
  Group(const Context& context, const Launch& launch, std::string_view purpose, std::string_view host);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  void report_ready(std::string_view address);
  void report_failure(std::string_view cause);
  void report_done();

  /// It never waits.
  const State& state();
  /// Readable when a message may have changed the state. It may be -1. Silence changes it too, so look every second.
  [[nodiscard]] int fd() const;
  /// Whether other ranks still depend on this one to hear how the launch has ended.
  [[nodiscard]] bool is_needed() const;

 private:
  struct Connection;

  std::unique_ptr<Connection> connection_;
  State state_;
};

}  // namespace tenon::detail
