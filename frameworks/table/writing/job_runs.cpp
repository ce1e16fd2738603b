// A job's directory has `job.json`, which describes the table, and an object for each run. Each object has one writer.
// A run is called TOKEN-TIME-WRITER-FIRST-LAST, in hex. The token is that of `job.json`. A commit removes that file
// first, so the runs that an interrupted one leaves count for no later job of that name.
#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/storage/names.hpp>

#include "frameworks/table/rows/stored_rows.hpp"
#include "frameworks/table/writing/runs.hpp"

namespace tenon::table {
namespace {

using Json = nlohmann::json;

constexpr int format_version = 1;
constexpr std::string_view manifest_name = "job.json";

struct Manifest {
  std::string token;
  Member table;
};

std::string directory_of(std::string_view uri, const std::string& job) {
  const auto is_plain = [](unsigned char it) {
    return (it < 0x80 && std::isalnum(it) != 0) || it == '.' || it == '-' || it == '_';
  };
  if (job.empty() || job.size() > 64 || !std::ranges::all_of(job, is_plain)) {
    throw Error(Code::invalid_argument,
                "a job's name has up to 64 letters, digits, dots, dashes and underscores, unlike " + sdk::quote(job));
  }
  return fmt::format("{}.tenon-job-{}", uri, job);
}

/// Calls `step`, and returns whether it has gone without an error of that code.
template <class Step>
bool succeeds_unless(Code code, Step step) try {
  step();
  return true;
} catch (const Error& error) {
  if (error.code() != code) {
    throw;
  }
  return false;
}

std::optional<Manifest> read_manifest(const Context& context, const std::string& directory) {
  const std::string uri = storage::join(directory, manifest_name);
  std::string text;
  if (!succeeds_unless(Code::not_found, [&] {
        const storage::Reader file(context, uri);
        text.resize(std::min<std::uint64_t>(file.size(), 1U << 20U));
        file.read(0, std::as_writable_bytes(std::span(text)));
      })) {
    return std::nullopt;
  }
  const std::string shown = sdk::printable(storage::Uri::parse(uri).text);
  try {
    const Json json = Json::parse(text);
    if (json.at("version") != format_version) {
      refuse(shown + " was written by a later version of Tenon");
    }
    return Manifest{json.at("token").get<std::string>(),
                    {json.at("member").get<std::string>(), json.at("dtype").get<std::string>(),
                     json.at("shape").get<std::vector<std::uint64_t>>()}};
  } catch (const Json::exception& error) {
    refuse(shown + " is damaged: " + sdk::quote(error.what()));
  }
}

void begin_job(const Context& context, const std::string& directory, const Member& table) {
  const Json json{{"version", format_version},
                  {"token", sdk::random_hex(16)},
                  {"member", table.name},
                  {"dtype", table.dtype.name()},
                  {"shape", table.shape}};
  const std::string text = json.dump() + '\n';
  succeeds_unless(Code::already_exists, [&] {
    storage::Writer writer(context, storage::join(directory, manifest_name), {.replace = false});
    writer.write(std::as_bytes(std::span(text)));
    writer.commit();
  });
}

std::string described(const Member& table) {
  return fmt::format("({}) of {}{}", fmt::join(table.shape, ", "), sdk::printable(table.dtype.name()),
                     table.name.empty() ? "" : ", named " + sdk::quote(table.name));
}

class JobRuns final : public RunStore {
 public:
  JobRuns(Context context, std::string directory, const Member& table)
      : context_(std::move(context)),
        directory_(std::move(directory)),
        rows_(table.shape.front()),
        entry_bytes_(sizeof(std::uint64_t) + row_bytes_of(table)) {
    std::optional<Manifest> manifest = read_manifest(context_, directory_);
    if (!manifest) {
      begin_job(context_, directory_, table);
      manifest = read_manifest(context_, directory_);
    }
    if (!manifest) {
      throw ended();
    }
    if (const Member& own = manifest->table;
        own.shape != table.shape || own.dtype != table.dtype || own.name != table.name) {
      throw Error(Code::invalid_argument,
                  fmt::format("{} is a job for {}, and not for {}; name another job, or remove that directory", shown(),
                              described(own), described(table)));
    }
    token_ = manifest->token;
  }

