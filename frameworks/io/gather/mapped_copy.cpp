#include "frameworks/io/gather/mapped_copy.hpp"

#include <array>

#include <tenon/sdk/row_copy.hpp>

#include "frameworks/io/gather/local_chunk.hpp"
#include "frameworks/io/gather/planned_reads.hpp"

namespace tenon::io {
namespace {

constexpr std::size_t pieces_at_once = 512;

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

bool MappedCopy::copy_pieces(std::span<const Piece> pieces, std::span<const Axis> axes) const {
  std::array<const std::byte*, pieces_at_once> from;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::byte* lowest = nullptr;
  const std::byte* highest = nullptr;
  const Chunk* chunk = nullptr;
  std::span<const std::byte> mapped;
  bool are_equal = true;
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
    are_equal &= pieces[i].size == pieces.front().size;
  }
  const auto copy = [&] {
    if (!are_equal) {
      copy_ranges(
          0, pieces.size(), [&](std::size_t i) { return from[i]; },
          [=](std::size_t i) { return std::span(pieces[i].target, pieces[i].size); });
    } else if (pieces.front().size != 0) {
      copy_equal(pieces, from.data(), axes);
    }
  };
  const bool is_copied = guard_ && guard_->read({lowest, highest}, copy);
  if (is_copied && is_observed) {
    tell_observers(pieces, axes);
  }
  return is_copied;
}

bool MappedCopy::copy_rows(const PlainRows& run, Columns columns, std::span<const std::int64_t> ids,
                           RowBatch::Targets targets, std::size_t first, std::size_t last) const {
  used_->add(*run.chunk);
  const std::span<const std::byte> mapped = LocalChunk::of(*run.chunk).mapped();
  const auto copy = [&] {
    const auto from = [start = &mapped[run.rows.offset + columns.offset], step = run.rows.step(),
                       id = ids.data()](std::size_t i) { return start + static_cast<std::size_t>(id[i]) * step; };
    io::copy_rows(first, last, columns.size, from, targets);
  };
  return !mapped.empty() && !run.chunk->is_observed() && guard_ && guard_->read(mapped, copy);
}

}  // namespace tenon::io
