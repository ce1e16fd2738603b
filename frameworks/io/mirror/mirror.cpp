#include "frameworks/io/mirror/mirror.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "frameworks/io/mirror/fill.hpp"

namespace tenon::io {
namespace {

constexpr std::size_t most_recent = 1U << 16U;

bool has_piece(const Copy& copy, const Piece& piece, std::span<const Axis> axes) {
  bool has_all = true;
  for_each_range(piece, axes, [&](ByteRange range) { has_all = has_all && copy.has(range); });
  return has_all;
}

/// Calls `take(stretch, is_kept)` for the longest stretches of `range` that the copy has all or nothing of.
template <class Take>
void for_each_stretch(const Copy& copy, ByteRange range, Take take) {
  const std::uint64_t end = range.offset + range.size;
  for (std::uint64_t start = range.offset, next = start; start < end; start = next) {
    const bool is_kept = copy.has({start, 1});
    do {
      next = std::min((next / Copy::block_bytes + 1) * Copy::block_bytes, end);
    } while (next < end && copy.has({next, 1}) == is_kept);
    take(ByteRange{start, next - start}, is_kept);
  }
}

bool has_after_a_look(const Copy& copy, ByteRange range) {
  if (!copy.has(range)) {
    copy.look({&range, 1});
  }
  return copy.has(range);
}

Layout::Traits traits_of_view(Layout::Traits traits, bool is_local) {
  traits.is_local = is_local;
  traits.allows_caching = false;
  return traits;
}

}  // namespace

/// The origin's pieces, in the copies.
class Mirror::View final : public Layout {
 public:
  View(const Mirror& mirror, bool is_local)
      : Layout(traits_of_view(mirror.origin_->traits, is_local)), mirror_(&mirror), origin_(mirror.origin_) {}

  void locate(std::span<const Wanted> rows, Columns columns, const Visitor& visit) const override {
    origin_->locate(rows, columns, redirecting(visit));
  }
  void locate_run(Wanted first, std::uint64_t count, Columns columns, const Visitor& visit) const override {
    origin_->locate_run(first, count, columns, redirecting(visit));
  }
  void locate_ranges(std::span<const Read> ranges, Columns columns, const Visitor& visit) const override {
    origin_->locate_ranges(ranges, columns, redirecting(visit));
  }

  [[nodiscard]] ChunkRange find(std::uint64_t offset) const override {
    const ChunkRange found = origin_->find(offset);
    const Opened* const opened = found.chunk == nullptr ? nullptr : mirror_->find(*found.chunk);
    return opened == nullptr ? ChunkRange() : ChunkRange{opened->copy.get(), found.begin, found.end};
  }

  // Only what is kept, so that no holes are loaded into the page cache.
  void add_extents(std::uint64_t first, std::uint64_t last, std::vector<ChunkRange>& extents) const override {
    for (const ChunkRange& extent : origin_->extents(first, last, 0)) {
      if (const Opened* const opened = mirror_->find(*extent.chunk)) {
        for_each_stretch(*opened->copy, {extent.begin, extent.size()}, [&](ByteRange some, bool is_kept) {
          extents.insert(extents.end(), is_kept ? 1 : 0, {opened->copy.get(), some.offset, some.offset + some.size});
        });
      }
    }
  }

 private:
  [[nodiscard]] Visitor redirecting(const Visitor& visit) const {
    return [this, &visit](std::span<const Piece> pieces, std::span<const Axis> axes) {
      std::array<Piece, 512> moved;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::size_t count = 0;
      for (const Piece& piece : pieces) {
        redirect(piece, axes, [&](const Piece& some) {
          if (count == moved.size()) {
            visit({moved.data(), std::exchange(count, 0)}, axes);
          }
          moved[count++] = some;
        });
      }
      if (count != 0) {
        visit({moved.data(), count}, axes);
      }
    };
  }

  template <class Add>
  void redirect(const Piece& piece, std::span<const Axis> axes, Add add) const {
    if (piece.size == 0) {
      return;
    }
    const Opened* const opened = mirror_->find(*piece.chunk);
    const Copy* const copy = opened == nullptr ? nullptr : opened->copy.get();
    if (copy != nullptr && (traits.is_local || has_piece(*copy, piece, axes))) {
      add({copy, piece.offset, piece.target, piece.size});
    } else if (copy == nullptr || !axes.empty()) {
      add(piece);
    } else {
      for_each_stretch(*copy, {piece.offset, piece.size}, [&](ByteRange some, bool is_kept) {
        add({is_kept ? copy : piece.chunk, some.offset, piece.target + (some.offset - piece.offset), some.size});
      });
    }
  }

