#include "frameworks/table/rows/segment_rows.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/file_rows.hpp>
#include <tenon/sdk/table_parts.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>

#include "frameworks/io/gather/checks.hpp"
#include "frameworks/table/rows/mapped_files.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t objects_at_once = 16;

io::Rows rows_in(const Segment& segment, std::uint64_t row_bytes) {
  return {.offset = segment.offset, .bytes = row_bytes, .count = segment.rows.value_or(0), .stride = segment.stride};
}

/// Small ranges are covered with windows of their average size, and those are gathered as rows are: sorted, and
/// neighbours in one read.
void read_ranges(const storage::Reader& object, std::span<const io::Read> ranges, std::uint64_t table_bytes) {
  constexpr std::uint64_t largest_window = 256U << 10U;
  const std::uint64_t total = io::bytes_of(ranges);
  const io::Rows windows = io::Rows::anywhere(object.size(), (total + ranges.size() - 1) / ranges.size());
  if (ranges.size() == 1 || windows.bytes > largest_window) {
    object.read(ranges);
    return;
  }
  std::vector<std::int64_t> starts;
  std::vector<io::Read> copies;  // From the gathered windows.
  for (auto [offset, into] : ranges) {
    for (std::size_t size = 0; !into.empty(); offset += size, into = into.subspan(size)) {
      const std::uint64_t start = std::min(offset, windows.count - 1);
      size = std::min<std::size_t>(into.size(), windows.bytes);
      copies.push_back({starts.size() * windows.bytes + offset - start, into.first(size)});
      starts.push_back(static_cast<std::int64_t>(start));
    }
  }
  const auto gathered = std::make_unique_for_overwrite<std::byte[]>(starts.size() * windows.bytes);
  const std::span room(gathered.get(), starts.size() * windows.bytes);
  object.gather(windows, RowBatch(object.uri(), windows.count, windows.bytes, starts, room).within(table_bytes));
  for (const auto& [offset, into] : copies) {
    sdk::copy_bytes(room.subspan(offset, into.size()), into);
  }
}

class SegmentRows final : public RowSource {
 public:
  SegmentRows(const Context& context, const Member& member) : threads_(context), row_bytes_(row_bytes_of(member)) {
    std::map<const void*, std::size_t> numbers;
    for (const Segment& segment : member.segments) {
      if (const io::Rows rows = rows_in(segment, row_bytes_); rows.count != 0) {
        const auto [known, is_new] = numbers.try_emplace(segment.object.key(), objects_.size());
        if (is_new) {
          objects_.push_back(segment.object);
          addresses_.push_back(addresses_.back() + anywhere_in(known->second).count);
        }
        runs_.push_back({known->second, rows});
        bounds_.push_back(bounds_.back() + rows.count);
        has_gaps_ |= rows.step() != row_bytes_;
      }
    }
    shift_ = static_cast<unsigned>(std::bit_width(bounds_.back() / (16 * runs_.size() + 1)));
    for (std::uint64_t row = 0; row < bounds_.back(); row += std::uint64_t{1} << shift_) {
      first_run_.push_back(part_of(bounds_, row));
    }
    first_run_.push_back(runs_.size() - 1);
    mapped_ = std::make_unique<MappedFiles>(context, objects_);
  }

  void gather(const RowBatch& batch) const override {
    if (!gather_if_cached(batch)) {
      gather_by_object(batch);
    }
  }

  bool gather_if_cached(const RowBatch& batch) const override {
    if (!is_cached(batch)) {
      return false;
    }
    if (!(runs_.size() == 1 ? mapped_->gather(batch, runs_.front().rows) : mapped_->gather(batch, locator()))) {
      gather_by_object(batch);
    }
    return true;
  }

  [[nodiscard]] bool is_cached(const RowBatch& batch) const override { return mapped_->is_cached(batch, locator()); }

  [[nodiscard]] bool allows_row_cache() const override {
    return std::ranges::all_of(objects_, &storage::Reader::allows_caching);
  }

  [[nodiscard]] std::vector<std::uint64_t> part_starts() const override {
    std::vector<std::uint64_t> starts;
    for (std::size_t run = 1; run < runs_.size(); ++run) {
      if (runs_[run].object != runs_[run - 1].object) {
        starts.push_back(bounds_[run]);
      }
    }
    return starts;
  }

  void require_unchanged(const RowBatch& batch) const override {
    threads_.for_each(batch.size(), objects_at_once,
                      [&](std::size_t i) { objects_[locate(batch.ids()[i]).object].require_unchanged(); });
  }

  void read(const io::Rows& rows, std::span<const io::Read> ranges) const override {
    if (has_gaps_) {
      RowSource::read(rows, ranges);
      return;
    }
    const auto find = [&](std::size_t first, std::size_t last) {
      return pieces_of(ranges.subspan(first, last - first));
    };
    if (mapped_->read(ranges.size(), io::bytes_of(ranges), find)) {
      return;
    }
    std::map<std::size_t, std::vector<io::Read>> by_object;
    for (const auto& [from, into] : pieces_of(ranges)) {
      by_object[from.object].push_back({from.offset, into});
    }
    const std::vector<std::pair<std::size_t, std::vector<io::Read>>> reads(by_object.begin(), by_object.end());
    threads_.for_each(reads.size(), objects_at_once, [&](std::size_t i) {
      read_ranges(objects_[reads[i].first], reads[i].second, addresses_.back());
    });
  }

