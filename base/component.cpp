#include <fmt/core.h>

#include <tenon/base/component.hpp>
#include <tenon/sdk/nesting.hpp>

#include "base/core.hpp"

namespace tenon {

Component::Component(const ComponentSetup& setup)
    : core_(setup.core),
      instance_(setup.instance),
      name_(instance_->contender->full_name()),
      log_(&core_->configuration().log(name_)),
      param_prefix_(
          fmt::format("{}_{}_", instance_->contender->entry->framework->name, instance_->contender->entry->name)) {}

Component::~Component() = default;

const Component& Component::innermost() const noexcept {
  return instance_->next == nullptr ? *this : instance_->next->innermost();
}

std::string Component::stack() const {
  return instance_->contender->entry->name + (instance_->next == nullptr ? "" : " > " + instance_->next->stack());
}

Context Component::context() const { return core_->context(instance_); }

bool Component::is_requested() const noexcept { return instance_->contender->requested; }

Component& Component::next_component() const {
  if (instance_->next == nullptr) {
    throw Error(Code::invalid_argument,
                name_ + " wraps no component here: next() is for a layer, after its constructor and query()", 0, name_);
  }
  return *instance_->next;
}

Setting Component::setting(std::string_view param) const try {
  return core_->configuration().registry.at(param_prefix_ + std::string(param)).setting;
} catch (const Error&) {
  throw Error(Code::invalid_argument,
              fmt::format("{} reads the parameter '{}', which its declaration does not list", name_, param), 0, name_);
}

namespace {

constexpr unsigned most_nested = 32;
thread_local unsigned nested = 0;

}  // namespace

sdk::Nesting::Nesting(const std::string& component) {
  if (nested == most_nested) {
    throw Error(Code::unsupported,
                fmt::format("{} was called {} times within one call: it uses its own key with no other component for "
                            "that, or components use each other in a circle",
                            component, most_nested),
                0, component);
  }
  ++nested;
}

sdk::Nesting::~Nesting() { --nested; }

}  // namespace tenon
