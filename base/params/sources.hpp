// Collecting assignments from files, the environment and the API.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include <tenon/base/context.hpp>

#include "base/params/param_file.hpp"
#include "base/params/problem.hpp"

namespace tenon::detail {

/// A parameter file that was looked for.
struct ParamFile {
  std::string path;
  Source source;
  std::string unread{};  ///< Why it was not read, or empty.
};

/// Every assignment that a context gets, the strongest first.
class Sources {
 public:
  /// Reads the override files, the API's values and the environment, any of which may name the other files.
  Sources(const Application& application, const Parameters& api, Problems& problems);
  /// For the site's files alone. It reads the override file.
  Sources(Installation installation, Problems& problems);

  void read_default_files();
  /// Each must exist. The first is the strongest.
  void read_named_files(std::string_view comma_separated);
  /// They go above the other files. Each must exist, and the first is the strongest.
  void read_profiles(std::string_view comma_separated);
  /// For those of other nodes: their mistakes are found, and nothing in them applies.
  void check_profiles(std::string_view comma_separated, std::string_view named_by);

  /// Takes the settings of the parameters that are wanted: overrides as the strongest, and the rest as the weakest.
  void adopt(const Sources& site, const std::function<bool(std::string_view)>& is_wanted);

  /// They include those whose section does not apply. None ever moves.
  [[nodiscard]] const std::list<Assignment>& assignments() const { return assignments_; }
  [[nodiscard]] const std::vector<ParamFile>& files() const { return files_; }
  /// "TENON_MCA_"
  [[nodiscard]] std::string variable_prefix() const;

 private:
  enum class Need { optional, policy, named };

  std::vector<Assignment> read(const std::string& path, Need need, std::string_view named_by = {});
  std::optional<std::string> find_profile(std::string_view name, std::string_view named_by);
  std::vector<Assignment> read_profile(std::string_view name, std::string_view named_by);
  void append(std::vector<Assignment> weakest_first);
  void read_environment();
  void read_drop_ins(const std::string& directory);

  Installation installation_;
  Problems* problems_;
  bool has_user_ = false;
  std::list<Assignment> assignments_;
  std::vector<ParamFile> files_;
};

}  // namespace tenon::detail
