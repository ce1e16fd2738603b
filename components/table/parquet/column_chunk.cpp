#include "column_chunk.hpp"

#include <tenon/sdk/bytes.hpp>

namespace tenon::table::parquet {
namespace {

constexpr std::uint64_t first_look = 4096;

std::vector<std::uint64_t> bounds_of(std::span<const Unit> units) {
  std::vector<std::uint64_t> bounds{0, 0};
  for (const Unit& unit : units.subspan(1)) {
    bounds.push_back(bounds.back() + unit.rows);
  }
  return bounds;
}

/// The start of a slot, up to the size that `size_of` finds in its first bytes.
Bytes read_start(const storage::DecodedChunk& decoded, io::ByteRange slot, std::uint64_t (*size_of)(ByteSpan)) {
  Bytes bytes(first_look);
  decoded.read_start(slot.offset, bytes);
  bytes.resize(std::min(size_of(bytes), slot.size));
  if (bytes.size() > first_look) {
    decoded.read_start(slot.offset, bytes);
  }
  return bytes;
}

}  // namespace

/// The first unit of a chunk, as the array that its texts' positions lead into.
class ColumnChunk::Dictionary final : public ArrayParts {
 public:
  explicit Dictionary(const ColumnChunk& chunk) : chunk_(&chunk) {}

  bool locate(std::uint64_t first, std::uint64_t count, std::vector<ArraySlice>& slices, Jobs& jobs) const override {
    return slices.emplace_back(ArraySlice{chunk_->array_of(0, false, jobs), first, count}).array != nullptr;
  }

