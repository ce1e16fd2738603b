#include "base/params/sources.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <span>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

#include "base/params/value.hpp"

namespace tenon::detail {
namespace {

std::string site_path(const Installation& installation, std::string_view ending) {
  return fmt::format("{}/{}-mca-params{}", installation.config_dir, installation.name, ending);
}

}  // namespace

Sources::Sources(Installation installation, Problems& problems)
    : installation_(std::move(installation)), problems_(&problems) {
  if (!installation_.config_dir.empty()) {
    append(read(site_path(installation_, "-override.conf"), Need::policy));
  }
}

Sources::Sources(const Application& application, const Parameters& api, Problems& problems)
    : Sources(application.installation, problems) {
  has_user_ = true;
  for (const auto& [name, value] : api) {
    assignments_.push_back({.name = lower(trim(name)), .value = value, .source = Source::api});
  }
  read_environment();
}

std::string Sources::variable_prefix() const { return upper(installation_.name) + "_MCA_"; }

void Sources::adopt(const Sources& site, const std::function<bool(std::string_view)>& is_wanted) {
  const auto strongest = assignments_.begin();
  std::list<Assignment> defaults;
  for (const Assignment& it : site.assignments_) {
    if (is_wanted(it.name)) {
      it.source == Source::override_file ? assignments_.insert(strongest, it) : defaults.insert(defaults.end(), it);
    }
  }
  assignments_.splice(assignments_.end(), defaults);
  for (const ParamFile& it : site.files_) {
    files_.insert(it.source == Source::override_file ? files_.begin() : files_.end(), it);
  }
}

void Sources::read_environment() {
  const std::string prefix = variable_prefix();
  std::vector<Assignment> found;
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view variable = text.substr(0, text.find('='));
    if (upper(variable.substr(0, prefix.size())) == prefix && variable.size() < text.size()) {
      found.push_back({.name = lower(variable.substr(prefix.size())),
                       .value = std::string(text.substr(variable.size() + 1)),
                       .source = Source::environment,
                       .origin = std::string(variable)});
    }
  }
  // Of two spellings of one name the lower-case one wins, however the environment is ordered.
  std::ranges::sort(found, {}, &Assignment::origin);
  append(std::move(found));
}

void Sources::read_default_files() {
  // A home that cannot be entered, as after `sudo -u`, holds no settings of this user's.
  if (const std::string home = home_directory(); has_user_ && access(home.c_str(), X_OK) == 0) {
    append(read(fmt::format("{}/.{}/mca-params.conf", home, installation_.name), Need::optional));
  }
  if (!installation_.config_dir.empty()) {
    read_drop_ins(site_path(installation_, ".d"));
    append(read(site_path(installation_, ".conf"), Need::optional));
  }
}

void Sources::read_drop_ins(const std::string& directory) {
  Listing listing = list_directory(directory);
  if (listing.error != 0) {
    files_.push_back({.path = directory + "/*.conf", .source = Source::file, .unread = errno_text(listing.error)});
  }
  if (listing.error != 0 && listing.error != ENOENT && listing.error != ENOTDIR) {
    problems_->push_back(
        {Severity::warning, fmt::format("cannot read {}: {}", printable(directory), errno_text(listing.error))});
  }
  std::ranges::reverse(listing.names);
  for (const std::string& name : listing.names) {
    if (name.ends_with(".conf") && !name.starts_with('.')) {
      append(read(fmt::format("{}/{}", directory, name), Need::optional));
    }
  }
}

void Sources::read_named_files(std::string_view comma_separated) {
  for (const std::string_view path : split(comma_separated)) {
    append(read(expand_home(path), Need::named, "mca_base_param_files"));
  }
}

std::optional<std::string> Sources::find_profile(std::string_view name, std::string_view named_by) {
  const std::array directories{fmt::format("{}/.{}/profiles", home_directory(), installation_.name),
                               fmt::format("{}/{}-profiles", installation_.config_dir, installation_.name)};
  std::vector<std::string> known;
  for (const std::string& directory : directories) {
    for (const std::string& file : list_directory(directory).names) {
      if (file.ends_with(".conf") && known.emplace_back(file.substr(0, file.rfind('.'))) == name) {
        return fmt::format("{}/{}", directory, file);
      }
    }
  }
  problems_->push_back({Severity::error, fmt::format("{}: there is no profile {} in {} or {}{}", named_by, quote(name),
                                                     printable(directories[0]), printable(directories[1]),
                                                     known.empty() ? "" : suggest_or_list(name, known))});
  return std::nullopt;
}

std::vector<Assignment> Sources::read_profile(std::string_view name, std::string_view named_by) {
  const auto path = find_profile(name, named_by);
  std::vector<Assignment> found = path ? read(*path, Need::named, named_by) : std::vector<Assignment>();
  for (Assignment& it : found) {
    it.origin += fmt::format(" (profile {})", name);
  }
  return found;
}

void Sources::read_profiles(std::string_view comma_separated) {
  const auto first_file = std::ranges::find(assignments_, Source::file, &Assignment::source);
  const auto listed_at = std::ranges::find(files_, Source::file, &ParamFile::source) - files_.begin();
  const auto listed = std::ssize(files_);
  for (const std::string_view name : split(comma_separated)) {
    const std::vector<Assignment> found = read_profile(name, "mca_base_profile");
    assignments_.insert(first_file, found.rbegin(), found.rend());
  }
  std::rotate(files_.begin() + listed_at, files_.begin() + listed, files_.end());
}

void Sources::check_profiles(std::string_view comma_separated, std::string_view named_by) {
  const std::size_t listed = files_.size();
  const std::size_t known = problems_->size();
  const auto nowhere = std::make_shared<Section>(Section{.applies = false});
  for (const std::string_view name : split(comma_separated)) {
    for (Assignment& it : read_profile(name, named_by)) {
      it.section = nowhere;
      assignments_.push_back(std::move(it));
    }
  }
  files_.resize(listed);
  for (Problem& it : std::span(*problems_).subspan(known)) {
    it.severity = std::min(it.severity, Severity::warning);
    it.is_elsewhere = true;
  }
}

std::vector<Assignment> Sources::read(const std::string& path, Need need, std::string_view named_by) {
  const Source source = need == Need::policy ? Source::override_file : Source::file;
  files_.push_back({.path = path, .source = source});
  try {
    auto assignments = parse_param_file(read_file(path, max_param_file_size), path, *problems_, need == Need::policy);
    for (Assignment& assignment : assignments) {
      assignment.source = source;
      if (Section* const it = assignment.section.get();
          it != nullptr && !it->applies && it->kind != Section::Kind::hardware) {
        it->applies = it->holds_here();
      }
    }
    return assignments;
  } catch (const Error& error) {
    files_.back().unread = error.native_code() == 0 ? "too large" : errno_text(error.native_code());
    if (need == Need::named) {
      problems_->push_back({Severity::error, fmt::format("{}: {}", named_by, error.what())});
    } else if (error.code() != Code::not_found || is_symbolic_link(path)) {
      // Carrying on without the site's policy would be a way around it.
      const bool fatal = need == Need::policy || error.code() == Code::bad_format;
      problems_->push_back({fatal ? Severity::error : Severity::warning, error.what()});
    }
    return {};
  }
}

void Sources::append(std::vector<Assignment> weakest_first) {
  std::move(weakest_first.rbegin(), weakest_first.rend(), std::back_inserter(assignments_));
}

}  // namespace tenon::detail
