// The two kinds of batch that the executor takes. Both are a list of items, and have the same calls. The table's
// bytes are counted as if its rows lay one after the other.
#pragma once

#include <array>

#include <tenon/io/layout.hpp>
#include <tenon/io/row_batch.hpp>
#include <tenon/sdk/radix_sort.hpp>

namespace tenon::io {

/// The same columns of rows, by id.
struct IdBatch {
  using Item = Wanted;
  static constexpr auto order = &Wanted::row;

  const Layout* layout;
  std::span<const std::int64_t> ids;
  RowBatch::Targets targets;
  Columns columns;

  [[nodiscard]] std::size_t size() const { return ids.size(); }
  [[nodiscard]] std::uint64_t bytes() const { return size() * columns.size; }
  Wanted operator[](std::size_t i) const { return {static_cast<std::uint64_t>(ids[i]), targets(i)}; }
  /// As many of its rows from position `first` on as fill `rows`, which they then go to.
  [[nodiscard]] IdBatch into(std::size_t first, std::span<std::byte> rows) const {
    return {layout, ids.subspan(first, rows.size() / columns.size), {rows.data(), nullptr, columns.size}, columns};
  }

  /// Where among the table's bytes the item has its byte `at`.
  [[nodiscard]] std::uint64_t offset_of(const Wanted& item, std::uint64_t at = 0) const {
    return item.row * layout->traits.row_bytes + columns.offset + at;
  }
  [[nodiscard]] std::uint64_t size_of(const Wanted& /*item*/) const { return columns.size; }

  void locate(std::span<const Wanted> items, const Visitor& visit) const { layout->locate(items, columns, visit); }
  void locate(std::size_t first, std::size_t last, const Visitor& visit) const {
    std::array<Wanted, 512> items;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (first < last) {
      const std::size_t count = std::min(last - first, items.size());
      for (std::size_t i = 0; i < count; ++i) {
        items[i] = (*this)[first++];
      }
      locate({items.data(), count}, visit);
    }
  }
};

/// Ranges of any sizes: a slice, the rows of a ragged table, or what a client asks a server for.
struct RangeBatch {
  using Item = Read;
  static constexpr auto order = &Read::offset;

  const Layout* layout;
  std::span<const Read> ranges;
  Columns columns;
  std::uint64_t total = bytes_of(ranges);

  [[nodiscard]] std::size_t size() const { return ranges.size(); }
  [[nodiscard]] std::uint64_t bytes() const { return total; }
  const Read& operator[](std::size_t i) const { return ranges[i]; }

  [[nodiscard]] std::uint64_t offset_of(const Read& item, std::uint64_t at = 0) const {
    const std::uint64_t row_bytes = layout->traits.row_bytes;
    at += item.offset;
    return columns.size == row_bytes ? at : at / columns.size * row_bytes + columns.offset + at % columns.size;
  }
  [[nodiscard]] static std::uint64_t size_of(const Read& item) { return item.into.size(); }

  void locate(std::span<const Read> items, const Visitor& visit) const { layout->locate_ranges(items, columns, visit); }
  void locate(std::size_t first, std::size_t last, const Visitor& visit) const {
    locate(ranges.subspan(first, last - first), visit);
  }
};

/// Calls `use` with each `window` items of the batch, in the order of the table.
template <class Batch, class Use>
void for_each_window(const Batch& batch, std::size_t window, Use use) {
  for (std::size_t first = 0; first < batch.size(); first += window) {
    std::vector<typename Batch::Item> items(std::min(window, batch.size() - first));
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = batch[first + i];
    }
    radix_sort(items, Batch::order);
    use(std::span(std::as_const(items)));
  }
}

}  // namespace tenon::io
