// Runs a framework's conformance suite on one component.
#include <csignal>
#include <map>

#include <tenon/accelerator/component.hpp>
#include <tenon/cache/component.hpp>
#include <tenon/codec/component.hpp>
#include <tenon/io/component.hpp>
#include <tenon/op/component.hpp>
#include <tenon/storage/component.hpp>
#include <tenon/table/component.hpp>
#include <tenon/trace/component.hpp>
#include <tenon/transport/component.hpp>

#include "base/core.hpp"
#include "base/info/child_jobs.hpp"
#include "base/info/command_line.hpp"
#include "utils/tenon_check/check.hpp"

namespace tenon::check {
namespace {

struct Options {
  std::string component;
  std::string uri;
  double timeout = 300;
  Parameters parameters;
};

enum class Verdict : char { passed = 'p', failed = 'f', skipped = 's' };

struct Outcome {
  Verdict verdict;
  std::string reason;
};

volatile std::sig_atomic_t stopped_by = 0;

/// The check that is running cleans up first. A second signal does not wait for that.
void stop_after_this_check_on(std::initializer_list<int> signals) {
  struct sigaction action{};
  action.sa_handler = [](int signal) { stopped_by = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : signals) {
    sigaction(signal, &action, nullptr);
  }
}

/// In a process of its own, since the component may crash or hang.
Outcome run_apart(const Subject& subject, const Check& check, double timeout) {
  const auto job = [&](const detail::Send& send) {
    const auto report = [&](Verdict verdict, std::string_view reason) {
      std::string line(1, static_cast<char>(verdict));
      for (const std::string_view part : sdk::split(reason, "\n")) {
        line += (line.size() == 1 ? "" : " ") + sdk::printable(part);
      }
      send(line);
    };
    try {
      Run run{subject};
      check.body(run);
      report(Verdict::passed, "");
    } catch (const Skipped& skipped) {
      report(Verdict::skipped, skipped.what());
    } catch (const std::exception& error) {
      report(Verdict::failed, error.what());
    }
  };
  const detail::JobResult result = detail::run_in_children({job}, std::chrono::duration<double>(timeout)).front();
  return result.failure.empty() ? Outcome{static_cast<Verdict>(result.sent.at(0).at(0)), result.sent.at(0).substr(1)}
                                : Outcome{Verdict::failed, "it " + result.failure};
}

template <class Interface>
void loads(Run& run) {
  (void)run.context(run.is_layer ? Parameters() : Parameters{{run.framework, run.name}})
      .select_named<Interface>(run.name);
}

void loads_for_uri(Run& run) {
  loads<storage::Component>(run);
  const Context context = run.context();
  const std::string scheme = storage::Uri::parse(run.uri).scheme;
  require(std::ranges::count(sdk::split(context.select<storage::Component>(scheme).stack(), ">"), run.name) != 0,
          "it does not serve the scheme " + sdk::quote(scheme));
}

struct Kind {
  void (*loads)(Run&);
  Suite (*suite)();
  std::string_view uri{};  ///< What `--uri` must be, if it is needed.
};

const Kind& kind_of(const Subject& subject) {
  static const std::map<std::string, Kind> kinds{
      {"accelerator", {loads<accelerator::Component>, accelerator_suite}},
      {"cache", {loads<cache::Component>, cache_suite}},
      {"codec", {loads<codec::Component>, codec_suite}},
      {"io", {loads<io::Component>, io_suite}},
      {"op", {loads<op::Component>, op_suite}},
      {"storage", {loads_for_uri, storage_suite, "a directory to write in or, if it only reads, an object"}},
      {"table", {loads<table::Component>, table_suite, "a sample of its format"}},
      {"trace", {loads<trace::Component>, trace_suite}},
      {"transport", {loads<transport::Component>, transport_suite}}};
  const auto found = kinds.find(subject.framework);
  if (found == kinds.end() || subject.name.empty()) {
    throw Error(
        Code::invalid_argument,
        "name a component as FRAMEWORK/COMPONENT, of accelerator, cache, codec, io, op, storage, table, trace or "
        "transport");
  }
  if (const std::string_view needed = found->second.uri; needed.empty() != subject.uri.empty()) {
    throw Error(Code::invalid_argument, needed.empty() ? "--uri is for storage and table components"
                                                       : fmt::format("give --uri with {}", needed));
  }
  return found->second;
}

int run_suite(const Options& options) {
  const std::size_t slash = std::min(options.component.find('/'), options.component.size());
  Subject subject{.framework = options.component.substr(0, slash),
                  .name = options.component.substr(std::min(slash + 1, options.component.size())),
                  .parameters = options.parameters,
                  .uri = options.uri};
  const Kind& kind = kind_of(subject);
  subject.is_layer = detail::is_layer(Context(subject.parameters), subject.framework, subject.name);
  stop_after_this_check_on({SIGINT, SIGTERM, SIGHUP, SIGPIPE});
  const Scratch scratch(std::filesystem::temp_directory_path());  // It also takes what a crashed check leaves.
  subject.scratch_parent = scratch.path();

  std::map<Verdict, int> counts;
  const auto run = [&](const Check& check) {
    const auto [verdict, reason] = run_apart(subject, check, options.timeout);
    ++counts[verdict];
    fmt::print("{:4}  {}{}{}\n",
               verdict == Verdict::passed   ? "ok"
               : verdict == Verdict::failed ? "FAIL"
                                            : "skip",
               check.title, reason.empty() ? "" : ": ", reason);
    return verdict == Verdict::passed;
  };
  for (const Check& check : run({"loads, and is usable on this node", kind.loads}) ? kind.suite() : Suite()) {
    if (stopped_by != 0) {
      return detail::exit_failure;
    }
    if (!run(check) && check.is_basic) {
      break;
    }
  }
  fmt::print("{}: {} passed, {} failed, {} skipped\n", sdk::printable(options.component), counts[Verdict::passed],
             counts[Verdict::failed], counts[Verdict::skipped]);
  return counts[Verdict::failed] == 0 ? 0 : detail::exit_failure;
}

}  // namespace
}  // namespace tenon::check

int main(int argc, char** argv) try {
  using namespace tenon;
  check::Options options;
  CLI::App app("Checks that a component keeps its framework's contract. Exits 1 if it does not.", "tenon_check");
  app.add_option("component", options.component, "FRAMEWORK/COMPONENT, such as io/uring")->required();
  app.add_option("--uri", options.uri, "For storage, a directory to write in; for table, a sample")->option_text("URI");
  app.add_option("--timeout", options.timeout, "How long one check may take; 300 by default")
      ->option_text("SECONDS")
      ->check(CLI::PositiveNumber);
  detail::add_mca_option(app, options.parameters);
  app.set_version_flag("-V,--version", "tenon_check " TENON_VERSION);
  if (const auto status = detail::parse_command_line(app, argc, argv)) {
    return *status;
  }
  const int status = check::run_suite(options);
  if (check::stopped_by != 0) {
    std::fflush(stdout);
    std::raise(check::stopped_by);
  }
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tenon_check: %s\n", error.what());
  const auto* const ours = dynamic_cast<const tenon::Error*>(&error);
  return ours != nullptr && ours->code() == tenon::Code::invalid_argument ? tenon::detail::exit_usage
                                                                          : tenon::detail::exit_failure;
}