  [[nodiscard]] bool read_if_cached(const LazyRanges& ranges) const {
    const auto find = [&](std::size_t first, std::size_t last) { return pieces_of(ranges.find(first, last)); };
    return !has_gaps_ && mapped_->read(ranges.count, ranges.bytes, find);
  }

 private:
  struct Run {
    std::size_t object;
    io::Rows rows;
  };

  [[nodiscard]] io::Rows anywhere_in(std::size_t object) const {
    return io::Rows::anywhere(objects_[object].size(), row_bytes_);
  }

  [[nodiscard]] std::vector<Piece> pieces_of(std::span<const io::Read> ranges) const {
    std::vector<Piece> pieces;
    pieces.reserve(ranges.size());
    const auto add = [&](std::size_t run, const io::Read& range) {
      Piece& piece = pieces.emplace_back();  // Twice as fast as pushing a finished one.
      piece.from = {runs_[run].object, runs_[run].rows.offset + range.offset};
      piece.into = range.into;
    };
    if (runs_.size() == 1) {
      std::ranges::for_each(ranges, std::bind_front(add, 0U));
    } else {
      split_ranges(ranges, bounds_, row_bytes_, add);
    }
    return pieces;
  }

  [[nodiscard]] Place locate(std::int64_t id) const {
    const auto row = static_cast<std::uint64_t>(id);
    std::size_t run = first_run_[row >> shift_];
    if (row >= bounds_[run + 1]) {
      run += part_of(std::span(bounds_).subspan(run, first_run_[(row >> shift_) + 1] - run + 1), row);
    }
    return {runs_[run].object, runs_[run].rows.start(id - static_cast<std::int64_t>(bounds_[run]))};
  }

  [[nodiscard]] MappedFiles::Locate locator() const {
    return [this](std::span<const std::int64_t> ids, std::span<Place> places) {
      std::ranges::transform(ids, places.begin(), [this](std::int64_t id) { return locate(id); });
    };
  }

  [[nodiscard]] RowBatch by_address(const RowBatch& batch) const {
    std::vector<std::int64_t> addresses(batch.size());
    std::ranges::transform(batch.ids(), addresses.begin(), [this](std::int64_t id) {
      const Place place = locate(id);
      return static_cast<std::int64_t>(addresses_[place.object] + place.offset);
    });
    return batch.renumbered(std::move(addresses), addresses_.back());
  }

  /// Each object gets one batch, with offsets for ids, so that its reads are planned across its segments.
  void gather_by_object(const RowBatch& batch) const {
    if (runs_.size() == 1) {
      objects_.front().gather(runs_.front().rows, batch);
      return;
    }
    const auto parts = by_address(batch).within(addresses_.back()).split(addresses_);
    threads_.for_each(parts.size(), objects_at_once, [&](std::size_t i) {
      const auto& [object, part] = parts[i];
      objects_[object].gather(anywhere_in(object), part);
    });
  }

  sdk::Threads threads_;
  std::uint64_t row_bytes_;
  std::vector<storage::Reader> objects_;
  std::vector<std::uint64_t> addresses_{0};  // Where each object would start if they lay one after the other.
  std::vector<Run> runs_;
  std::vector<std::uint64_t> bounds_{0};  // Run i has the rows from bounds_[i] up to bounds_[i + 1].
  unsigned shift_ = 0;
  std::vector<std::size_t> first_run_;  // By `row >> shift_`, which spares most rows a search.
  bool has_gaps_ = false;
  std::unique_ptr<MappedFiles> mapped_;
};

}  // namespace

std::uint64_t row_bytes_of(const Member& member) {
  return bytes_in(std::span(member.shape).subspan(1), member.dtype.size());
}

void check_segments(Member& member, const storage::Reader* file) {
  const std::uint64_t row_bytes = row_bytes_of(member);
  const std::uint64_t rows = member.shape.front();
  bytes_in(std::span(member.shape).first(1), std::max<std::uint64_t>(row_bytes, 1));
  std::uint64_t left = rows;
  for (Segment& segment : member.segments) {
    if (segment.rows > left || (segment.stride != 0 && segment.stride < row_bytes)) {
      refuse(fmt::format("its segments do not fit {} rows of {} bytes", rows, row_bytes));
    }
    left -= segment.rows.emplace(segment.rows.value_or(left));
    if (const std::uint64_t needed = rows_in(segment, row_bytes).end(); needed > segment.object.size()) {
      const bool is_own = file != nullptr && file->key() == segment.object.key();
      refuse(fmt::format("{} is truncated: it has {} bytes, but needs {} for its rows",
                         is_own ? "it" : sdk::printable(segment.object.uri()), segment.object.size(), needed));
    }
  }
  if (left != 0 && !member.source) {
    refuse(fmt::format("its segments hold {} of its {} rows", rows - left, rows));
  }
}

bool read_if_cached(const RowSource& rows, const LazyRanges& ranges) {
  const auto* const segments = dynamic_cast<const SegmentRows*>(&rows);
  return segments != nullptr && segments->read_if_cached(ranges);
}

std::shared_ptr<const RowSource> plain_rows(const Context& context, const storage::Reader& file, const io::Rows& rows) {
  io::check_extent(file.uri(), file.size(), rows);
  return rows_of(context, {"", "uint8", {rows.count, rows.bytes}, {{file, rows.offset, rows.count, rows.stride}}});
}

std::shared_ptr<const RowSource> rows_of(const Context& context, const Member& member) {
  return member.source ? member.source : std::make_shared<SegmentRows>(context, member);
}

}  // namespace tenon::table
