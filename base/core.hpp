// The state behind a `Context`.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <typeindex>
#include <utility>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/threads.hpp>

#include "base/append_only_list.hpp"
#include "base/configuration.hpp"
#include "base/os/thread_pool.hpp"

namespace tenon::detail {

class Core : public std::enable_shared_from_this<Core> {
 public:
  Core(const Application& application, const Parameters& api, Sink sink);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  ~Core();

  static Core& of(const Context& context) { return *context.core_; }
  Context context(const Instance* user = nullptr) { return Context(shared_from_this(), user); }

  Configuration& configuration() { return configuration_; }
  const Topology& topology();
  /// For deciding whether to warn or to load: where hwloc fails, the hardware counts as present.
  HardwareTest hardware_test();

  /// The verdict on a contender that must not even be loaded here.
  std::optional<Verdict> refusal(const Contender& contender);
  /// Runs the selector, trying components in this process as it asks for them.
  Contender* choose(Selector& selector, std::string_view key, std::span<const std::string> passed = {});
  /// Gives the warnings that have become due, each once.
  void announce(Selector& selector, const Contender* winner);

  /// Tries it first, if that has not been done.
  bool is_usable(Contender& contender);
  /// `winner`'s component inside the layers that serve `key`. Throws if one of those is broken.
  Component& with_layers(Selector& selector, const Contender& winner, std::string_view key);
  /// For the component `user`, if one is asking. Once it has succeeded for a key, it takes no lock.
  Component& select(std::string_view framework, int abi, std::string_view key, const Instance* user);
  /// It lasts as long as the context.
  const Instance& add_instance(const Instance& instance) { return instances_.emplace_back(instance); }
  /// Throws unless the caller's interface is the one that its components were vetted against.
  Selector& selector(std::string_view framework, int abi);

  [[nodiscard]] const std::shared_ptr<ThreadPool>& thread_pool() const { return thread_pool_; }
  /// In `group`, if there is one.
  Request start(std::function<void()> work, TaskGroup* group);
  void* state(std::type_index type, const std::function<std::shared_ptr<void>()>& make);
  Counter& counter(std::string_view name);
  std::map<std::string, std::uint64_t> counters() const;

 private:
  struct NamedCounter {
    std::string name;
    Counter value = 0;
  };
  struct Choice {
    std::string framework;
    int abi;
    std::string key;
    const Instance* user;
    Component* component;
  };
  struct TypedState {
    std::type_index type;
    std::shared_ptr<void> value;
  };

  void judge(Contender& contender);
  Component& wrap(const Contender& layer, Component& next, const Contender& innermost);
  Component* next_for(const Instance& user, Selector& selector, std::string_view key);

  Configuration configuration_;
  std::shared_ptr<ThreadPool> thread_pool_ = std::make_shared<ThreadPool>();
  // The rest changes only under the SetupLock.
  std::atomic<bool> has_topology_ = false;
  Topology topology_;
  std::deque<Instance> instances_;
  std::map<std::pair<const Contender*, const Component*>, std::unique_ptr<Component>> wrappers_;  // By layer and next.
  std::vector<std::unique_ptr<Component>*> made_;  // In the order in which they were made.
  AppendOnlyList<NamedCounter> counters_;
  AppendOnlyList<Choice> choices_;
  AppendOnlyList<TypedState> states_;
};

/// Going by its manifest, so nothing is loaded.
TENON_API bool is_layer(const Context& context, std::string_view framework, std::string_view name);

}  // namespace tenon::detail
