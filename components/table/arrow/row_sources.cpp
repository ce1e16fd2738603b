#include "row_sources.hpp"

#include <array>

#include <tenon/io/parts.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/file_rows.hpp>
#include <tenon/sdk/row_copy.hpp>
#include <tenon/sdk/value_ranges.hpp>

namespace tenon::table::arrow {
namespace {

/// `rows_of(offset, count)` describes the buffer of a batch that has so many rows.
template <class RowsOf>
std::shared_ptr<const io::Layout> layout_of(const Buffers& buffers, std::uint64_t row_bytes, RowsOf rows_of) {
  std::vector<io::PlainRows> runs;
  for (std::size_t i = 0; i < buffers.offsets.size(); ++i) {
    runs.push_back({buffers.file.chunk(), rows_of(buffers.offsets[i], buffers.bounds[i + 1] - buffers.bounds[i])});
  }
  return io::plain_layout(std::move(runs), row_bytes);
}

/// Its stored rows are each offset together with the next.
template <class Offset>
class ListRanges final : public FileRows {
 public:
  ListRanges(const Context& context, const Buffers& offsets, std::vector<std::uint64_t> value_bounds)
      : FileRows(offsets.file),
        copiers_(&context.state<io::Copiers>()),
        pairs_(context, layout_of(offsets, sizeof(Pair),
                                  [](std::uint64_t offset, std::uint64_t rows) {
                                    return io::Rows{offset, sizeof(Pair), rows, sizeof(Offset)};
                                  })),
        batches_(offsets.bounds),
        value_bounds_(std::move(value_bounds)) {}

  void gather(const RowBatch& batch) const override {
    const auto take = [&](std::size_t first, io::Sink::Rows rows, io::Sink::Scratch /*scratch*/) {
      io::for_each_prefetching(rows, sizeof(Pair), [&](std::size_t i) {
        Pair pair{};
        std::memcpy(pair.data(), rows[i], sizeof pair);
        const std::size_t part = batches_.part_of(static_cast<std::uint64_t>(batch.ids()[first + i]));
        store_range({pair[0], pair[1]}, value_bounds_[part], value_bounds_[part + 1] - value_bounds_[part],
                    batch.target(first + i));
      });
    };
    pairs_.gather(batch, {std::cref(take), copiers_, sizeof(Pair)});
  }

 private:
  using Pair = std::array<Offset, 2>;

  io::Copiers* copiers_;
  io::Executor pairs_;
  Parts batches_;
  std::vector<std::uint64_t> value_bounds_;
};

/// Its stored rows are the bytes of each batch's bits. A row of the table may start anywhere in one.
class Bits final : public FileRows {
 public:
  Bits(const Context& context, const Buffers& bits, std::uint64_t width)
      : FileRows(bits.file),
        copiers_(&context.state<io::Copiers>()),
        bytes_(context, layout_of(bits, 1,
                                  [width](std::uint64_t offset, std::uint64_t rows) {
                                    return io::Rows{offset, 1, (rows * width + 7) / 8};
                                  })),
        batches_(bits.bounds) {
    for (std::size_t part = 0; part < batches_.size(); ++part) {
      first_bytes_.push_back(first_bytes_.back() + (batches_.rows_in(part) * width + 7) / 8);
    }
  }

  void gather(const RowBatch& batch) const override {
    const io::Rows rows{.bytes = batch.row_bytes(), .count = batch.row_count()};
    for (std::size_t first = 0; first < batch.size(); first += rows_at_once) {
      const RowBatch some = batch.slice(first, rows_at_once);
      rows.bytes == 1 ? gather_bits(some) : read(rows, io::ranges_of(rows, some));
    }
  }

  void read(const io::Rows& rows, std::span<const io::Read> ranges) const override {
    std::vector<io::Read> wanted;  // Their offsets are in bits.
    std::size_t total = 0;
    const auto bytes_for = [](const io::Read& bits) { return (bits.offset % 8 + bits.into.size() + 7) / 8; };
    for (const io::Read& range : ranges) {
      batches_.cut(range, rows.bytes, [&](std::size_t part, const io::Read& some) {
        total += bytes_for(wanted.emplace_back(io::Read{first_bytes_[part] * 8 + some.offset, some.into}));
      });
    }
    std::vector<std::byte> packed(total);
    std::vector<io::Read> stored;
    for (std::span<std::byte> room = packed; const io::Read& bits : wanted) {
      stored.push_back({bits.offset / 8, room.first(bytes_for(bits))});
      room = room.subspan(bytes_for(bits));
    }
    bytes_.read(stored);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      unpack_bits(stored[i].into.data(), wanted[i].offset % 8, wanted[i].into);
    }
  }

 private:
  static constexpr std::size_t rows_at_once = 1U << 16U;  // What is worked out for them stays in the processor's cache.

  /// For rows of one bit.
  void gather_bits(const RowBatch& batch) const {
    std::vector<std::int64_t> bytes(batch.size());
    std::vector<std::uint8_t> shifts(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const auto row = static_cast<std::uint64_t>(batch.ids()[i]);
      const std::size_t part = batches_.part_of(row);
      bytes[i] = static_cast<std::int64_t>(first_bytes_[part] + (row - batches_.first_row(part)) / 8);
      shifts[i] = (row - batches_.first_row(part)) % 8;
    }
    const auto take = [&](std::size_t first, io::Sink::Rows rows, io::Sink::Scratch /*scratch*/) {
      io::for_each_prefetching(
          rows, 1, [&](std::size_t i) { *batch.target(first + i) = *rows[i] >> shifts[first + i] & std::byte{1}; });
    };
    bytes_.gather(batch.renumbered(std::move(bytes), first_bytes_.back()), {std::cref(take), copiers_, 1});
  }

  io::Copiers* copiers_;
  io::Executor bytes_;
  Parts batches_;
  std::vector<std::uint64_t> first_bytes_{0};
};

}  // namespace

std::shared_ptr<const RowSource> list_ranges(const Context& context, const Buffers& offsets, std::uint64_t offset_bytes,
                                             std::vector<std::uint64_t> value_bounds) {
  if (offset_bytes == sizeof(std::uint32_t)) {
    return std::make_shared<ListRanges<std::uint32_t>>(context, offsets, std::move(value_bounds));
  }
  return std::make_shared<ListRanges<std::uint64_t>>(context, offsets, std::move(value_bounds));
}

std::shared_ptr<const RowSource> unpacked_bits(const Context& context, const Buffers& bits, std::uint64_t width) {
  return std::make_shared<Bits>(context, bits, width);
}

}  // namespace tenon::table::arrow
