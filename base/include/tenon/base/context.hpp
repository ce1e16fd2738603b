// The object that all of Tenon's state hangs off.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <typeindex>
#include <utility>
#include <vector>

#include <tenon/base/api.hpp>
#include <tenon/base/application.hpp>
#include <tenon/base/log.hpp>
#include <tenon/base/param.hpp>
#include <tenon/base/request.hpp>
#include <tenon/base/selection.hpp>
#include <tenon/base/topology.hpp>

namespace tenon {

namespace detail {
class Core;
struct Instance;
}  // namespace detail

/// Values by full parameter name, written as in a parameter file. Only the site's override file beats them.
using Parameters = std::map<std::string, std::string>;

using Counter = std::atomic<std::uint64_t>;

/// Parameters, components and threads. Contexts are independent of each other; copies share one state, which lasts
/// as long as any copy or anything opened through it. Every method is thread-safe and works in a forked child.
class TENON_API Context {
 public:
  /// Reads the parameter files, the environment and the manifests, once. No component is loaded yet.
  /// Throws `Code::bad_parameter`, naming every bad setting.
  explicit Context(const Application& application, const Parameters& parameters = {}, Sink sink = {});
  explicit Context(const Parameters& parameters, Sink sink = {})
      : Context(tenon_application(), parameters, std::move(sink)) {}
  explicit Context(std::initializer_list<Parameters::value_type> parameters, Sink sink = {})
      : Context(Parameters(parameters), std::move(sink)) {}
  Context() : Context(tenon_application()) {}

  /// A parameter's value and source, by its full name. Throws `Code::not_found`.
  [[nodiscard]] Setting setting(std::string_view name) const;

  /// The value of one of a framework's own parameters.
  template <class T>
  [[nodiscard]] typename Param<T>::Value get(std::string_view framework, const Param<T>& param) const {
    return param.read(setting(std::string(framework).append("_base_").append(param.name)));
  }

  /// The best usable component of `Interface`'s framework, among those that serve `key` if one is given, inside
  /// its layers. It lives as long as the context. Throws `Code::unavailable` with every candidate's reason.
  template <class Interface>
  [[nodiscard]] Interface& select(std::string_view key = {}) const {
    return static_cast<Interface&>(select_component(Interface::framework_name, Interface::framework_abi, key));
  }

  /// The same for a framework that is `optional`: null if no component is usable.
  template <class Interface>
  [[nodiscard]] Interface* select_if_any() const {
    return selection(Interface::framework_name).selected.empty() ? nullptr : &select<Interface>();
  }

  /// The component of that name. Throws `Code::not_found`, or `Code::unavailable` with its reason.
  template <class Interface>
  [[nodiscard]] Interface& select_named(std::string_view name) const {
    return static_cast<Interface&>(named_component(Interface::framework_name, Interface::framework_abi, name));
  }

  /// For a choice that depends on more than this node: the best usable component whose name is not in `tried`, or null.
  /// Its name is added to `tried`. Those that rank below it are not loaded.
  template <class Interface>
  [[nodiscard]] Interface* select_next(std::vector<std::string>& tried) const {
    return static_cast<Interface*>(next_component(Interface::framework_name, Interface::framework_abi, tried));
  }

  /// Every usable component, best first.
  template <class Interface>
  [[nodiscard]] std::vector<Interface*> select_all() const {
    std::vector<Interface*> all;
    std::vector<std::string> tried;
    do {
      all.push_back(select_next<Interface>(tried));
    } while (all.back() != nullptr);
    all.pop_back();
    return all;
  }

  /// The keys that a framework's components declare, those of the best first. It loads none.
  [[nodiscard]] std::vector<std::string> keys(std::string_view framework) const;

  /// Why each component won or lost. It opens the framework, and does not throw when nothing is usable.
  [[nodiscard]] Selection selection(std::string_view framework) const;

  /// A framework's stream, or that of a "framework/component".
  [[nodiscard]] const Log& log(std::string_view framework) const;

  /// Discovered on first use, which takes some milliseconds.
  [[nodiscard]] const Topology& topology() const;

  /// What the frameworks have done so far, by names such as "io.direct_reads". The names may change.
  [[nodiscard]] std::map<std::string, std::uint64_t> counters() const;
  /// One of them, which starts at 0 and lasts as long as the context.
  [[nodiscard]] Counter& counter(std::string_view name) const;

  /// The context's one T, for a framework's state. It is made from the context on first use, and destroyed before the
  /// components are. T must not keep a copy of the context, which would then never end.
  template <class T>
  [[nodiscard]] T& state() const {
    return *static_cast<T*>(state(typeid(T), [this] { return std::make_shared<T>(Context(core_)); }));
  }

  /// Runs `work` on one of the context's threads. The request's `wait` throws what it throws, and `cancel` ends its
  /// waits in <tenon/sdk/wait.hpp>.
  [[nodiscard]] Request start(std::function<void()> work) const;

 private:
  friend class detail::Core;
  explicit Context(std::shared_ptr<detail::Core> core, const detail::Instance* user = nullptr)
      : core_(std::move(core)), user_(user) {}

  [[nodiscard]] Component& select_component(std::string_view framework, int abi, std::string_view key) const;
  [[nodiscard]] Component& named_component(std::string_view framework, int abi, std::string_view name) const;
  [[nodiscard]] Component* next_component(std::string_view framework, int abi, std::vector<std::string>& tried) const;
  [[nodiscard]] void* state(std::type_index type, const std::function<std::shared_ptr<void>()>& make) const;

  std::shared_ptr<detail::Core> core_;
  const detail::Instance* user_ = nullptr;  // The component that it was given to, if any.
};

}  // namespace tenon