  Run add(Run run, Purpose purpose, const std::function<void(const Append&)>& write) override {
    // One writer's runs stay in order even if its clock is set back.
    time_ = std::max<std::uint64_t>(
        time_ + 1, static_cast<std::uint64_t>(
                       std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()));
    const std::string name = fmt::format("{}-{:016x}-{}-{:x}-{:x}", purpose == Purpose::rows ? token_ : "merging",
                                         time_, writer_, run.first, run.last);
    storage::Writer writer(context_, storage::join(directory_, name), {.expected_size = run.count * entry_bytes_});
    std::uint64_t size = 0;
    write([&](std::span<const std::byte> bytes) {
      writer.write(bytes);
      size += bytes.size();
    });
    writer.commit();
    if (!is_going_on()) {
      remove_if_there(storage::join(directory_, name));
      remove_directory();
      throw ended();
    }
    return run_of(name, size);
  }

  // If the job is still going on afterwards, no commit has taken any of them away.
  [[nodiscard]] std::vector<Run> list() override {
    std::vector<Run> runs;
    for (const storage::Entry& entry : entries()) {
      if (entry.name.starts_with(token_ + '-')) {
        runs.push_back(run_of(entry.name, entry.size));
      }
    }
    std::ranges::sort(runs, {}, &Run::name);
    if (!is_going_on()) {
      throw ended();
    }
    return runs;
  }

  void remove(const Run& run) override { remove_if_there(run.name); }

  void remove_all() override {
    constexpr std::size_t at_once = 16;
    const std::vector<storage::Entry> all = entries();
    remove_if_there(storage::join(directory_, manifest_name));
    sdk::Threads(context_).for_each(all.size(), at_once, [&](std::size_t i) {
      if (all[i].name != manifest_name) {
        remove_if_there(storage::join(directory_, all[i].name));
      }
    });
    remove_directory();
  }

 private:
  [[nodiscard]] std::string shown() const { return sdk::printable(storage::Uri::parse(directory_).text); }
  [[nodiscard]] Error ended() const {
    return {Code::changed, shown() + " is gone: another writer has committed the job, or it was removed"};
  }
  [[nodiscard]] bool is_going_on() const {
    const std::optional<Manifest> manifest = read_manifest(context_, directory_);
    return manifest && manifest->token == token_;
  }

  [[nodiscard]] std::vector<storage::Entry> entries() const {
    std::vector<storage::Entry> all;
    succeeds_unless(Code::not_found, [&] {
      const storage::Pages next = storage::list(context_, directory_);
      for (std::vector<storage::Entry> page = next(); !page.empty(); page = next()) {
        std::ranges::move(page, std::back_inserter(all));
      }
    });
    return all;
  }

  [[nodiscard]] Run run_of(const std::string& name, std::uint64_t size) const {
    const std::vector<std::string_view> parts = sdk::split(name, "-");
    const auto id_at = [&](std::size_t i) {
      return i < parts.size() ? sdk::to_number<std::uint64_t>(parts[i], 16).value_or(rows_) : rows_;
    };
    Run run{id_at(3), id_at(4), size / entry_bytes_, {}, storage::join(directory_, name)};
    if (run.first > run.last || run.last >= rows_ || run.count == 0 || size % entry_bytes_ != 0) {
      refuse(fmt::format("{}/{} is damaged; remove it, and write its rows again", shown(), sdk::printable(name)));
    }
    run.open = [context = context_, uri = run.name]() -> Run::Read {
      return [file = storage::Reader(context, uri)](std::uint64_t offset, std::span<std::byte> into) {
        file.read(offset, into);
      };
    };
    return run;
  }

  void remove_if_there(const std::string& uri) const {
    succeeds_unless(Code::not_found, [&] { storage::remove(context_, uri); });
  }

  /// Unless a new job of that name has begun in it.
  void remove_directory() const {
    if (entries().empty()) {
      remove_if_there(directory_);
    }
  }

  Context context_;
  std::string directory_;
  std::uint64_t rows_;
  std::uint64_t entry_bytes_;
  std::string token_;
  std::string writer_ = sdk::random_hex(16);
  std::uint64_t time_ = 0;
};

}  // namespace

std::unique_ptr<RunStore> job_runs(const Context& context, std::string_view uri, const std::string& job,
                                   const Member& table) {
  return std::make_unique<JobRuns>(context, directory_of(uri, job), table);
}

Member table_of_job(const Context& context, std::string_view uri, const std::string& job) {
  const std::string directory = directory_of(uri, job);
  if (std::optional<Manifest> manifest = read_manifest(context, directory)) {
    return std::move(manifest->table);
  }
  throw Error(Code::not_found, fmt::format("{} has no job {}: it has not begun, or was committed",
                                           sdk::printable(storage::Uri::parse(uri).text), sdk::quote(job)));
}

}  // namespace tenon::table
