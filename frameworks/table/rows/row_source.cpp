#include <algorithm>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {

void RowSource::give(const RowBatch& batch, const io::Sink& sink) const {
  sink.feed(batch.size(), batch.row_bytes(), [&](std::size_t first, std::span<std::byte> rows) {
    gather(batch.slice(first, rows.size() / batch.row_bytes()).into(rows));
  });
}

void RowSource::require_unchanged(const RowBatch& batch) const {
  std::vector<std::byte> rows(batch.bytes());
  gather(batch.into(rows));
}

void RowSource::prefetch(const RowBatch& batch) const {
  const std::size_t step = std::clamp<std::size_t>((32U << 20U) / batch.row_bytes(), 1, batch.size());
  const auto rows = std::make_unique_for_overwrite<std::byte[]>(step * batch.row_bytes());
  for (std::size_t first = 0; first < batch.size(); first += step) {
    sdk::interruption_point();
    const RowBatch some = batch.slice(first, step);
    gather(some.into({rows.get(), some.bytes()}));
  }
}

// Whole rows go straight to their places. Those that a range cuts go through a buffer of bounded size.
void RowSource::read(const io::Rows& rows, std::span<const io::Read> ranges) const {
  constexpr std::size_t most_ids = 1U << 20U;
  constexpr std::size_t most_buffered = 16U << 20U;
  std::vector<std::int64_t> ids;
  std::vector<std::byte*> targets;
  std::vector<std::pair<std::size_t, io::Read>> cut;  // The position in `ids`, and what is wanted of that row.
  const auto flush = [&] {
    std::vector<std::byte> buffer(cut.size() * rows.bytes);
    for (std::size_t i = 0; i < cut.size(); ++i) {
      targets[cut[i].first] = &buffer[i * rows.bytes];
    }
    gather(RowBatch("a range", rows.count, rows.bytes, ids).redirected(targets));
    for (const auto& [position, part] : cut) {
      sdk::copy_bytes({targets[position] + part.offset, part.into.size()}, part.into);
    }
    ids.clear();
    targets.clear();
    cut.clear();
  };
  for (auto [offset, into] : ranges) {
    auto id = static_cast<std::int64_t>(offset / rows.bytes);
    for (std::uint64_t in_row = offset % rows.bytes; !into.empty(); in_row = 0) {
      if (ids.size() == most_ids || cut.size() * rows.bytes >= most_buffered) {
        flush();
      }
      const auto part = into.first(std::min<std::uint64_t>(rows.bytes - in_row, into.size()));
      if (part.size() != rows.bytes) {
        cut.push_back({ids.size(), {in_row, part}});
      }
      ids.push_back(id++);
      targets.push_back(part.data());
      into = into.subspan(part.size());
    }
  }
  if (!ids.empty()) {
    flush();
  }
}

}  // namespace tenon::table
