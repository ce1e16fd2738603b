// Everything that a context learns before any component runs.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "base/loading/catalog.hpp"
#include "base/output/output.hpp"
#include "base/params/registry.hpp"
#include "base/selection/load_errors.hpp"
#include "base/selection/selector.hpp"

namespace tenon::detail {

/// A bad setting does not throw here: it is passed over and listed in `problems`. Only the selectors change later.
struct Configuration {
  Configuration(Application described, const Parameters& api, Sink sink);
  Configuration(const Configuration&) = delete;
  Configuration& operator=(const Configuration&) = delete;
  ~Configuration() = default;

  /// Both throw `Code::not_found`. The base's own stream is called "base", and a component's "framework/component".
  [[nodiscard]] Selector& selector(std::string_view framework);
  [[nodiscard]] const Log& log(std::string_view stream) const;

  Application application;
  Problems problems;
  Sources sources;
  Registry registry;
  std::unique_ptr<Output> output;
  std::map<std::string, Log, std::less<>> logs;
  LoadErrorPolicy load_errors;
  Catalog catalog;
  std::deque<Selector> selectors;

 private:
  void open_output(Sink sink);
  void find_components(const HomePaths& home_paths);
  void open(const Framework& framework);
  void check_load_error_list();
  void trace() const;
  [[noreturn]] void no_such_framework(std::string_view name) const;
};

}  // namespace tenon::detail
