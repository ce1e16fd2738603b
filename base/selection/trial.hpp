// Loading one component and asking it for its rank.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <tenon/base/component.hpp>

#include "base/loading/catalog.hpp"

namespace tenon {

struct ComponentSetup {
  detail::Core* core;
  const detail::Instance* instance;
};

namespace detail {

struct Contender;

/// What a component is made as. A layer is made once for each component that it wraps. It lasts as long as the context.
struct Instance {
  const Contender* contender;
  Component* next = nullptr;             ///< Null unless it wraps one.
  const Contender* innermost = nullptr;  ///< Likewise.
};

struct Verdict {
  State state = State::failed;  ///< `available`, `disqualified` or `failed`.
  bool fault = false;
  std::optional<int> priority{};
  std::string reason{};
  std::string remedy{};
};

struct Trial {
  Verdict verdict{};
  std::unique_ptr<Component> component{};  ///< Only if it is available.
};

/// Runs the component's code in this process. Before each step `entering` is told its name, as in "in query()".
Trial try_component(Core& core, const Instance& instance, const std::function<void(std::string_view)>& entering);

}  // namespace detail
}  // namespace tenon
