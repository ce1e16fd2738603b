// Resolving declared parameters against the assignments.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/params/sources.hpp"

namespace tenon::detail {

/// A grammar of its own for a text parameter.
struct Grammar {
  bool (*accepts)(std::string_view) = nullptr;
  std::string_view allowed{};
  bool has_paths = false;  ///< Then a file may write `${VARIABLE}` in it.
};

inline constexpr Grammar paths_grammar{.has_paths = true};

struct Parameter {
  std::string name{};       ///< In full.
  std::string framework{};  ///< "mca" for the base's own.
  std::string component{};  ///< "base" for a framework's own.
  ParamInfo info{};
  Grammar grammar{};
  Setting setting{};
  std::vector<Setting> overruled{};  ///< Strongest first.
  std::vector<Setting> elsewhere{};  ///< From sections that do not apply here.
  bool is_for_nodes = false;         ///< Its setting is from a `[host]` or `[hardware]` section.

  /// Whether the parameter is a secret, or `value` holds a login.
  [[nodiscard]] bool is_secret(const ParamValue& value) const;
  /// `value` for people to read, unless it is a secret.
  [[nodiscard]] std::string show(const ParamValue& value) const;
  [[nodiscard]] std::string allowed() const;
  [[nodiscard]] const std::string& text() const { return std::get<std::string>(setting.value); }
};

/// "FILE:LINE", "TENON_MCA_name", "--mca or the API" or "the default".
std::string describe_origin(Source source, std::string_view origin);
/// "io = 'a,b' (TENON_MCA_io)"
std::string describe_setting(const Parameter& parameter);

class Registry {
 public:
  Registry(const Sources& sources, Problems& problems) : sources_(&sources), problems_(&problems) {}

  /// Gives the parameter its value from what the sources hold now. A bad value is a problem, and is passed over.
  /// `info`'s strings must outlive the registry. An empty `info.name` names the parameter after the framework.
  const Parameter& declare(std::string_view framework, std::string_view component, const ParamInfo& info,
                           Grammar grammar = {});

  /// Names with this prefix cannot be checked, since their component's manifest is unreadable.
  void tolerate(std::string prefix) { tolerated_.push_back(std::move(prefix)); }
  /// Makes a problem of every assignment that no parameter took.
  void report_unused();

  /// Throws `Code::not_found`.
  [[nodiscard]] const Parameter& at(std::string_view name) const;
  [[nodiscard]] const std::map<std::string, Parameter, std::less<>>& all() const { return parameters_; }

 private:
  std::vector<const Assignment*> claim(const Parameter& parameter);
  std::optional<Setting> interpret(const Parameter& parameter, const Assignment& assignment);
  /// With `${VARIABLE}` replaced. Nothing if one is not set.
  std::optional<std::string> text_of(const Parameter& parameter, const Assignment& assignment);
  void complain(Severity severity, const Assignment& assignment, std::string_view cause);
  void note_overruled(const Parameter& parameter);
  [[nodiscard]] std::string why_unused(const Assignment& assignment) const;
  [[nodiscard]] std::vector<std::string> names() const;

  const Sources* sources_;
  Problems* problems_;
  std::map<std::string, Parameter, std::less<>> parameters_;
  std::set<const Assignment*> claimed_;
  std::vector<std::string> tolerated_;
};

}  // namespace tenon::detail
