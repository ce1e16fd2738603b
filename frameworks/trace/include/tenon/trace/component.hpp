// What a `trace` component provides: it shows when each gather ran, and what it waited for.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include <tenon/base/component.hpp>

namespace tenon::trace {

/// A stretch of one thread's time. Its texts are valid during the call only.
struct Span {
  std::string_view name{};     ///< "open", "gather", or the cause of a wait within one of those, such as "disk".
  std::string_view subject{};  ///< The table, or the owner that is waited for.
  std::chrono::steady_clock::time_point start{};
  std::uint64_t rows = 0;  ///< These two are known at the end.
  std::uint64_t bytes = 0;
};

/// Each `begin` is followed by its `end` on the same thread, and a thread's spans nest. Any number of threads call it
/// at once, in forked children too. A trace must never fail a gather.
class TENON_API Component : public tenon::Component {
 public:
  static constexpr std::string_view framework_name = "trace";
  static constexpr int framework_abi = 1;

  using tenon::Component::Component;

  virtual void begin(const Span& /*span*/) noexcept {}
  virtual void end(const Span& span) noexcept = 0;
};

TENON_API const Framework& framework();

}  // namespace tenon::trace
