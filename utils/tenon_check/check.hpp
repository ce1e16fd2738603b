// What a conformance suite is made of.
#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <tenon/tenon.hpp>

#include "utils/tenon_check/sample_rows.hpp"
#include "utils/tenon_check/scratch.hpp"

namespace tenon::check {

/// The component under test.
struct Subject {
  std::string framework;
  std::string name;
  Parameters parameters{};
  std::string uri{};                 ///< A place to write for `storage`, and a sample for `table`.
  std::string scratch_parent = ".";  ///< Where local files go.

  bool is_layer = false;

  /// One that prefers it to all others, and prints nothing. The others stay, since it may use them.
  [[nodiscard]] Context context(Parameters more = {}) const;
};

/// What one check works with.
struct Run : Subject {
  Scratch scratch{scratch_parent};
  Random random{5};
};

/// It fails by throwing.
struct Check {
  std::string_view title;
  void (*body)(Run&);
  bool is_basic = false;  ///< If it fails, so would the rest.
};

using Suite = std::span<const Check>;

Suite accelerator_suite();
Suite cache_suite();
Suite codec_suite();
Suite io_suite();
Suite op_suite();
Suite storage_suite();
Suite table_suite();
Suite trace_suite();
Suite transport_suite();

/// Thrown by a check that does not apply to this component.
struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// `fault` says what is wrong unless `holds`.
void require(bool holds, std::string_view fault);
void require_equal(std::string_view got, std::string_view expected, std::string_view what);
/// `call`, which does `what`, must throw an `Error` with this code and with each of `phrases` in its message.
void require_error(std::string_view what, const std::function<void()>& call, Code code,
                   std::initializer_list<std::string_view> phrases = {});
/// Waits for what another thread does in its own time.
void require_eventually(const std::function<bool()>& holds, std::string_view fault);

/// These two throw what `body` throws.
void in_forked_child(const std::function<void()>& body);
void on_threads(unsigned count, const std::function<void(Random&)>& body);

}  // namespace tenon::check
