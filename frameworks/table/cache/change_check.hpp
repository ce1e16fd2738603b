// Making sure that rows which were kept are still those of their source.
#pragma once

#include <tenon/io/parts.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {

/// It asks the source about one row of each part that the `kept` rows lie in. A part that rows are `fetched` from
/// anyway is left out, since that shows a change too. Thread-safe.
class ChangeCheck {
 public:
  ChangeCheck(std::shared_ptr<const RowSource> source, const io::Rows& rows);

  void require_unchanged(std::span<const std::int64_t> kept, std::span<const std::int64_t> fetched) const;
  void require_unchanged(std::span<const io::Read> kept, std::span<const io::Read> fetched) const;

 private:
  /// `rows_of` gives the first and the last row of an item.
  template <class Item, class RowsOf>
  void check(std::span<const Item> kept, std::span<const Item> fetched, RowsOf rows_of) const;

  std::shared_ptr<const RowSource> source_;
  io::Rows rows_;
  Parts parts_;
};

}  // namespace tenon::table
