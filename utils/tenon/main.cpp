// The command line of `tenon`.
#include <sys/resource.h>

#include <csignal>

#include <tenon/table/table_writer.hpp>

#include "base/info/command_line.hpp"
#include "base/os/standard_streams.hpp"
#include "base/output/output.hpp"
#include "base/params/value.hpp"
#include "utils/tenon/cache.hpp"
#include "utils/tenon/describe.hpp"
#include "utils/tenon/destination.hpp"
#include "utils/tenon/find.hpp"
#include "utils/tenon/gather.hpp"
#include "utils/tenon/id_file.hpp"
#include "utils/tenon/interrupt.hpp"
#include "utils/tenon/objects.hpp"
#include "utils/tenon/ping.hpp"
#include "utils/tenon/profile.hpp"
#include "utils/tenon/run.hpp"
#include "utils/tenon/serve.hpp"
#include "utils/tenon/status.hpp"

namespace tenon::cli {
namespace {

std::uint64_t to_size(const std::string& option, std::string_view text) {
  const auto size = detail::parse_value(Param<Size>().info(), text);
  if (!size) {
    throw CLI::ValidationError(option, sdk::quote(text) + " is not a size such as 4096 or 64m");
  }
  return Param<Size>::read({.value = *size});
}

/// "3,4", or as NumPy prints it.
std::vector<std::uint64_t> to_shape(const std::string& option, std::string_view text) {
  std::vector<std::uint64_t> shape;
  for (const std::string_view word : sdk::split(text, ",()[]")) {
    const auto extent = sdk::to_number<std::uint64_t>(word);
    if (!extent) {
      throw CLI::ValidationError(option, sdk::quote(text) + " is not a list of sizes such as 100 or 3,32");
    }
    shape.push_back(*extent);
  }
  return shape;
}

/// Not a size, since 1k rows could be 1000 or 1024.
std::uint64_t to_row_count(std::string_view text) {
  const auto count = sdk::to_number<std::uint64_t>(sdk::trim(text));
  if (!count) {
    throw CLI::ValidationError("--rows", sdk::quote(text) + " is not a plain number such as 2449029");
  }
  return *count;
}

DType to_dtype(const std::string& option, std::string_view text) try { return {text}; } catch (const Error& error) {
  throw CLI::ValidationError(option, error.what());
}

decltype(GatherOptions::choose_device) to_device_choice(std::string_view text) {
  if (text == "nearest") {
    return accelerator::Device::nearest;
  }
  const auto index = sdk::to_number<int>(text);
  if (!index || *index < 0) {
    throw CLI::ValidationError("--device", sdk::quote(text) + " is neither a GPU's number nor 'nearest'");
  }
  return [index = *index](const Context& context) { return accelerator::Device(context, index); };
}

/// What the command line asks for. It returns whether all went well.
using Action = std::function<bool(const Context&)>;

/// An option whose text is turned into a value later.
CLI::Option* add_text(CLI::App& command, const char* name, const char* value, const char* help) {
  return command.add_option(name, CLI::callback_t(), help)->expected(1)->option_text(value);
}

std::string text_of(const CLI::Option* option, const char* fallback = "") {
  return option->empty() ? std::string(fallback) : option->results().back();
}

std::optional<Fill> to_fill(const CLI::Option* option) {
  const std::optional<Fill> fill = parse_fill(text_of(option));
  if (!fill && !option->empty()) {
    throw CLI::ValidationError("--fill", sdk::quote(text_of(option)) + " is not a number such as 0, -1.5 or nan");
  }
  return fill;
}

void add_format(CLI::App& command, std::string& format) {
  command.add_option("--format", format, "The table component that is to open it (default: by its bytes and name)")
      ->option_text("NAME");
}

/// Returns what reads them, once the line has been parsed.
std::function<std::optional<RawLayout>()> add_layout(CLI::App& command) {
  auto* const dtype = add_text(command, "--dtype", "TYPE", "For a file with no header: float32, <i8, ...");
  auto* const shape = add_text(command, "--row-shape", "A,B", "Its rows' shape (default: one element)")->needs(dtype);
  auto* const offset = add_text(command, "--offset", "BYTES", "Where its first row starts (default: 0)")->needs(dtype);
  auto* const rows = add_text(command, "--rows", "N", "How many rows it has (default: up to its end)")->needs(dtype);
  return [=]() -> std::optional<RawLayout> {
    if (dtype->empty()) {
      return std::nullopt;
    }
    return RawLayout{to_dtype("--dtype", text_of(dtype)), to_shape("--row-shape", text_of(shape)),
                     to_size("--offset", text_of(offset, "0")),
                     rows->empty() ? std::nullopt : std::optional(to_row_count(text_of(rows)))};
  };
}

std::optional<Part> to_part(const CLI::Option* option) try {
  return option->empty() ? std::nullopt : std::optional(Part::parse(text_of(option)));
} catch (const Error& error) {
  // A missing launcher is no fault of the command line.
  sdk::lower(text_of(option)) == "auto" ? throw : throw CLI::ValidationError(option->get_name(), error.what());
}

/// Returns what reads `tables` and their members, once the line has been parsed.
std::function<std::vector<ServedTable>()> add_members(CLI::App& command, const CLI::Option* tables) {
  auto* const members = add_text(command, "--member", "[NAME=]MEMBER",
                                 "Which array of a source that holds several; * joins those that match");
  members->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  return [=] {
    try {
      return to_tables(tables->results(), members->results());
    } catch (const Error& error) {
      throw CLI::ValidationError(error.what());
    }
  };
}

void add_serve(CLI::App& app, ServeCommand& options, Action& action) {
  CLI::App& command = *app.add_subcommand("serve", "Offer tables as tenon://HOST:PORT/NAME, until SIGTERM");
  auto* const tables =
      command
          .add_option("TABLE", CLI::callback_t(), "NAME=SOURCE, where %r stands for the part. NAME+=SOURCE adds rows")
          ->expected(0, -1);
  tables->allow_extra_args()->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  command.add_option("--listen", options.server.listen, "Port 0 takes a free one (default: 127.0.0.1:0)")
      ->option_text("HOST:PORT");
  command.add_option("--address-file", options.address_file, "Holds HOST:PORT once it is ready; - is stdout")
      ->option_text("FILE");
  command.add_flag("--preload", options.options.preload, "Keep the rows in memory");
  const auto read_tables = add_members(command, tables);
  add_format(command, options.options.format);
  auto* const shard = add_text(command, "--shard", "I/N|auto", "Serve this slice of a whole table");
  auto* const partition =
      add_text(command, "--partition", "I/N|auto", "The source already is this part")->excludes(shard);
  auto* const quota = add_text(command, "--quota", "BYTES", "Memory that clients may allocate (default: 0)");
  command.callback([=, layout = add_layout(command), &options, &action] {
    if (tables->empty() && quota->empty()) {
      throw CLI::RequiredError("NAME=SOURCE");
    }
    options.tables = read_tables();
    options.server.quota = to_size("--quota", text_of(quota, "0"));
    options.options.layout = layout();
    options.options.shard = to_part(shard);
    options.options.partition = to_part(partition);
    detail::stamp_all_messages();
    action = [&options](const Context& context) {
      serve(context, options);
      return true;
    };
  });
}

/// `extras` are the words before -- that belong to no option.
void require_only_a_command(const std::vector<std::string>& extras, const std::vector<std::string>& command) {
  if (!extras.empty() && extras.front().starts_with('-')) {
    throw CLI::ExtrasError({extras.front()});
  }
  if (command.empty()) {
    throw CLI::ValidationError("the command goes after --, as in: tenon run --serve NAME=SOURCE -- python train.py");
  }
  if (!extras.empty()) {
    throw CLI::ValidationError(fmt::format("{} is not expected; {}", sdk::quote(sdk::without_login(extras.front())),
                                           extras.front().find('=') == std::string::npos
                                               ? "--partition takes no value, and the command goes after --"
                                               : "each table needs a --serve of its own"));
  }
}

CLI::App* add_run(CLI::App& app, RunCommand& options) {
  CLI::App& command = *app.add_subcommand("run", "Run one rank of a job, with its tables served as tenon:///NAME");
  command.footer(
      "End the options with -- COMMAND [ARGUMENT]..., as in:\n  srun tenon run --serve features=features.npy -- python "
      "train.py");
  auto* const tables = add_text(command, "--serve", "NAME=SOURCE",
                                "Serve this rank's shard of it; may be repeated. NAME+=SOURCE adds rows");
  tables->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  command.add_flag("--partition", options.partition, "Each SOURCE already is a part, and %r stands for the rank");
  command.add_flag("--preload", options.options.preload, "Keep the rows in memory");
  const auto read_tables = add_members(command, tables);
  add_format(command, options.options.format);
  command.add_option("--listen", options.listen, "Default: loopback on one node, and 0.0.0.0:0 on several")
      ->option_text("HOST:0");
  command.add_flag("--fail-fast", options.fail_fast,
                   "If the command fails, exit at once, so that the launcher ends the job");
  command.allow_extras();
  command.callback([=, layout = add_layout(command), &command, &options] {
    require_only_a_command(command.remaining(), options.command);
    options.tables = read_tables();
    options.options.layout = layout();
  });
  return &command;
}

CLI::App* add_profile(CLI::App& app, ProfileCommand& options) {
  CLI::App& command =
      *app.add_subcommand("profile", "Run a command, and say where its gathers' time went and what would help");
  command.footer("End the options with -- COMMAND [ARGUMENT]..., as in:\n  tenon profile -- python train.py");
  command.add_option("--json", options.json, "Also write the report there, for scripts")->option_text("FILE");
  command.add_option("--trace", options.trace, "Write a timeline there, which Perfetto opens")->option_text("FILE");
  command.allow_extras();
  command.callback([&command, &options] {
    if (const auto extras = command.remaining(); !extras.empty() && extras.front().starts_with('-')) {
      throw CLI::ExtrasError({extras.front()});
    }
    if (options.command.empty() || !command.remaining().empty()) {
      throw CLI::ValidationError("the command goes after --, as in: tenon profile -- python train.py");
    }
  });
  return &command;
}

/// Takes the COMMAND of `run` or `profile` off the end of the line, so that nothing reads its words as options.
std::vector<std::string> take_command(int& argc, const char* const* argv) {
  const std::vector<std::string> words(argv, argv + argc);
  auto name = words.begin() + std::min(argc, 1);
  while (name != words.end() && name->starts_with('-')) {
    name += std::min<std::ptrdiff_t>(name->ends_with("-mca") ? 3 : 1, words.end() - name);
  }
  const auto dashes = std::find(name, words.end(), "--");
  if (dashes == words.end() || (*name != "run" && *name != "profile")) {
    return {};
  }
  argc = static_cast<int>(dashes - words.begin());
  return {dashes + 1, words.end()};
}

void add_ping(CLI::App& app, Action& action) {
  CLI::App& command = *app.add_subcommand("ping", "Say which transport reaches a server");
  auto* const address = add_text(command, "SERVER", "HOST:PORT", "As in its address file")->required();
  auto* const verbose = command.add_flag("-v,--verbose")->description("Also why, and what it serves");
  command.callback([=, &action] {
    action = [server = text_of(address), says_why = !verbose->empty()](const Context& context) {
      ping(context, server, says_why);
      return true;
    };
  });
}

void add_status(CLI::App& app, Action& action) {
  CLI::App& command = *app.add_subcommand(
      "status", "Report a running job, a server or a served table; exit 1 if a served table is failing");
  auto* const address =
      add_text(command, "SUBJECT", "PID|HOST:PORT|URI", "A process with its descendants, a server, or tenon://.../NAME")
          ->required();
  auto* const json = command.add_flag("--json")->description("For scripts");
  auto* const metrics = command.add_flag("--prometheus")->description("As Prometheus metrics")->excludes(json);
  command.callback([=, &action] {
    const auto format = !json->empty()      ? StatusFormat::json
                        : !metrics->empty() ? StatusFormat::prometheus
                                            : StatusFormat::text;
    action = std::bind(show_status, std::placeholders::_1, text_of(address), format);
  });
}

void add_describe(CLI::App& app, DescribeOptions& options, Action& action) {
  CLI::App& command = *app.add_subcommand("describe", "List the arrays in a source, with their types and shapes");
  command.add_option("SOURCE", options.sources, "Paths, URIs or patterns")->required()->type_name("");
  command.add_flag("--json", options.as_json, "For scripts");
  command.add_flag("-v,--verbose", options.explains, "Also how each is read, and how much of it is in memory");
  command.add_option("--member", options.member, "Only this array")->option_text("NAME");
  add_format(command, options.format);
  command.callback([&options, &action] {
    action = [&options](const Context& context) {
      describe_source(context, options);
      return true;
    };
  });
}

/// Returns what puts them into `options`, once the line has been parsed.
std::function<void()> add_arithmetic(CLI::App& command, CLI::Option* device, GatherOptions& options) {
  auto* const as = add_text(command, "--as", "TYPE", "Convert the rows: float32, bfloat16, int64, ...");
  auto* const fill = add_text(command, "--fill", "NUMBER", "For nulls, and for the rows of ids that are -1");
  auto* const scales =
      command.add_option("--scales", options.opening.scales, "The member to multiply the rows by")->option_text("NAME");
  auto* const block =
      add_text(command, "--scale-block", "ROWS,COLUMNS", "What shares a scale (default: by the shapes)")->needs(scales);
  auto* const offsets =
      command.add_option("--offsets", options.offsets, "Where each bag starts among the ids, and then their number")
          ->option_text("FILE");
  auto* const pool = add_text(command, "--pool", "sum|mean|max", "Write one row for each bag of ids");
  pool->needs(offsets)->excludes(fill)->excludes(device);
  offsets->needs(pool);
  return [=, &options] {
    static const std::map<std::string, Pooling> modes{
        {"sum", Pooling::sum}, {"mean", Pooling::mean}, {"max", Pooling::max}};
    const auto mode = modes.find(text_of(pool));
    if (mode == modes.end() && !pool->empty()) {
      throw CLI::ValidationError("--pool", sdk::quote(text_of(pool)) + " is none of sum, mean and max");
    }
    options.pool = pool->empty() ? std::nullopt : std::optional(mode->second);
    options.as = as->empty() ? std::nullopt : std::optional(to_dtype("--as", text_of(as)));
    options.fill = to_fill(fill);
    options.opening.scale_block = to_shape("--scale-block", text_of(block));
  };
}

void add_gather(CLI::App& app, GatherOptions& options, Action& action) {
  CLI::App* const command = app.add_subcommand("gather", "Copy rows of a table, by id, into a new .npy or Arrow file");
  command
      ->add_option("SOURCE", options.sources,
                   "A path, a URI, or a pattern with * in quotes. The rows of several follow each other")
      ->required()
      ->type_name("");
  command->add_option("--ids", options.ids, "An integer .npy, or text; - is stdin")->required()->type_name("IDS");
  command
      ->add_option("-o,--output", options.output,
                   "A .npy, or an .arrow for several members or ragged ones; - is stdout")
      ->required()
      ->type_name("OUT");
  command
      ->add_option("--member", options.members,
                   "Which array of a source that holds several; * joins those that match. Repeat it for an .arrow")
      ->allow_extra_args(false)
      ->option_text("NAME");
  add_format(*command, options.opening.format);
  auto* const device =
      add_text(*command, "--device", "N|nearest", "Gather into this GPU's memory, and copy back from there");
  auto* const buffer =
      add_text(*command, "--buffer", "BYTES", "Rows held in memory at once (default: 1g, or less if memory is short)");
  const auto read_arithmetic = add_arithmetic(*command, device, options);
  command->callback([=, layout = add_layout(*command), &options, &action] {
    read_arithmetic();
    action = [&options](const Context& context) {
      gather(context, options);
      return true;
    };
    if (!buffer->empty()) {
      options.buffer_bytes = to_size("--buffer", text_of(buffer));
    }
    options.opening.layout = layout();
    if (!device->empty()) {
      options.choose_device = to_device_choice(text_of(device));
    }
  });
}

void add_find(CLI::App& app, GatherOptions& options, Action& action) {
  CLI::App& command = *app.add_subcommand("find", "Print the id of the row that has each key, or -1");
  command.add_option("SOURCE", options.sources, "Paths, URIs or patterns, whose rows follow each other")
      ->required()
      ->type_name("");
  auto* const keys =
      add_text(command, "--keys", "FILE", "A .npy, or text with a key on each line; - is stdin")->required();
  command.add_option("--member", options.opening.member, "The array that has the keys")->option_text("NAME");
  add_format(command, options.opening.format);
  command.callback([=, &options, &action] {
    action = [&options, file = text_of(keys)](const Context& context) {
      find(context, options.sources, options.opening, file);
      return true;
    };
  });
}

void add_job_commands(CLI::App& app, Action& action) {
  const auto add = [&](const char* name, const char* summary, const std::function<void(TableWriter)>& finish) {
    CLI::App* const command = app.add_subcommand(name, summary);
    auto* const uri = add_text(*command, "TABLE", "URI", "The name that the job's writers gave")->required();
    auto* const job = add_text(*command, "--job", "NAME", "The job that they named")->required();
    command->callback([=, &action] {
      action = [=](const Context& context) {
        finish(TableWriter::resume(context, text_of(uri), text_of(job)));
        return true;
      };
    });
    return command;
  };
  add("missing", "Print the ids that no writer of a table has flushed",
      [](TableWriter it) { print_ids(it.missing()); });
  const auto fill = std::make_shared<std::optional<Fill>>();
  CLI::App* const commit = add("commit", "Publish the table that a job's writers have flushed", [fill](TableWriter it) {
    const std::optional<Fill>& value = *fill;
    it.commit(value ? std::optional(values_of(*value)) : std::nullopt);
  });
  auto* const option = add_text(*commit, "--fill", "NUMBER", "For missing rows, which are an error without it");
  commit->parse_complete_callback([=] { *fill = to_fill(option); });
}

/// Returns its own commands.
std::vector<CLI::App*> add_cache(CLI::App& app, GatherOptions& options, Action& action) {
  CLI::App& command = *app.add_subcommand("cache", "List, load or clear this user's cache on this node");
  command.require_subcommand(1);
  const auto does = [&action](const auto& function) {
    action = [function](const Context& context) {
      function(context);
      return true;
    };
  };
  CLI::App& list = *command.add_subcommand("list", "Say where it lies, and what it holds");
  auto* const json = list.add_flag("--json")->description("For scripts");
  list.callback([=] { does(std::bind(list_cache, std::placeholders::_1, !json->empty())); });
  CLI::App& load = *command.add_subcommand("load", "Fetch a table now, so that jobs need not");
  load.add_option("SOURCE", options.sources, "URIs or patterns, each a table of its own")->required()->type_name("");
  load.add_option("--member", options.opening.member, "Only this array")->option_text("NAME");
  add_format(load, options.opening.format);
  load.callback([=, layout = add_layout(load), &options] {
    options.opening.layout = layout();
    does(std::bind(load_cache, std::placeholders::_1, options.sources, options.opening));
  });
  command.add_subcommand("clear", "Remove all of it. Running jobs fetch their rows again")->callback([=] {
    does(clear_cache);
  });
  return command.get_subcommands({});
}

void add_object_commands(CLI::App& app, ObjectOptions& options, Action& action) {
  const auto add = [&](const char* name, auto* function, const char* summary, const char* names, const char* help) {
    CLI::App* const command = app.add_subcommand(name, summary);
    command->add_option(names, options.names, help)->required()->type_name("");
    command->callback([&options, &action, function] { action = std::bind(function, std::placeholders::_1, options); });
    return command;
  };
  CLI::App* const cp = add("cp", copy, "Copy between any two places, whole or not at all", "SRC_AND_DST",
                           "One or more sources, then the destination; - is stdin or stdout");
  CLI::App* const mv =
      add("mv", move, "Rename, or else copy and remove", "SRC_AND_DST", "One or more sources, then the destination");
  add("cat", concatenate, "Write objects to stdout", "URI", "Paths or URIs; - is stdin");
  CLI::App* const ls = add("ls", list, "List directories", "URI", "Paths or URIs");
  add("stat", describe, "Describe objects, and what their service can do", "URI", "Paths or URIs");
  CLI::App* const rm = add("rm", remove, "Remove objects and empty directories", "URI", "Paths or URIs");
  for (CLI::App* const command : {cp, mv, ls, rm}) {
    command->add_flag(
        "-r,-R,--recursive", options.recursive,
        command == mv ? "Changes nothing: a directory always moves whole" : "With all that is in a directory");
  }
  for (CLI::App* const command : {cp, mv}) {
    command->add_flag("-n,--no-clobber", options.no_clobber, "A name that is taken is an error");
    command->add_flag("-q,--quiet", options.quiet, "No progress bar");
    command->parse_complete_callback([&options] {
      if (options.names.size() == 1) {
        throw CLI::ValidationError("the destination is missing");
      }
    });
  }
  ls->add_flag("-l,--long", options.long_format, "With sizes in bytes, and times in UTC");
  ls->add_flag("-0,--null", options.null_terminated, "End each name with NUL, for xargs -0");
  rm->add_flag("-f,--force", options.force, "What is not there is no error");
}

/// Each client or owner takes a few, and the usual soft limit is only 1024.
void allow_many_descriptors() {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

int run_tool(int argc, const char* const* argv) {
  CLI::App app("Moves rows and objects with the best that this node has. tenon_info says what that is.", "tenon");
  app.set_version_flag("-V,--version", "tenon " TENON_VERSION);
  app.require_subcommand(1);
  Action action;
  GatherOptions gather_options;
  ObjectOptions object_options;
  ServeCommand serve_options;
  RunCommand run_options;
  DescribeOptions describe_options;
  ProfileCommand profile_options;
  run_options.command = profile_options.command = take_command(argc, argv);
  add_gather(app, gather_options, action);
  add_describe(app, describe_options, action);
  add_find(app, gather_options, action);
  add_job_commands(app, action);
  add_object_commands(app, object_options, action);
  std::vector<CLI::App*> places = add_cache(app, gather_options, action);
  add_serve(app, serve_options, action);
  const CLI::App* const run_command = add_run(app, run_options);
  add_ping(app, action);
  add_status(app, action);
  const CLI::App* const profile_command = add_profile(app, profile_options);
  // Options for every command may stand before or after its name.
  Parameters before;
  Parameters parameters;
  bool stats = false;
  std::ranges::copy(app.get_subcommands({}), std::back_inserter(places));
  places.push_back(&app);
  for (CLI::App* const place : places) {
    detail::add_mca_option(*place, place == &app ? before : parameters);
    place->add_flag("--stats", stats, "Print counters on stderr at the end");
  }
  if (const auto status = detail::parse_command_line(app, argc, argv)) {
    return *status;
  }
  parameters.merge(before);
  if (profile_command->parsed()) {
    return profile(profile_options, parameters);
  }
  // Before this process changes anything that the command would inherit.
  const auto supervisor = run_command->parsed() ? std::make_unique<Supervisor>(run_options.command) : nullptr;
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` is then an error with a message, like a full disk.
  if (means_stdout(gather_options.output) || gather_options.output.empty()) {
    set_stdout_aside();
  }
  allow_many_descriptors();
  const Context context(parameters);
  const int status = supervisor        ? run(context, parameters, run_options, *supervisor)
                     : action(context) ? 0
                                       : detail::exit_failure;
  for (const auto& [name, count] : stats ? context.counters() : decltype(context.counters())()) {
    fmt::print(stderr, "{} {}\n", name, count);
  }
  return status;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  tenon::detail::reserve_standard_descriptors();
  int status = tenon::detail::exit_failure;
  try {
    status = tenon::cli::run_tool(argc, argv);
  } catch (const tenon::Error& error) {
    const bool interrupted = error.code() == tenon::Code::interrupted;
    std::fprintf(stderr, "%stenon: %s%s\n", tenon::detail::console_stamp().c_str(), error.what(),
                 interrupted ? "; what was being written is not committed" : "");
  } catch (const std::bad_alloc&) {
    std::fputs("tenon: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tenon: %s\n", error.what());
  }
  tenon::cli::obey_interrupt();
  return status;
}
