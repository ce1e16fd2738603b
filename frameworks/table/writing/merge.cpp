#include "frameworks/table/writing/merge.hpp"

#include <algorithm>
#include <cstring>

#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::table {
namespace {

constexpr std::size_t reads_at_once = 16;
constexpr std::uint64_t longest_read = 1U << 20U;
constexpr std::size_t most_overlapping = 256;
constexpr std::uint64_t ended = UINT64_MAX;

/// How many runs overlap where most of them do. Each stretches from its first id to its last.
std::size_t overlap_of(std::span<const Run> runs) {
  std::vector<std::pair<std::uint64_t, int>> bounds;
  for (const Run& run : runs) {
    bounds.insert(bounds.end(), {{run.first, 1}, {run.last + 1, -1}});
  }
  std::ranges::sort(bounds);
  int most = 0;
  for (int open = 0; const auto& [id, change] : bounds) {
    most = std::max(most, open += change);
  }
  return static_cast<std::size_t>(most);
}

Run merged(const Context& context, RunStore& store, std::span<const Run> runs, std::uint64_t row_bytes,
           std::uint64_t memory) {
  Run all{ended};
  for (const Run& run : runs) {
    all = {std::min(all.first, run.first), std::max(all.last, run.last), all.count + run.count};
  }
  return store.add(all, RunStore::Purpose::merging, [&](const Append& append) {
    Merge ids(context, runs, 0, memory);
    for (auto some = ids.next(); !some.empty(); some = ids.next()) {
      append(std::as_bytes(some));
    }
    for (Merge rows(context, runs, row_bytes, memory); !rows.next().empty();) {
      append(rows.read_rows());
    }
  });
}

}  // namespace

Merge::Merge(const Context& context, std::span<const Run> runs, std::uint64_t row_bytes, std::uint64_t memory)
    : threads_(context),
      row_bytes_(row_bytes),
      window_(std::max<std::size_t>(memory / 2 / (row_bytes + 2 * sizeof(Origin)), 1)),
      ids_at_once_(
          std::clamp<std::size_t>(memory / 4 / sizeof(std::uint64_t) / (overlap_of(runs) + 1), 64, 1U << 17U)) {
  std::uint64_t end = 0;
  for (const Run& run : runs) {
    cursors_.push_back({&run});
    end = std::max(end, run.last + 1);
  }
  window_ = std::min(window_, end);
}

void Merge::read_ids(Cursor& cursor) const {
  cursor.read = cursor.read ? std::move(cursor.read) : cursor.run->open();
  cursor.ids.resize(std::min(ids_at_once_, cursor.run->count - cursor.position));
  cursor.read(cursor.position * sizeof(std::uint64_t), std::as_writable_bytes(std::span(cursor.ids)));
  cursor.ids_end = cursor.position + cursor.ids.size();
}

// A run that was cut short has another count, so its last id is not the one in its name.
void Merge::advance(Cursor& cursor) const {
  const Run& run = *cursor.run;
  const std::uint64_t before = cursor.next_id;
  if (++cursor.position == cursor.ids_end && cursor.position != run.count) {
    read_ids(cursor);
  }
  cursor.next_id =
      cursor.position == run.count ? ended : cursor.ids[cursor.ids.size() - (cursor.ids_end - cursor.position)];
  if (cursor.position == run.count ? before != run.last : cursor.next_id <= before || cursor.next_id > run.last) {
    refuse(sdk::printable(sdk::without_login(run.name)) + " is damaged; remove it, and write its rows again");
  }
}

std::span<const std::uint64_t> Merge::next() {
  sdk::interruption_point();
  in_window_.clear();
  ids_.clear();
  std::erase_if(cursors_, [](const Cursor& it) { return it.next_id == ended; });
  if (cursors_.empty()) {
    return {};
  }
  const std::uint64_t first = std::ranges::min_element(cursors_, {}, &Cursor::next_id)->next_id;
  std::vector<Cursor*> unopened;
  for (Cursor& cursor : cursors_) {
    if (cursor.next_id - first < window_) {
      in_window_.push_back(&cursor);
      unopened.insert(unopened.end(), cursor.read ? 0 : 1, &cursor);
    }
  }
  threads_.for_each(unopened.size(), reads_at_once, [&](std::size_t i) { read_ids(*unopened[i]); });
  origins_.assign(window_, {});
  for (std::uint32_t number = 1; Cursor* const cursor : in_window_) {
    for (; cursor->next_id - first < window_; advance(*cursor)) {
      origins_[cursor->next_id - first] = {cursor->position, number};
    }
    ++number;
  }
  for (std::size_t slot = 0; slot < window_; ++slot) {
    if (origins_[slot].cursor != 0) {
      origins_[ids_.size()] = origins_[slot];
      ids_.push_back(first + slot);
    }
  }
  return ids_;
}

std::span<const std::byte> Merge::read_rows() {
  std::vector<std::vector<std::size_t>> pieces;  // Each has places in `ids_`, whose rows lie close together in one run.
  std::vector<std::size_t> last_piece(in_window_.size(), SIZE_MAX);
  for (std::size_t i = 0; i < ids_.size() && row_bytes_ != 0; ++i) {
    std::size_t& piece = last_piece[origins_[i].cursor - 1];
    if (piece == SIZE_MAX ||
        (origins_[i].position - origins_[pieces[piece].front()].position) * row_bytes_ >= longest_read) {
      piece = pieces.size();
      pieces.emplace_back();
    }
    pieces[piece].push_back(i);
  }
  rows_.resize(std::max(rows_.size(), ids_.size() * row_bytes_));
  threads_.for_each(pieces.size(), reads_at_once, [&](std::size_t n) {
    const std::vector<std::size_t>& places = pieces[n];
    const auto [first, number] = origins_[places.front()];
    const Cursor& cursor = *in_window_[number - 1];
    const std::size_t size = (origins_[places.back()].position + 1 - first) * row_bytes_;
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(size);
    cursor.read(cursor.run->count * sizeof(std::uint64_t) + first * row_bytes_, {buffer.get(), size});
    for (const std::size_t i : places) {
      std::memcpy(&rows_[i * row_bytes_], &buffer[(origins_[i].position - first) * row_bytes_], row_bytes_);
    }
  });
  return std::span(rows_).first(ids_.size() * row_bytes_);
}

std::vector<Run> with_few_overlaps(const Context& context, RunStore& store, std::vector<Run> runs,
                                   std::uint64_t row_bytes, std::uint64_t memory) {
  for (bool are_merged = false; overlap_of(runs) > most_overlapping; are_merged = true) {
    std::vector<Run> fewer;
    for (std::span<const Run> rest = runs; !rest.empty();) {
      const std::span<const Run> some = rest.first(std::min(rest.size(), most_overlapping));
      fewer.push_back(merged(context, store, some, row_bytes, memory));
      for (const Run& run : some.first(are_merged ? some.size() : 0)) {
        store.remove(run);
      }
      rest = rest.subspan(some.size());
    }
    runs = std::move(fewer);
  }
  return runs;
}

}  // namespace tenon::table