 private:
  const ColumnChunk* chunk_;
};

struct ColumnChunk::Table {
  std::vector<Unit> units;
  ArrayPointer dictionary;
  Parts parts{bounds_of(units)};
  std::vector<sdk::Lazy<UnitArray>> arrays = std::vector<sdk::Lazy<UnitArray>>(units.size());
};

ColumnChunk::ColumnChunk(const Source& source, const Leaf& leaf, const Codec& codec, const ChunkFacts& facts,
                         std::uint64_t start)
    : source_(&source), leaf_(&leaf), codec_(codec), facts_(facts), start_(start) {}

ColumnChunk::~ColumnChunk() = default;

// In its slot, the table is the number of units and then those.
std::unique_ptr<const ColumnChunk::Table> ColumnChunk::load_table() const {
  const Bytes bytes = read_start(*source_->decoded, {start_, facts_.table_room}, [](ByteSpan start) {
    return sizeof(std::uint64_t) + take_number(start, sizeof(std::uint64_t)) * sizeof(Unit);
  });
  std::vector<Unit> units(bytes.size() / sizeof(Unit));
  sdk::copy_bytes(ByteSpan(bytes).last(units.size() * sizeof(Unit)), std::as_writable_bytes(std::span(units)));
  if (units.empty() || bounds_of(units).back() != facts_.rows) {
    refuse("its decoded pages in the node's cache are damaged; run 'tenon cache clear'");
  }
  const ArrayPointer dictionary = checked_array({.layout = StoredArray::Layout::parts,
                                                 .length = units.front().rows,
                                                 .parts = std::make_shared<Dictionary>(*this)});
  return std::unique_ptr<const Table>(new Table{std::move(units), dictionary});
}

std::size_t ColumnChunk::unit_at(std::uint64_t offset) const {
  const std::vector<Unit>& units = table().units;
  const auto after =
      std::ranges::upper_bound(units, offset - start_, {}, [](const Unit& it) { return it.slot.offset; });
  return static_cast<std::size_t>(after - units.begin()) - 1;
}

io::ByteRange ColumnChunk::slot_at(std::uint64_t offset) const {
  const io::ByteRange slot =
      offset - start_ < facts_.table_room ? io::ByteRange{0, facts_.table_room} : table().units[unit_at(offset)].slot;
  return {start_ + slot.offset, slot.size};
}

Bytes ColumnChunk::decode(io::ByteRange slot) const {
  if (slot.offset != start_) {
    Bytes bytes = decode(unit_at(slot.offset), true);
    return bytes.size() <= slot.size ? std::move(bytes) : Bytes(sizeof(std::uint64_t));  // That describes no array.
  }
  const std::vector<Unit> units = find_units(*source_->decoded, facts_, *leaf_, codec_);
  const std::array<std::uint64_t, 1> count{units.size()};
  Bytes bytes;
  for (const ByteSpan part : {ByteSpan(std::as_bytes(std::span(count))), std::as_bytes(std::span(units))}) {
    bytes.insert(bytes.end(), part.begin(), part.end());
  }
  return bytes;
}

bool ColumnChunk::may_stay_in_place() const { return codec_.has_seek_points() && !facts_.is_compact; }

Window ColumnChunk::window_on(const Unit& unit, bool reads_all) const {
  const auto read = [this](std::span<const io::Read> ranges) {
    source_->keeping&& may_stay_in_place() ? source_ -> keeping->read(ranges) : source_->decoded->read_source(ranges);
  };
  return {read, unit.stored.offset + unit.stored.size, reads_all ? unit.stored.size : 4 * first_look};
}

Bytes ColumnChunk::decode(std::size_t unit, bool may_stay) const {
  const std::vector<Unit>& units = table().units;
  const auto dictionary = [&] {
    return source_->decoded->in_memory(start_ + units.front().slot.offset, [&] {
      Window window = window_on(units.front(), true);
      return decode_dictionary(window, units.front(), *leaf_, codec_);
    });
  };
  Window window = window_on(units[unit], !may_stay || codec_.decoder != nullptr || leaf_->width == 0);
  return decode_unit(window, {&units[unit], leaf_, &codec_, unit == 0, may_stay, dictionary});
}

std::unique_ptr<const UnitArray> ColumnChunk::load_array(std::size_t unit) const {
  const io::ByteRange slot = table().units[unit].slot;
  const Bytes description = read_start(*source_->decoded, {start_ + slot.offset, slot.size}, description_size);
  return std::make_unique<const UnitArray>(description, StoredBytes{source_->decoded, start_ + slot.offset, slot.size},
                                           StoredBytes{source_->stored, table().units[unit].stored.offset},
                                           table().dictionary);
}

// The gather holds on to the bytes, so that they are decoded once for all its rounds.
const StoredArray* ColumnChunk::array_in_memory(std::size_t unit, Jobs& jobs) const {
  struct Held {
    std::shared_ptr<const Bytes> bytes;
    std::optional<UnitArray> array;
  };
  const Unit& own = table().units[unit];
  std::shared_ptr<void>& kept = jobs.kept[&own];
  Held& held = *static_cast<Held*>((kept = kept ? kept : std::make_shared<Held>()).get());
  if (held.array) {
    return held.array->array();
  }
  jobs.to_do.try_emplace(&held, [this, &own, &held, unit] {
    held.bytes =
        source_->decoded->in_memory(start_ + own.slot.offset + 1, [&] { return decode(unit, !source_->keeping); });
    held.array.emplace(*held.bytes, StoredBytes{.size = held.bytes->size(), .memory = held.bytes->data()},
                       StoredBytes{source_->stored, own.stored.offset}, table().dictionary);
  });
  return nullptr;
}

// Finding seek points takes the whole page, so a remote one that is wanted whole anyway would be fetched twice.
const StoredArray* ColumnChunk::array_of(std::size_t unit, bool is_dense, Jobs& jobs) const {
  const sdk::Lazy<UnitArray>& lazy = table().arrays[unit];
  const UnitArray* const known = lazy.find();
  if (known != nullptr && known->array() != nullptr &&
      (!is_dense || known->is_in_place() || source_->decoded->is_kept())) {
    return known->array();
  }
  if (known != nullptr || (is_dense && (!source_->decoded->is_kept() || (source_->keeping && may_stay_in_place())))) {
    return array_in_memory(unit, jobs);
  }
  jobs.to_do.try_emplace(&lazy, [this, &lazy, unit] { lazy.keep(load_array(unit)); });
  return nullptr;
}

bool ColumnChunk::locate(std::uint64_t first, std::uint64_t count, std::vector<ArraySlice>& slices, Jobs& jobs) const {
  constexpr std::uint64_t dense_share = 8;
  const Table* const known = table_.find();
  if (known == nullptr) {
    jobs.to_do.try_emplace(this, [this] { table_.keep(load_table()); });
    return false;
  }
  bool has_all = true;
  for (const std::uint64_t end = first + count; first < end;) {
    const std::size_t unit = known->parts.part_of(first);
    const std::uint64_t some = std::min(end, known->parts.first_row(unit + 1)) - first;
    const StoredArray* const array =
        array_of(unit, count > 1 && some * dense_share >= known->parts.rows_in(unit), jobs);
    slices.push_back({array, first - known->parts.first_row(unit), some});
    has_all &= array != nullptr;
    first += some;
  }
  return has_all;
}

}  // namespace tenon::table::parquet
