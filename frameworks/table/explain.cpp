// The text of `Table::explain`.
#include <algorithm>

#include <fmt/core.h>

#include <tenon/cache/cache.hpp>
#include <tenon/io/component.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/table/open_member.hpp"

namespace tenon::table {
namespace {

std::string describe_stores(std::span<const storage::Reader> files) {
  std::map<std::string, std::size_t> counts;
  for (const storage::Reader& it : files) {
    ++counts[it.store()];
  }
  std::vector<std::string> stores;
  for (const auto& [name, count] : counts) {
    stores.push_back(count == 1 ? name : fmt::format("{}, {} objects", name, count));
  }
  return stores.empty() ? "none" : sdk::join(stores, "; ");
}

std::string describe_layout(const io::Layout* layout) {
  if (layout == nullptr) {
    return "rows that its format works out";
  }
  if (layout->traits.cuts_rows) {
    return "chunks or columns that cut each row into pieces";
  }
  const std::size_t runs = layout->plain().size();
  return runs <= 1 ? "whole rows" : fmt::format("whole rows, in {} files, batches or chunks", runs);
}

/// Where no layout says which bytes are rows, all of the local files stand for them.
std::string describe_residency(const Context& context, const io::Layout* layout, std::span<const storage::Reader> files,
                               bool has_row_cache) {
  std::vector<io::PlainRows> local;
  for (const storage::Reader& it : files) {
    if (it.file() != nullptr) {
      local.push_back({it.chunk(), {.bytes = 1, .count = it.size()}});
    }
  }
  if (layout != nullptr && layout->traits.allows_caching && !context.state<cache::Cache>().component().empty()) {
    return fmt::format("{:.0f}% is in the node's cache ({})", 100 * io::resident_share(*layout),
                       context.state<cache::Cache>().component());
  }
  if (local.empty()) {
    return has_row_cache ? "0%, apart from rows that recur, which the row cache keeps" : "0%";
  }
  const bool has_layout = layout != nullptr && layout->traits.is_local;
  const auto whole_files = io::plain_layout(std::move(local), 1);
  const double share = io::resident_share(has_layout ? *layout : *whole_files);
  return fmt::format("{:.0f}%{} is in the page cache", 100 * share, has_layout ? "" : " of its local files");
}

}  // namespace

std::string OpenMember::explain(const Context& context, std::uint64_t shown_rows) const {
  const auto* const stored = dynamic_cast<const StoredRows*>(whole_.get());
  const io::Layout* const stored_layout = stored == nullptr ? nullptr : &stored->executor().layout();
  const bool has_local = std::ranges::any_of(files_, &storage::Reader::file);
  RowSource::Facts facts = whole_->explain();
  facts.insert({{"format", sdk::join({formats_.begin(), formats_.end()})},
                {"store", describe_stores(files_)},
                {"queue", has_local ? context.select<io::Component>().stack() : "none"},
                {"transport", "none"},
                {"layout", describe_layout(stored_layout)},
                {"in memory", describe_residency(context, stored_layout, files_, whole_->allows_row_cache())},
                {"so far", account_->summary()}});
  std::string text = fmt::format("{}{}: {} rows{}", sdk::printable(name_),
                                 member_.name.empty() ? "" : ", member " + sdk::quote(member_.name), shown_rows,
                                 is_sparse_ ? "" : ", " + sdk::size_text(rows() * row_bytes_));
  for (const std::string name : {"format", "store", "queue", "transport", "layout", "in memory", "so far"}) {
    text += facts[name].empty() ? "" : fmt::format("\n  {:11}{}", name + ':', facts[name]);
  }
  return text;
}

}  // namespace tenon::table
