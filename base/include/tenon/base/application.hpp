// What a context is made from: an application's name, directories and frameworks.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/api.hpp>
#include <tenon/base/param.hpp>
#include <tenon/base/topology.hpp>

namespace tenon {

class Component;
class Context;
struct ComponentSetup;

/// Where a product's files are, and what they are called.
struct Installation {
  std::string name{};           ///< "myapp" gives `MYAPP_MCA_*`, `myapp-mca-params.conf`, `myapp_FRAMEWORK_NAME.so`.
  std::string version{};        ///< For `--version`.
  std::string component_dir{};  ///< What `SYSTEM_DEFAULT` stands for.
  std::string config_dir{};     ///< Holds the site's parameter files.
};

/// Tenon's own, found from where its library lies, so that an installed tree can be moved.
TENON_API const Installation& tenon_installation();

struct Application;
struct Framework;

/// A framework that another needs: its address, or the function that gives it, such as `tenon::io::framework`.
class Dependency {
 public:
  constexpr Dependency(const Framework* framework) : framework_(framework) {}  // NOLINT(google-explicit-constructor)
  constexpr Dependency(const Framework& (*function)()) : get_(function) {}     // NOLINT(google-explicit-constructor)

  [[nodiscard]] const Framework& get() const { return get_ != nullptr ? get_() : *framework_; }

 private:
  const Framework* framework_ = nullptr;
  const Framework& (*get_)() = nullptr;
};

/// Hardware that a node should have a component for.
struct ServedHardware {
  Hardware hardware;        ///< That component's manifest has the same name for it.
  std::string_view remedy;  ///< For a node that has none.
};

/// A kind of component. Frameworks have static storage duration.
struct Framework {
  std::string_view name{};
  int abi = 1;  ///< The interface's `framework_abi`. Components built for another number are refused.
  std::string_view summary{};
  bool per_use = false;                 ///< Chosen anew for each key, not once for the context.
  std::span<const ParamInfo> params{};  ///< Users put `<name>_base_` before each.
  /// Set by a framework that other applications may list. Its home's components and site files then still apply.
  const Installation& (*home)() = nullptr;
  std::span<const Dependency> needs{};  ///< An application that lists this framework gets those too.
  std::span<const ServedHardware> hardware{};
  /// For the info tool's `--check`: a line for each thing that its parameters name and that is broken on this node.
  std::vector<std::string> (*check)(const Context&) = nullptr;
  bool optional = false;  ///< It is normal that no component is usable.
  /// With `home`: all the frameworks there, whose hardware the sections of the home's files may name.
  const Application& (*siblings)() = nullptr;
};

/// A component that is part of the program. `TENON_LINKED_COMPONENT` defines one.
struct LinkedComponent {
  std::string_view manifest;
  std::unique_ptr<Component> (*create)(const ComponentSetup&);
};

struct Application {
  Installation installation{};
  std::vector<const Framework*> frameworks{};
  std::vector<LinkedComponent> components{};  ///< These shadow DSOs of the same name.
};

/// Tenon with all its frameworks. It is in libtenon, so a program that links only libtenon-base describes its own.
TENON_API const Application& tenon_application();

}  // namespace tenon
