#include "utils/tenon/cache.hpp"

#include <numeric>

#include <fmt/chrono.h>
#include <nlohmann/json.hpp>

#include <tenon/cache/cache.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/table/ragged_table.hpp>

#include "utils/tenon/destination.hpp"
#include "utils/tenon/progress.hpp"

namespace tenon::cli {
namespace {

constexpr std::uint64_t step_bytes = 128U << 20U;
constexpr const char* why_off = "cache_base_size is 0, or no component is usable; see tenon_info --explain cache";

std::string time_text(cache::Time time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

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
      : context_(&context), uncached_(&context.counter("storage.uncached_bytes")) {}

  void load(const Table& table) {
    const std::uint64_t step = std::max<std::uint64_t>(step_bytes / std::max<std::uint64_t>(table.row_bytes(), 1), 1);
    std::vector<std::byte> rows(std::min(step, table.rows()) * table.row_bytes());
    Progress progress(true, table.rows() * table.row_bytes());
    start(table.source());
    for (std::uint64_t first = 0; first < table.rows(); first += step) {
      const std::uint64_t count = std::min(step, table.rows() - first);
      table.read(first, count, std::span(rows).first(count * table.row_bytes()));
      progress.advance(count * table.row_bytes());
      require_kept();
    }
  }

  void load(const RaggedTable& table) {
    Progress progress(true, std::nullopt);
    start(table.source());
    std::vector<std::int64_t> ids;
    for (std::uint64_t first = 0, step = 16; first < table.rows(); first += ids.size()) {
      ids.resize(std::min(step, table.rows() - first));
      std::iota(ids.begin(), ids.end(), static_cast<std::int64_t>(first));
      const std::uint64_t bytes = table.gather(ids).values.size();
      step = std::clamp<std::uint64_t>(step_bytes * ids.size() / (bytes + 32 * ids.size()), 1, 16 * step);
      progress.advance(bytes);
      require_kept();
    }
  }

 private:
  void start(std::string source) {
    source_ = std::move(source);
    before_ = *uncached_;
  }

  void require_kept() const {
    if (*uncached_ != before_) {
      throw Error(Code::no_space,
                  fmt::format("{} is not all in the node's cache, which may hold {}. Raise cache_base_size, or set "
                              "cache_disk_dir to a larger disk. An object with no strong version is never kept",
                              sdk::printable(source_), sdk::size_text(context_->state<cache::Cache>().capacity())));
    }
  }

  const Context* context_;
  const Counter* uncached_;
  std::string source_;
  std::uint64_t before_ = 0;
};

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
  Loading loading(context);
  const auto load = [&](const std::string& member, bool is_ragged) {
    is_ragged ? loading.load(RaggedTable::join(context, sources, {.member = member, .format = options.format}))
              : loading.load(Table::join(context, sources,
                                         {.member = member, .layout = options.layout, .format = options.format}));
  };
  std::size_t loaded = 0;
  for (const MemberInfo& member :
       options.layout ? std::vector<MemberInfo>() : members(context, sources, options.format)) {
    if (member.problem.empty() && !member.shape.empty() && (options.member.empty() || member.name == options.member)) {
      load(member.name, member.is_ragged);
      ++loaded;
    }
  }
  if (loaded == 0) {
    load(options.member, false);  // It is a pattern or has no header, or else this gives the error.
  }
}

void clear_cache(const Context& context) { context.state<cache::Cache>().clear(); }

}  // namespace tenon::cli
