#include "frameworks/table/writing/pending_rows.hpp"

#include <algorithm>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/radix_sort.hpp>
#include <tenon/sdk/row_copy.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::table {
namespace {

template <class Placed>
std::vector<std::uint64_t> ids_of(const std::vector<Placed>& rows) {
  std::vector<std::uint64_t> ids(rows.size());
  std::ranges::transform(rows, ids.begin(), &Placed::id);
  return ids;
}

}  // namespace

// Sorting takes two more copies of the order.
PendingRows::PendingRows(std::uint64_t row_bytes, std::uint64_t memory)
    : row_bytes_(row_bytes),
      capacity_(std::max<std::size_t>(memory / (row_bytes + 3 * sizeof(Placed)), 1)),
      rows_(std::make_unique_for_overwrite<std::byte[]>(capacity_ * row_bytes)) {}

void PendingRows::add(std::span<const std::int64_t> ids) {
  for (const std::int64_t id : ids) {
    order_.push_back({static_cast<std::uint64_t>(id), order_.size()});
  }
}

std::vector<PendingRows::Placed> PendingRows::sorted() const {
  std::vector<Placed> rows = order_;
  io::radix_sort(rows, &Placed::id);
  std::size_t kept = 0;
  for (const Placed row : rows) {
    if (kept != 0 && rows[kept - 1].id == row.id) {
      rows[kept - 1].position = std::max(rows[kept - 1].position, row.position);
    } else {
      rows[kept++] = row;
    }
  }
  rows.resize(kept);
  return rows;
}

std::vector<Run> PendingRows::ids_as_runs() const {
  if (order_.empty()) {
    return {};
  }
  const auto ids = std::make_shared<const std::vector<std::uint64_t>>(ids_of(sorted()));
  const Run::Read read = [ids](std::uint64_t offset, std::span<std::byte> into) {
    sdk::copy_bytes(std::as_bytes(std::span(*ids)).subspan(offset, into.size()), into);
  };
  return {{ids->front(), ids->back(), ids->size(), [read] { return read; }}};
}

void PendingRows::move_to(RunStore& store) {
  if (order_.empty()) {
    return;
  }
  const std::vector<Placed> rows = sorted();
  store.add({rows.front().id, rows.back().id, rows.size()}, RunStore::Purpose::rows, [&](const Append& append) {
    const std::vector<std::uint64_t> ids = ids_of(rows);
    append(std::as_bytes(std::span(ids)));
    const std::size_t step = std::max<std::size_t>((512U << 10U) / std::max<std::uint64_t>(row_bytes_, 1), 1);
    std::vector<std::byte> piece;
    for (std::size_t first = 0; first < rows.size() && row_bytes_ != 0; first += step) {
      sdk::interruption_point();
      const std::size_t count = std::min(step, rows.size() - first);
      piece.resize(count * row_bytes_);
      io::copy_rows(
          0, count, row_bytes_, [&](std::size_t i) { return &rows_[rows[first + i].position * row_bytes_]; },
          [&](std::size_t i) { return &piece[i * row_bytes_]; });
      append(piece);
    }
  });
  order_.clear();
}

}  // namespace tenon::table
