#include "array.hpp"

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/value_ranges.hpp>

namespace tenon::table::zarr {
namespace {

class Numbers final : public ChunkedArray {
 public:
  Numbers(const Context& context, const Node& node, const Metadata& metadata)
      : ChunkedArray(context, node.metadata, "chunks of /" + node.prefix, metadata.grid,
                     node.store->is_one_file() ? Origin::source : Origin::other_objects),
        chunks_(context, node, metadata),
        pipeline_(context, metadata.codecs) {}

 private:
  bool decode_cell(std::uint64_t number, std::span<std::byte> into) const override {
    return chunks_.read(number, [&](std::span<const std::byte> stored) { pipeline_.decode(stored, into); });
  }
  [[nodiscard]] std::uint64_t stamp_of_cell(std::uint64_t number) const override { return chunks_.stamp(number); }

  Chunks chunks_;
  codec::Pipeline pipeline_;
};

/// Nothing says how long a chunk of texts is, so those stay in memory. Each has a `ValueRange` for each text, and then
/// their bytes, which count from `cell_room` times the chunk's number.
class Texts {
 public:
  static constexpr std::uint64_t cell_room = 2 * codec::max_chunk_bytes;

  Texts(const Context& context, const Node& node, const Metadata& metadata)
      : file_(node.metadata),
        grid_(metadata.grid),
        fill_(metadata.fill_text),
        chunks_(context, node, metadata),
        pipeline_(context, metadata.codecs),
        cells_(context) {}

  /// Both are as a `ReadRanges`.
  void read_ranges(std::span<const io::Read> ranges) const {
    std::vector<io::Read> reads;
    for (const auto& [offset, into] : ranges) {
      for (std::size_t done = 0; done < into.size(); done += sizeof(ValueRange)) {
        reads.push_back({place_of((offset + done) / sizeof(ValueRange)), into.subspan(done, sizeof(ValueRange))});
      }
    }
    read_bytes(reads);
  }

  void read_bytes(std::span<const io::Read> ranges) const {
    std::map<std::uint64_t, std::vector<io::Read>> by_cell;
    std::ranges::for_each(ranges, [&](const io::Read& it) { by_cell[it.offset / cell_room].push_back(it); });
    const std::vector<std::pair<std::uint64_t, std::vector<io::Read>>> shares(by_cell.begin(), by_cell.end());
    cells_.for_each(file_, shares.size(), [&](std::size_t i) {
      const auto cell = cells_.get(shares[i].first, [&] { return decode(shares[i].first); });
      for (const auto& [offset, into] : shares[i].second) {
        if (!sdk::lies_within(cell->size(), offset % cell_room, into.size())) {
          throw Error(Code::changed, "a chunk of texts has changed since it was first read");
        }
        sdk::copy_bytes(std::span(*cell).subspan(offset % cell_room, into.size()), into);
      }
    });
  }

 private:
  /// Of the range of the text that has this number in C order.
  [[nodiscard]] std::uint64_t place_of(std::uint64_t text) const {
    std::uint64_t place = 0;
    for (std::uint64_t axis = counts_.size(), step = cell_room; axis-- > 0;
         text /= grid_.shape[axis], step *= counts_[axis]) {
      const std::uint64_t index = text % grid_.shape[axis];
      place += index / grid_.cell_shape[axis] * step +
               index % grid_.cell_shape[axis] * grid_.strides[axis] * sizeof(ValueRange);
    }
    return place;
  }

  // Their number comes first, and each text has its length before it.
  [[nodiscard]] Bytes decode(std::uint64_t number) const {
    const std::uint64_t count = bytes_in(grid_.cell_shape, 1);
    const std::uint64_t start = number * cell_room + count * sizeof(ValueRange);
    Bytes cell(count * sizeof(ValueRange));
    const auto take_texts = [&](std::span<const std::byte> stored) {
      const Bytes texts = pipeline_.decode(stored);
      std::uint64_t next = 0;
      const auto length = [&] {
        std::uint32_t value = 0;
        check_range({next, next + sizeof value}, texts.size());
        std::memcpy(&value, &texts[std::exchange(next, next + sizeof value)], sizeof value);
        return value;
      };
      if (length() != count) {
        refuse("it is damaged: a chunk has another number of texts than its shape needs");
      }
      for (std::uint64_t i = 0; i < count; ++i) {
        const std::uint32_t size = length();
        store_range({next, next + size}, start, texts.size(), &cell[i * sizeof(ValueRange)]);
        next += size;
      }
      cell.insert(cell.end(), texts.begin(), texts.end());
    };
    if (!chunks_.read(number, take_texts)) {
      const std::array all{ValueRange{start, start + fill_.size()}};
      fill_with(std::as_bytes(std::span(all)), cell);
      std::ranges::copy(std::as_bytes(std::span(fill_)), std::back_inserter(cell));
    }
    return cell;
  }

  storage::Reader file_;
  Grid grid_;
  std::vector<std::uint64_t> counts_ = grid_.cell_counts();
  std::string fill_;
  Chunks chunks_;
  codec::Pipeline pipeline_;
  storage::RecentParts cells_;
};

Member texts_in(const Context& context, const std::string& name, const Node& node, const Metadata& metadata) {
  Column column{.field = Field::binary(metadata.text_format), .chunks = {node.metadata.chunk()}};
  column.field.name = name;
  StoredBytes ranges{.size = bytes_in(metadata.grid.shape, sizeof(ValueRange))};
  StoredBytes bytes;
  if (ranges.size != 0) {
    checked_cell_bytes(metadata.grid, sizeof(ValueRange));
    const auto texts = std::make_shared<const Texts>(context, node, metadata);
    ranges.reader = std::make_shared<ReadRanges>(std::bind_front(&Texts::read_ranges, texts));
    bytes = {.size = bytes_in(metadata.grid.cell_counts(), Texts::cell_room),
             .reader = std::make_shared<ReadRanges>(std::bind_front(&Texts::read_bytes, texts))};
  }
  return texts_of(std::move(column), metadata.grid.shape, ranges, bytes);
}

}  // namespace

Member member_of(const Context& context, const std::string& name, const Node& node, const Json& array) try {
  const Metadata metadata = metadata_of(array);
  Member member{name, metadata.dtype, metadata.grid.shape};
  for (const auto& stages : {metadata.codecs, metadata.sharding ? metadata.sharding->index_codecs : metadata.codecs}) {
    for (const codec::Stage& stage : stages) {
      member.problem = member.problem.empty() ? lacking_codec(context, stage.codec) : member.problem;
    }
  }
  if (!member.problem.empty() || member.shape.empty()) {
    return member;
  }
  if (!metadata.text_format.empty()) {
    return texts_in(context, name, node, metadata);
  }
  if (bytes_in(member.shape, 1) == 0) {
    member.segments = {{node.metadata}};
  } else {
    member.layout = std::make_shared<Numbers>(context, node, metadata)->layout();
  }
  return member;
} catch (const Error& error) {
  return error.code() == Code::bad_format ? Member{name, "V0", {}, {}, {}, error.what()} : throw;
}

}  // namespace tenon::table::zarr
