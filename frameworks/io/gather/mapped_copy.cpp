#include "frameworks/io/gather/mapped_copy.hpp"

#include <array>

#include <tenon/sdk/row_copy.hpp>

#include "frameworks/io/gather/local_chunk.hpp"
#include "frameworks/io/gather/planned_reads.hpp"

namespace tenon::io {
namespace {

constexpr std::size_t pieces_at_once = 512;
static_assert(pieces_at_once <= Sink::most_rows);

/// The pieces have one size, and `from[i]` is where the i-th is in memory.
void copy_equal(std::span<const Piece> pieces, const std::byte* const* from, std::span<const Axis> axes) {
  const std::size_t size = pieces.front().size;
  // Where repeats lie far apart, as in Fortran order, the same repeat of many pieces lies closer together.
  if (axes.empty() || (pieces.size() >= 8 && axes.back().stored >= size + cache_line)) {
    for_each_repeat(axes, [&](std::uint64_t stored, std::uint64_t target) {
      copy_rows(
          0, pieces.size(), size, [=](std::size_t i) { return from[i] + stored; },
          [=, first = pieces.data()](std::size_t i) { return first[i].target + target; });
    });
    return;
  }
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    prefetch_row(from[std::min(i + 2, pieces.size() - 1)], 2 * cache_line);
    copy_strided(from[i], pieces[i].target, size, axes);
  }
}

}  // namespace

MappedCopy::MappedCopy(const Engine& engine, const sdk::Threads& threads, UsedChunks& used)
    : threads_(&threads), used_(&used) {
  if (engine.tuning.mmap) {
    guard_.emplace();
  }
}

void MappedCopy::operator()(std::span<const Piece> pieces, std::span<const Axis> axes) const {
  while (!pieces.empty()) {
    const auto some = pieces.first(std::min(pieces.size(), pieces_at_once));
    pieces = pieces.subspan(some.size());
    if (!copy_pieces(some, axes)) {
      PlannedReads reads(*threads_, *used_, Method::resident);
      reads(some, axes);
      reads.finish();
    }
  }
}

template <class Read>
bool MappedCopy::read_pieces(std::span<const Piece> pieces, std::span<const Axis> axes, Read read) const {
  std::array<const std::byte*, pieces_at_once> from;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::byte* lowest = nullptr;
  const std::byte* highest = nullptr;
  const Chunk* chunk = nullptr;
  std::span<const std::byte> mapped;
  bool is_observed = false;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (std::exchange(chunk, pieces[i].chunk) != pieces[i].chunk) {
      used_->add(*chunk);
      is_observed |= chunk->is_observed();
      mapped = LocalChunk::of(*chunk).mapped();
      if (mapped.empty()) {
        return false;
      }
      lowest = i == 0 ? mapped.data() : std::min(lowest, mapped.data(), std::less());
      highest = std::max(highest, mapped.data() + mapped.size(), std::less());
    }
    from[i] = mapped.data() + pieces[i].offset;
  }
  const bool is_read = guard_ && guard_->read({lowest, highest}, [&] { read(Sink::Rows(from.data(), pieces.size())); });
  if (is_read && is_observed) {
    tell_observers(pieces, axes);
  }
  return is_read;
}

template <class Read>
bool MappedCopy::read_run(const PlainRows& run, std::uint64_t offset, Read read) const {
  used_->add(*run.chunk);
  const std::span<const std::byte> mapped = LocalChunk::of(*run.chunk).mapped();
  return !mapped.empty() && !run.chunk->is_observed() && guard_ && guard_->read(mapped, [&] {
    read([start = &mapped[run.rows.offset + offset], step = run.rows.step()](std::int64_t id) {
      return start + static_cast<std::size_t>(id) * step;
    });
  });
}

bool MappedCopy::copy_pieces(std::span<const Piece> pieces, std::span<const Axis> axes) const {
  return read_pieces(pieces, axes, [&](Sink::Rows from) {
    if (std::ranges::any_of(pieces, [size = pieces.front().size](const Piece& it) { return it.size != size; })) {
      copy_ranges(
          0, pieces.size(), [=](std::size_t i) { return from[i]; },
          [=](std::size_t i) { return std::span(pieces[i].target, pieces[i].size); });
    } else if (pieces.front().size != 0) {
      copy_equal(pieces, from.data(), axes);
    }
  });
}

bool MappedCopy::copy_rows(const PlainRows& run, Columns columns, std::span<const std::int64_t> ids,
                           RowBatch::Targets targets, std::size_t first, std::size_t last) const {
  return read_run(run, columns.offset, [&](auto row_of) {
    io::copy_rows(
        first, last, columns.size, [row_of, id = ids.data()](std::size_t i) { return row_of(id[i]); }, targets);
  });
}

bool MappedCopy::give_in_place(const IdBatch& batch, std::size_t first, std::size_t last, const Sink& sink,
                               Sink::Scratch scratch) const {
  const std::span<const PlainRows> runs = batch.layout->plain();
  if (runs.size() == 1) {
    return read_run(runs.front(), 0, [&](auto row_of) {
      std::array<const std::byte*, Sink::most_rows> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      for (; first < last; first += rows.size()) {
        const auto ids = batch.ids.subspan(first, std::min(rows.size(), last - first));
        std::ranges::transform(ids, rows.begin(), row_of);
        sink.take(first, {rows.data(), ids.size()}, scratch);
      }
    });
  }
  bool is_given = !runs.empty();
  // A plain layout has a piece for each row, in their order.
  const Visitor give = [&](std::span<const Piece> pieces, std::span<const Axis> axes) {
    is_given = is_given && read_pieces(pieces, axes, [&](Sink::Rows rows) { sink.take(first, rows, scratch); });
    first += pieces.size();
  };
  while (is_given && first < last) {
    batch.locate(first, std::min(first + pieces_at_once, last), give);
  }
  return is_given;
}

}  // namespace tenon::io
