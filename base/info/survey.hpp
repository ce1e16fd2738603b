// Probing every component in a child process.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/core.hpp"
#include "base/info/libraries.hpp"

namespace tenon::detail {

struct SurveyedComponent {
  const Contender* contender = nullptr;
  Candidate candidate{};
  std::vector<Library> libraries{};
  bool probe_died = false;  ///< It crashed, hung or exited, as it would have in an application.
};

struct SurveyedFramework {
  Selector* selector = nullptr;
  const Contender* winner = nullptr;  ///< Null where the choice is per use, or nothing is usable.
  std::vector<SurveyedComponent> components{};
  std::vector<std::string> layers{};  ///< As in `Selection`.

  /// Whether a program that needs the framework would find no component.
  [[nodiscard]] bool lacks_component() const {
    return (!selector->framework().optional || selector->has_include_list()) &&
           std::ranges::none_of(selector->contenders(), &Contender::can_win);
  }
};

using Survey = std::vector<SurveyedFramework>;

/// Probes the framework called `only`, or all. Afterwards `core` knows the verdicts, but has no components to use.
Survey take_survey(Core& core, std::string_view only = {});

}  // namespace tenon::detail