  const Mirror* mirror_;
  const Layout* origin_;
};

Mirror::Mirror(const Layout& origin)
    : origin_(&origin), recent_(std::bit_ceil(std::clamp<std::size_t>(2 * origin.traits.chunks, 1, most_recent))) {}

std::shared_ptr<const Layout> Mirror::local() const { return std::make_shared<View>(*this, true); }

std::shared_ptr<const Layout> Mirror::mixed() const { return std::make_shared<View>(*this, false); }

std::shared_ptr<const Layout> Mirror::complete() const {
  std::vector<PlainRows> runs;
  for (const auto& [chunk, rows] : origin_->plain()) {
    runs.push_back({find(*chunk)->copy, rows});
  }
  return runs.empty() ? local() : plain_layout(std::move(runs), origin_->traits.row_bytes);
}

const Mirror::Opened* Mirror::search(const Chunk& origin, std::atomic<const Opened*>& slot) const {
  const std::scoped_lock lock(mutex_);
  const auto found = opened_.find(&origin);
  return found == opened_.end() ? nullptr : slot = &found->second;
}

const Copy* Mirror::open(const Chunk& origin, bool creates) {
  if (const Opened* const opened = find(origin)) {
    return opened->copy.get();
  }
  const Opened fresh{&origin, origin.open_copy(creates)};
  const std::scoped_lock lock(mutex_);
  return fresh.copy ? opened_.try_emplace(&origin, fresh).first->second.copy.get() : nullptr;
}

bool Mirror::has(std::span<const Piece> pieces, std::span<const Axis> axes) const {
  return std::ranges::all_of(pieces, [&](const Piece& piece) {
    const Opened* const opened = find(*piece.chunk);
    return piece.size == 0 || (opened != nullptr && has_piece(*opened->copy, piece, axes));
  });
}

bool Mirror::fill(std::uint64_t rows, const std::function<void(const Visitor&)>& locate) {
  Fill fill;
  locate(std::ref(fill));
  bool has_room = true;
  return fill.run(rows, origin_->traits.rows * origin_->traits.row_bytes, [&](const Chunk& chunk) {
    const Copy* const copy = open(chunk, has_room);
    has_room &= copy != nullptr;
    return copy;
  });
}

void Mirror::fill_all() {
  fill(0, [this](const Visitor& visit) {
    for (const ChunkRange& extent : extents_.get(*origin_).all) {
      visit(std::array{Piece{extent.chunk, extent.begin, nullptr, extent.size()}}, {});
    }
  });
}

bool Mirror::is_complete() {
  const auto is_kept = [this](const ChunkRange& extent) {
    constexpr std::uint64_t step = 256U << 20U;  // Most tables that are not complete show that at once.
    const Opened* const opened = find(*extent.chunk);
    std::uint64_t next = extent.begin;
    while (opened != nullptr && next < extent.end &&
           has_after_a_look(*opened->copy, {next, std::min(step, extent.end - next)})) {
      next += step;
    }
    return next >= extent.end;
  };
  return origin_->traits.chunks <= most_recent && std::ranges::all_of(extents_.get(*origin_).all, is_kept);
}

bool Mirror::holds_evicted() {
  const auto start = sdk::Clock::now();
  if (start < next_look_.load()) {
    return false;
  }
  std::vector<const Copy*> copies;
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::for_each(opened_, [&](const auto& item) { copies.push_back(item.second.copy.get()); });
  }
  const bool holds = std::ranges::any_of(copies, &Copy::was_evicted);
  next_look_ = sdk::Clock::now() + 20 * (sdk::Clock::now() - start);
  return holds;
}

bool Mirror::has_byte(std::uint64_t offset) {
  const ChunkRange found = origin_->find(offset);
  const Copy* const copy = found.chunk == nullptr ? nullptr : open(*found.chunk, false);
  return found.chunk == nullptr || (copy != nullptr && has_after_a_look(*copy, {found.begin, 1}));
}

}  // namespace tenon::io
