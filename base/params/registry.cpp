#include "base/params/registry.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/text.hpp>

#include "base/params/value.hpp"

namespace tenon::detail {
namespace {

constexpr std::string_view hidden = "(hidden)";
constexpr std::size_t max_unknown_names = 100;

std::string where(const Assignment& assignment) { return describe_origin(assignment.source, assignment.origin); }

}  // namespace

std::string describe_origin(Source source, std::string_view origin) {
  if (source == Source::api) {
    return "--mca or the API";
  }
  return source == Source::fallback ? "the default" : printable(origin);
}

std::string describe_setting(const Parameter& parameter) {
  const Setting& setting = parameter.setting;
  return fmt::format("{} = {} ({})", parameter.name, quote(parameter.show(setting.value)),
                     describe_origin(setting.source, setting.origin));
}

std::string Parameter::show(const ParamValue& value) const {
  return info.secret && value != ParamValue(std::string()) ? std::string(hidden)
                                                           : without_login(format_value(info.type, value));
}

bool Parameter::is_secret(const ParamValue& value) const {
  return info.secret || show(value) != format_value(info.type, value);
}

std::string Parameter::allowed() const {
  return grammar.accepts == nullptr ? describe_allowed(info) : std::string(grammar.allowed);
}

const Parameter& Registry::declare(std::string_view framework, std::string_view component, const ParamInfo& info,
                                   Grammar grammar) {
  const auto name =
      info.name.empty() ? std::string(framework) : fmt::format("{}_{}_{}", framework, component, info.name);
  const auto [entry, fresh] = parameters_.try_emplace(name);
  Parameter& parameter = entry->second;
  if (!fresh) {
    return parameter;
  }
  parameter = {.name = name,
               .framework = std::string(framework),
               .component = std::string(component),
               .info = info,
               .grammar = grammar,
               .setting = {.value = default_value(info)}};
  for (const Assignment* assignment : claim(parameter)) {
    if (auto setting = interpret(parameter, *assignment)) {
      if (!assignment->applies()) {
        parameter.elsewhere.push_back(std::move(*setting));
      } else if (parameter.setting.source == Source::fallback) {
        parameter.setting = std::move(*setting);
        parameter.is_for_nodes = assignment->section && assignment->section->kind != Section::Kind::env;
      } else {
        parameter.overruled.push_back(std::move(*setting));
      }
    }
  }
  note_overruled(parameter);
  return parameter;
}

/// The assignments to `parameter`, strongest first: the site's policy, then the current name, then synonyms.
std::vector<const Assignment*> Registry::claim(const Parameter& parameter) {
  const auto synonyms = split(parameter.info.synonyms);
  std::vector<const Assignment*> found;
  for (const Assignment& assignment : sources_->assignments()) {
    const bool deprecated = std::ranges::find(synonyms, assignment.name) != synonyms.end();
    if (deprecated) {
      complain(Severity::notice, assignment,
               fmt::format("{} is deprecated; write {}", assignment.name, parameter.name));
    }
    if (deprecated || assignment.name == parameter.name) {
      claimed_.insert(&assignment);
      found.push_back(&assignment);
    }
  }
  std::ranges::stable_sort(found, {}, [&](const Assignment* assignment) {
    return std::pair(assignment->source != Source::override_file, assignment->name != parameter.name);
  });
  return found;
}

void Registry::complain(Severity severity, const Assignment& assignment, std::string_view cause) {
  const bool is_elsewhere = !assignment.applies();
  problems_->push_back({is_elsewhere ? std::min(severity, Severity::warning) : severity,
                        fmt::format("{}: {}", where(assignment), cause), false, is_elsewhere});
}

// A variable need only be set where its value is the one in use.
std::optional<std::string> Registry::text_of(const Parameter& parameter, const Assignment& assignment) {
  const bool is_from_file = assignment.source == Source::file || assignment.source == Source::override_file;
  if (!is_from_file || !(parameter.info.type == ParamType::path || parameter.grammar.has_paths)) {
    return assignment.value;
  }
  try {
    return expand_variables(assignment.value, assignment.applies() && parameter.setting.source == Source::fallback);
  } catch (const Error& error) {
    complain(Severity::error, assignment, fmt::format("{}: {}", parameter.name, error.what()));
    return std::nullopt;
  }
}

std::optional<Setting> Registry::interpret(const Parameter& parameter, const Assignment& assignment) {
  const std::optional<std::string> text = text_of(parameter, assignment);
  if (!text) {
    return std::nullopt;
  }
  auto value = parse_value(parameter.info, *text);
  if (value && (parameter.grammar.accepts == nullptr || parameter.grammar.accepts(*text))) {
    return Setting{.value = std::move(*value), .source = assignment.source, .origin = assignment.origin};
  }
  complain(Severity::error, assignment,
           fmt::format("{} cannot be {}: it must be {}", parameter.name,
                       parameter.info.secret ? "this" : quote(without_login(assignment.value)), parameter.allowed()));
  return std::nullopt;
}

void Registry::note_overruled(const Parameter& parameter) {
  if (parameter.setting.source != Source::override_file) {
    return;
  }
  for (const Setting& loser : parameter.overruled) {
    if (loser.source != Source::override_file && loser.value != parameter.setting.value) {
      problems_->push_back(
          {Severity::notice,
           fmt::format("{}: {} = {} is overruled by site policy: {} sets it to {}",
                       describe_origin(loser.source, loser.origin), parameter.name, quote(parameter.show(loser.value)),
                       printable(parameter.setting.origin), quote(parameter.show(parameter.setting.value)))});
    }
  }
}

void Registry::report_unused() {
  const auto& assignments = sources_->assignments();
  std::size_t unused = 0;
  std::for_each(assignments.rbegin(), assignments.rend(), [&](const Assignment& it) {
    const auto covers = [&](const std::string& prefix) { return it.name.starts_with(prefix); };
    if (!claimed_.contains(&it) && std::ranges::none_of(tolerated_, covers) && ++unused <= max_unknown_names) {
      complain(Severity::warning, it, why_unused(it));
    }
  });
  if (unused > max_unknown_names) {
    problems_->push_back({Severity::warning, fmt::format("{} more unknown parameters", unused - max_unknown_names)});
  }
}

std::string Registry::why_unused(const Assignment& assignment) const {
  const std::string_view name = assignment.name;
  if (parameters_.contains(name)) {
    // It was resolved before this file was read, because it decides which files are read.
    return fmt::format("{} has no effect here; set it in the environment or the override file", name);
  }
  const std::string prefix = sources_->variable_prefix();
  if (name.starts_with(lower(prefix))) {
    return fmt::format("unknown parameter {} ({} belongs only on environment variables){}", quote(name), prefix,
                       did_you_mean(name.substr(prefix.size()), names()));
  }
  return fmt::format("unknown parameter {}{}", quote(name), did_you_mean(name, names()));
}

const Parameter& Registry::at(std::string_view name) const {
  const auto found = parameters_.find(name);
  if (found == parameters_.end()) {
    throw Error(Code::not_found, fmt::format("unknown parameter {}{}", quote(name), did_you_mean(name, names())));
  }
  return found->second;
}

std::vector<std::string> Registry::names() const {
  std::vector<std::string> names;
  names.reserve(parameters_.size());
  for (const auto& entry : parameters_) {
    names.push_back(entry.first);
  }
  return names;
}

}  // namespace tenon::detail

std::string_view tenon::to_string(Source source) {
  constexpr std::array<std::string_view, 5> names{"default", "file", "environment", "api", "override"};
  return names.at(static_cast<std::size_t>(source));
}
