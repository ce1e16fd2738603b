// The record of why each component won or lost.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/api.hpp>

namespace tenon {

enum class State {
  selected,
  available,     ///< It works here, but was outranked, or the choice is made per use.
  disqualified,  ///< It cannot work on this node.
  excluded,      ///< The framework's include or exclude list leaves it out.
  failed,        ///< It could not be loaded.
  untried,       ///< It was not loaded, since it could not have won or was not needed yet.
};

TENON_API std::string_view to_string(State state);

struct Candidate {
  std::string name{};
  State state = State::untried;
  int priority = 0;  ///< Its final rank if it works, or else the highest that it could have had.
  std::string reason{};
  std::string remedy{};                 ///< What would make it usable, if that is known.
  std::string path{};                   ///< Empty for a component that is linked in.
  std::vector<std::string> shadowed{};  ///< Files of the same name, later in the path.
  bool is_layer = false;
};

struct Selection {
  std::string framework{};
  std::string selected{};               ///< Empty where the choice is per use, or nothing is usable.
  std::vector<Candidate> candidates{};  ///< In the order in which they are tried.
  std::vector<std::string> layers{};    ///< Those that are turned on and usable, the outermost first.
};

}  // namespace tenon
