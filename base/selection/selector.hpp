// Choosing among a framework's components. The library and `tenon_info` differ only in who supplies the verdicts.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tenon/base/selection.hpp>

#include "base/params/name_list.hpp"
#include "base/params/registry.hpp"
#include "base/selection/trial.hpp"

namespace tenon::detail {

struct Contender {
  const CatalogEntry* entry = nullptr;
  int ceiling = 0;      ///< The highest rank that it can get.
  bool pinned = false;  ///< The user set its priority, so the ceiling is its rank.
  bool excluded = false;
  bool requested = false;   ///< An include list names it. A layer never is.
  bool configured = false;  ///< One of its own parameters is set.
  std::optional<Verdict> verdict{};
  std::unique_ptr<Component> component{};
  bool announced = false;

  [[nodiscard]] std::string full_name() const;
  [[nodiscard]] const About& about() const;
  [[nodiscard]] bool usable() const { return !excluded && verdict && verdict->state == State::available; }
  /// Whether it is usable, and no layer.
  [[nodiscard]] bool can_win() const { return usable() && !about().layer; }
  [[nodiscard]] int rank() const;
  [[nodiscard]] bool outranks(const Contender& other) const;
  /// Everyone serves the empty key.
  [[nodiscard]] bool serves(std::string_view key) const;
  /// For a layer: whether it goes around `other` for that key or, without one, for any of `other`'s.
  [[nodiscard]] bool wraps(const Contender& other, std::string_view key) const;
};

class Selector {
 public:
  /// Must give the contender a verdict.
  using Judge = std::function<void(Contender&)>;

  /// Declares the framework's list, and its components' priorities and parameters.
  Selector(const Framework& framework, const Catalog& catalog, Registry& registry, Problems& problems);

  /// The best usable contender for `key`, other than those `passed` over, or null. It calls `judge` only for those that
  /// could still win.
  Contender* choose(std::string_view key, const Judge& judge, std::span<const std::string> passed = {});

  /// `winner` is what `choose` gave, or null where the choice is per use.
  [[nodiscard]] Selection record(const Contender* winner) const;
  /// Why `choose` gave null, with every contender's reason.
  [[nodiscard]] std::string why_none(std::string_view key) const;

  [[nodiscard]] const Framework& framework() const { return *framework_; }
  /// In the order in which they are tried.
  [[nodiscard]] std::span<Contender> contenders() { return contenders_; }
  [[nodiscard]] std::span<const Contender> contenders() const { return contenders_; }
  /// Those that are turned on, the outermost first.
  [[nodiscard]] const std::vector<Contender*>& layers() const { return layers_; }
  /// Null if none has that name.
  [[nodiscard]] Contender* find(std::string_view name);
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::string describe_list() const;
  [[nodiscard]] bool has_include_list() const { return !list_.negated && !list_.names.empty(); }
  /// The components that were built and that the list admits, but that are not in the path.
  [[nodiscard]] std::vector<std::string> missing_names() const;

 private:
  void turn_on_layers(Problems& problems);
  bool lift_list();
  void enter(const CatalogEntry& entry, Registry& registry);
  [[nodiscard]] std::vector<std::string> unknown_names(const NameList& list) const;
  [[nodiscard]] Candidate describe(const Contender& contender, const Contender* winner) const;

  const Framework* framework_;
  const Parameter* list_parameter_;
  const Parameter* layers_parameter_;
  const Parameter* path_parameter_;
  NameList list_;
  std::vector<Contender> contenders_;
  std::vector<Contender*> layers_;
};

}  // namespace tenon::detail
