#include "utils/tenon/cache.hpp"

#include <numeric>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/cache/cache.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/table/dataset.hpp>

#include "utils/tenon/destination.hpp"
#include "utils/tenon/progress.hpp"
#include "utils/tenon/utc.hpp"

namespace tenon::cli {
namespace {

constexpr std::uint64_t step_bytes = 128U << 20U;
constexpr const char* more_room = "Raise cache_base_size, or set cache_disk_dir to a larger disk";
constexpr const char* why_off = "cache_base_size is 0, or no component is usable; see tenon_info --explain cache";

std::string time_text(cache::Time time) { return utc_text(std::chrono::system_clock::to_time_t(time)); }

void print_json(const cache::Contents& contents) {
  using Json = nlohmann::ordered_json;
  Json entries = Json::array();
  for (const auto& [label, size, bytes_kept, used] : contents.items) {
    entries.push_back({{"source", label}, {"size", size}, {"bytes", bytes_kept}, {"used", time_text(used)}});
  }
  const Json all{{"component", contents.component},
                 {"directory", contents.directory},
                 {"limit", contents.limit},
                 {"bytes", contents.bytes},
                 {"entries", entries}};
  print(all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

/// Reads one member's rows, a step at a time. A step that went past the cache ends it.
class Loading {
 public:
  explicit Loading(const Context& context)
      : capacity_(context.state<cache::Cache>().capacity()),
        uncached_(&context.counter("storage.uncached_bytes")),
        decoded_(&context.counter("storage.bytes_to_decode")),
        written_(&context.counter("cache.bytes_written")) {}

  void load(const Table& table) {
    const std::uint64_t step = std::max<std::uint64_t>(step_bytes / std::max<std::uint64_t>(table.row_bytes(), 1), 1);
    std::vector<std::byte> rows(std::min(step, table.rows()) * table.row_bytes());
    Progress progress(true, table.rows() * table.row_bytes());
    start(table.source());
    const bool is_remote = table.source().find("://") != std::string::npos && !table.source().starts_with("file:");
    // The first row alone shows whether anything is kept.
    for (std::uint64_t first = 0, count = 0; first < table.rows(); first += count) {
      count = first == 0 ? 1 : std::min(step, table.rows() - first);
      table.read(first, count, std::span(rows).first(count * table.row_bytes()));
      progress.advance(count * table.row_bytes());
      require_kept(is_remote ? table.rows() * table.row_bytes() : 0);
    }
  }

  void load(const Dataset& table) {
    Progress progress(true, std::nullopt);
    start(table.source());
    std::vector<std::int64_t> ids;
    for (std::uint64_t first = 0, step = 16; first < table.rows(); first += ids.size()) {
      ids.resize(std::min(step, table.rows() - first));
      std::iota(ids.begin(), ids.end(), static_cast<std::int64_t>(first));
      const std::uint64_t bytes = table.gather(ids).bytes();
      step = std::clamp<std::uint64_t>(step_bytes * ids.size() / (bytes + 32 * ids.size()), 1, 16 * step);
      progress.advance(bytes);
      require_kept(0);
    }
  }

 private:
  /// What has gone past the cache. Bytes that were fetched to be decoded are kept in that form.
  [[nodiscard]] std::uint64_t passed() const { return *uncached_ - *decoded_; }

  void start(std::string source) {
    source_ = std::move(source);
    uncached_before_ = passed();
    written_before_ = *written_;
  }

  /// `bytes` is the room that it needs, as far as that is known.
  void require_kept(std::uint64_t bytes) const {
    const bool has_passed = passed() != uncached_before_;
    const bool has_written = *written_ != written_before_;
    if (bytes > capacity_ && (has_passed || has_written)) {
      refuse(fmt::format("it has {}, and the cache may hold {}. {}", sdk::size_text(bytes), sdk::size_text(capacity_),
                         more_room));
    }
    if (has_passed) {
      refuse(has_written ? fmt::format("the cache's {} are full. {}", sdk::size_text(capacity_), more_room)
                         : "its store gives no strong version, such as an ETag, or else the cache is full or cannot be "
                           "written. Add --mca cache_base_verbose info to see");
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(Code::no_space, fmt::format("{} is not all in the node's cache: {}", sdk::printable(source_), cause));
  }

  std::uint64_t capacity_;
  const Counter* uncached_;
  const Counter* decoded_;
  const Counter* written_;
  std::string source_;
  std::uint64_t uncached_before_ = 0;
  std::uint64_t written_before_ = 0;
};

void load_source(const Context& context, const std::string& source, const OpenOptions& options) {
  const std::vector sources{source};
  Loading loading(context);
  std::vector<std::string> names;
  std::vector<std::string> columns;  // Those that no plain table holds.
  const auto all = options.layout ? std::vector<MemberInfo>() : members(context, sources, options.format);
  for (const MemberInfo& it : all) {
    // One that is made of others, as categories are of their codes, may have nulls that no header shows.
    const auto is_within = [&](const MemberInfo& other) { return other.name.starts_with(it.name + "/"); };
    if (options.member.empty() && !it.problem.empty()) {
      context.log("table").warn(fmt::format("{} is left out: {}", sdk::quote(it.name), it.problem));
    } else if (it.problem.empty() && !it.shape.empty() &&
               (options.member.empty() || it.name == options.member || it.record == options.member)) {
      const bool is_column = it.is_ragged || it.has_nulls || it.needs_dataset || it.type != it.dtype.name() ||
                             std::ranges::any_of(all, is_within);
      (is_column ? columns : names).push_back(it.name);
    }
  }
  // It is a pattern or has no header, or else opening it gives the error.
  names.insert(names.end(), names.empty() && columns.empty() ? 1 : 0, options.member);
  for (const std::string& name : names) {
    loading.load(Table::join(context, sources, {.member = name, .layout = options.layout, .format = options.format}));
  }
  for (const std::string& name : columns) {
    loading.load(Dataset::join(context, sources, {.members = {name}, .format = options.format}));
  }
}

}  // namespace

void list_cache(const Context& context, bool as_json) {
  const cache::Contents contents = context.state<cache::Cache>().list();
  if (as_json) {
    print_json(contents);
    return;
  }
  print(contents.component.empty()
            ? fmt::format("The node's cache is off: {}\n", why_off)
            : fmt::format("{} ({}) holds {} of at most {}\n", sdk::printable(contents.directory), contents.component,
                          sdk::size_text(contents.bytes), sdk::size_text(contents.limit)));
  for (const auto& [label, size, bytes_kept, used] : contents.items) {
    print(fmt::format("{:>10} of {:>10}  {}  {}\n", sdk::size_text(bytes_kept), sdk::size_text(size), time_text(used),
                      sdk::printable(label)));
  }
}

void load_cache(const Context& context, const std::vector<std::string>& sources, const OpenOptions& options) {
  if (context.state<cache::Cache>().component().empty()) {
    throw Error(Code::unavailable, fmt::format("the node's cache is off: {}", why_off));
  }
  for (const std::string& source : sources) {
    load_source(context, source, options);
  }
}

void clear_cache(const Context& context) { context.state<cache::Cache>().clear(); }

}  // namespace tenon::cli
