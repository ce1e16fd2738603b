#include "frameworks/table/opening/parquet_directory.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>
#include <tenon/storage/names.hpp>

#include "frameworks/table/opening/choice.hpp"
#include "frameworks/table/opening/pattern.hpp"
#include "frameworks/table/opening/sequence.hpp"

namespace tenon::table {
namespace {

struct Found {
  std::vector<std::string> files;
  std::vector<std::string> other_directories;
  bool has_partitions = false;
  bool has_success_marker = false;
  bool is_unfinished = false;
};

bool is_parquet(const storage::Entry& entry) {
  const std::string name = sdk::lower(entry.name);
  return entry.kind != storage::Kind::directory &&
         (name.ends_with(".parquet") || name.ends_with(".parq") || name.ends_with(".pq"));
}

void find_files(const Context& context, const std::string& directory, std::size_t depth, Found& found) {
  constexpr std::size_t deepest = 16;
  const storage::Pages next_page = storage::list(context, directory);
  for (auto page = next_page(); !page.empty(); page = next_page()) {
    for (const storage::Entry& entry : page) {
      found.has_success_marker |= entry.name == "_SUCCESS";
      found.is_unfinished |= entry.name == "_temporary";
      if (entry.name.starts_with('_') || entry.name.starts_with('.')) {
        continue;
      }
      if (entry.kind == storage::Kind::directory && entry.name.find('=') != std::string::npos && depth < deepest) {
        found.has_partitions = true;
        find_files(context, storage::join(directory, entry.name), depth + 1, found);
      } else if (entry.kind == storage::Kind::directory || is_parquet(entry)) {
        (is_parquet(entry) ? found.files : found.other_directories).push_back(storage::join(directory, entry.name));
      }
    }
  }
}

bool can_be_listed(const Context& context, const std::string& source) try {
  return component_for_scheme(context, storage::Uri::parse(source)) == nullptr &&
         storage::capabilities(context, source).list && storage::stat(context, source).kind == storage::Kind::directory;
} catch (const Error& error) {
  return error.code() == Code::interrupted ? throw : false;
}

/// Such as train.parquet and test.parquet.
void refuse_splits(std::span<const std::string> files) {
  std::set<std::string> splits;
  for (const std::string& file : files) {
    const std::string name = sdk::lower(file.substr(file.rfind('/') + 1));
    for (const std::string_view word : sdk::split(name, "-_.")) {
      if (std::ranges::count(std::array{"train", "test", "validation", "valid", "val", "dev", "eval"}, word) != 0) {
        splits.emplace(word);
        break;
      }
    }
  }
  if (splits.size() > 1) {
    refuse("it holds the splits " + sdk::join({splits.begin(), splits.end()}));
  }
}

/// To judge by the first page of their listings.
void refuse_other_directories(const Context& context, std::span<const std::string> directories) {
  for (const std::string& directory : directories) {
    if (std::ranges::any_of(storage::list(context, directory)(), is_parquet)) {
      refuse(fmt::format("{} has Parquet files, and is no partition such as year=2024",
                         sdk::printable(storage::Uri::parse(directory).text)));
    }
  }
}

}  // namespace

// Spark leaves out the numbers of parts that have no rows, so its marker must stand in for a complete sequence.
std::vector<std::string> parquet_files(const Context& context, const std::string& source) {
  Found found;
  if (!can_be_listed(context, source)) {
    return {};
  }
  find_files(context, source, 0, found);
  std::ranges::sort(found.files, is_naturally_before);
  std::vector<std::string> shown;
  std::ranges::transform(found.files, std::back_inserter(shown),
                         [](const auto& it) { return storage::Uri::parse(it).text; });
  const std::string directory = storage::Uri::parse(source).text;
  try {
    refuse_other_directories(context, found.other_directories);
    if (found.files.empty()) {
      return {};
    }
    refuse_splits(shown);
    if (found.is_unfinished) {
      refuse("it has a _temporary directory, so its writer was stopped or has not finished");
    }
    for (const char* const log : {"_delta_log", ".hoodie"}) {
      if (can_be_listed(context, storage::join(source, log))) {
        refuse(fmt::format("it has a {}, and only that says which of its files still count", log));
      }
    }
    if (!found.has_success_marker && !found.has_partitions) {
      require_sequence(shown, storage::join(directory, "*"), Extent::whole);
    }
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}. Name the files that are meant, with a pattern or as a list",
                                          sdk::printable(directory), error.what()));
  }
  return found.files;
}

}  // namespace tenon::table
