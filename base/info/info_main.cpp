// The info tool's command line.
#include <tenon/base/error.hpp>
#include <tenon/base/info.hpp>

#include "base/info/command_line.hpp"
#include "base/info/info_command.hpp"

namespace tenon {
namespace {

void add_options(CLI::App& app, detail::InfoOptions& options) {
  const std::vector<CLI::Option*> sections{
      app.add_option("--explain", options.explain, "Why each component won or lost, and the remedy")
          ->option_text("FRAMEWORK[/COMPONENT]"),
      app.add_option("--param,--params", options.param, "Parameters: value, source, help. 'all' matches any name")
          ->expected(1, 2)
          ->option_text("NAME | FRAMEWORK [COMPONENT]"),
      app.add_option("-l,--level", options.level, "Only parameters up to this level (1-9)")
          ->check(CLI::Range(1, 9))
          ->option_text("N"),
      app.add_flag("-a,--all", options.all, "Components, paths, build and all parameters"),
      app.add_option_function<std::string>(
             "--path", [&](const std::string& key) { options.path = key.empty() ? "all" : key; },
             "Directories, and the parameter files looked for")
          ->expected(0, 1)
          ->option_text("[NAME]"),
      app.add_flag("-c,--config", options.config, "How this was built"),
      app.add_flag("-V,--version", options.version, "The version"),
      app.add_flag("--show-failed", options.show_failed, "Components that could not be loaded")};
  auto* const parsable = app.add_flag("--parsable,--parseable", options.parsable, "Colon-separated records");
  auto* const json = app.add_flag("--json", options.json, "Everything, as a snapshot for --diff");
  auto* const check = app.add_flag("--check", options.check, "List what is wrong, and exit 1 if anything is");
  app.add_option("--expect", options.expect, "For --check: also fail unless these are selected")
      ->delimiter(',')
      ->needs(check)
      ->option_text("FRAMEWORK=COMPONENT,...");
  app.add_flag("--ignore-warnings", options.ignore_warnings, "For --check: pass what programs only warn about")
      ->needs(check);
  auto* const diff = app.add_option("--diff", options.diff,
                                    "What changed since a snapshot, or which of many nodes differ; exit 1 if any")
                         ->option_text("SNAPSHOT.json...");
  detail::add_mca_option(app, options.mca);
  for (CLI::Option* section : sections) {
    section->excludes(check)->excludes(diff);
  }
  diff->excludes(check)->excludes(json)->excludes(parsable);
  json->excludes(parsable);
  for (CLI::Option* option : app.get_options()) {
    if (option->get_option_text().empty()) {
      option->option_text(" ");  // Keeps the lists of exclusions out of the help.
    }
  }
}

}  // namespace

int info_main(const Application& application, int argc, const char* const* argv) {
  const std::string program = application.installation.name + "_info";
  try {
    CLI::App app("Shows which components this node uses, with which parameters, and why.", program);
    detail::InfoOptions options;
    add_options(app, options);
    if (const auto status = detail::parse_command_line(app, argc, argv)) {
      return *status;
    }
    return detail::run_info(application, options) ? 0 : detail::exit_failure;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", program, error.what());
    const auto* const ours = dynamic_cast<const Error*>(&error);
    return ours != nullptr && ours->code() == Code::invalid_argument ? detail::exit_usage : detail::exit_failure;
  }
}

}  // namespace tenon
