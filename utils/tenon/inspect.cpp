// `tenon ls`, `stat` and `cat`
#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "utils/tenon/destination.hpp"
#include "utils/tenon/objects.hpp"
#include "utils/tenon/transfer.hpp"
#include "utils/tenon/tree.hpp"
#include "utils/tenon/utc.hpp"

namespace tenon::cli {
namespace {

using storage::Entry;
using storage::Kind;

std::string time_of(const Entry& entry) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(entry.modified).count();
  return seconds == 0 ? "-" : utc_text(seconds);
}

void print_entry(const std::string& name, const Entry& entry, const ObjectOptions& options) {
  const bool is_directory = entry.kind == Kind::directory;
  const std::string details =
      options.long_format
          ? fmt::format("{:>14}  {:20}  ", is_directory ? "-" : std::to_string(entry.size), time_of(entry))
          : "";
  print(fmt::format("{}{}{}{}", details, stdout_is_terminal() ? sdk::printable(name) : name, is_directory ? "/" : "",
                    options.null_terminated ? '\0' : '\n'));
}

void list_one(const Context& context, const std::string& name, const ObjectOptions& options, Errors& errors) {
  const std::string text = storage::Uri::parse(name).text;
  const std::string prefix = options.names.size() == 1 ? "" : text.ends_with('/') ? text : text + "/";
  if (const Entry entry = storage::stat(context, name); entry.kind != Kind::directory) {
    print_entry(text, entry, options);
  } else if (options.recursive) {
    walk(context, name, errors, [&](const Found& it) { print_entry(prefix + it.relative, it.entry, options); });
  } else {
    const storage::Pages next = storage::list(context, name);
    for (auto page = next(); !page.empty(); page = next()) {
      for (const Entry& it : page) {
        print_entry(prefix + it.name, it, options);
      }
    }
  }
}

std::string abilities(const storage::Capabilities& can) {
  return fmt::format("read{}{}{}", can.write ? ", write" : "", can.list ? ", list" : "",
                     !can.rename         ? ""
                     : can.atomic_rename ? ", rename (atomic)"
                                         : ", rename (not atomic: a copy and a removal)");
}

}  // namespace

bool list(const Context& context, const ObjectOptions& options) {
  Errors errors;
  for (const std::string& name : options.names) {
    errors.attempt([&] { list_one(context, name, options, errors); });
  }
  return !errors.any();
}

bool describe(const Context& context, const ObjectOptions& options) {
  Errors errors;
  for (const std::string& name : options.names) {
    errors.attempt([&] {
      const Entry entry = storage::stat(context, name);
      print(fmt::format("{}name: {}\nkind: {}{}\nsize: {}\nmodified: {}\nversion: {}\nservice: {}\n",
                        &name == options.names.data() ? "" : "\n", shown(name), to_string(entry.kind),
                        entry.link ? " (through a link)" : "", entry.size, time_of(entry),
                        entry.version.empty() ? "-" : sdk::printable(entry.version),
                        abilities(storage::capabilities(context, name))));
    });
  }
  return !errors.any();
}

bool concatenate(const Context& context, const ObjectOptions& options) {
  Errors errors;
  for (const std::string& name : options.names) {
    errors.attempt([&] { transfer(context, name, "-", {}, false); });
  }
  return !errors.any();
}

}  // namespace tenon::cli
