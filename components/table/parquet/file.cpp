#include "file.hpp"

#include <fmt/core.h>

#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/header_reader.hpp>
#include <tenon/sdk/text.hpp>

#include "column_chunk.hpp"

namespace tenon::table::parquet {
namespace {

constexpr std::uint64_t largest_file = std::uint64_t{1} << 56U;

struct Footer {
  thrift::Footer contents;
  std::uint64_t offset = 0;
  std::size_t hash = 0;
};

/// The file ends in the footer, its size, and the magic again.
Footer read_footer(const Location& location) {
  constexpr std::uint64_t tail_bytes = 8;
  HeaderReader reader(*location.file, location.head);
  const std::uint64_t end = location.file->size() - std::min(location.file->size(), tail_bytes);
  const std::string tail = reader.read(end, tail_bytes);
  if (tail.ends_with("PARE")) {
    refuse("it is an encrypted Parquet file, which Tenon cannot read");
  }
  if (!tail.ends_with("PAR1")) {
    refuse("it is truncated, or its writer was not closed: it lacks the footer of a Parquet file");
  }
  const std::uint64_t size =
      checked(reader.number<std::uint32_t>(end), std::min(end, max_footer_bytes), "the size of its footer");
  const std::string bytes = reader.read(end - size, size);
  Footer footer{{}, end - size, std::hash<std::string>()(bytes)};
  if (!parse(std::as_bytes(std::span(bytes)), footer.contents)) {
    damaged("its Parquet footer cannot be parsed");
  }
  return footer;
}

/// By Parquet's numbers.
constexpr std::array<std::string_view, 8> codec_names{"", "snappy", "gzip", "lzo", "brotli", "lz4", "zstd", "lz4"};
constexpr std::int32_t hadoop_lz4 = 5;

std::string_view codec_name(const thrift::ChunkInfo& chunk) {
  return codec_names.at(checked(chunk.metadata.codec, codec_names.size() - 1, "the number of a codec"));
}

bool is_readable(const thrift::ChunkInfo& chunk) {
  return chunk.__isset.metadata && !chunk.__isset.encryption && chunk.other_file.empty();
}

/// The slots of all columns, whichever are open, so that every reader of the file shares them.
class File final : public storage::DecodedChunk {
 public:
  struct Room {
    std::uint64_t start;
    ChunkFacts facts;
  };
  using Rooms = std::map<std::pair<std::size_t, std::size_t>, Room>;  // By leaf and row group.

  File(const Context& context, const storage::Reader& file, std::size_t hash, std::uint64_t size)
      : DecodedChunk(context, file, fmt::format("decoded pages {:x}", hash), size),
        source_{this, file.chunk().get(), {}} {
    if (file.file() == nullptr) {
      source_.keeping.emplace(context, io::plain_layout({{file.chunk(), {.bytes = 1, .count = file.size()}}}, 1));
    }
  }

  /// The array must not outlast the file.
  ArrayPointer open(const Leaf& leaf, std::size_t number, const Codec& codec, const Room& room) {
    const Leaf& own = leaves_.try_emplace(number, leaf).first->second;
    const ColumnChunk& chunk =
        chunks_.try_emplace(room.start, source_, own, codec, room.facts, room.start).first->second;
    return checked_array(
        {.layout = StoredArray::Layout::parts, .length = room.facts.rows, .parts = {shared_from_this(), &chunk}});
  }

 private:
  [[nodiscard]] const ColumnChunk& chunk_at(std::uint64_t offset) const {
    return std::prev(chunks_.upper_bound(offset))->second;
  }
  [[nodiscard]] io::ByteRange slot_at(std::uint64_t offset) const override { return chunk_at(offset).slot_at(offset); }
  [[nodiscard]] Bytes decode(io::ByteRange slot) const override { return chunk_at(slot.offset).decode(slot); }

  Source source_;
  std::map<std::size_t, Leaf> leaves_;
  std::map<std::uint64_t, ColumnChunk> chunks_;  // By where their rooms start.
};

/// A null at any depth. An empty list is none, though Parquet's own count of nulls has it.
bool has_nulls(const thrift::ChunkMetadata& chunk, const Leaf& leaf) {
  if (leaf.max_repetition() == 0) {
    return chunk.statistics.nulls > 0;
  }
  const std::vector<std::int64_t>& counts = chunk.sizes.definitions;
  for (std::size_t level = 0; level < leaf.max_definition() && level < counts.size(); ++level) {
    const auto is_empty = [&](const Level& it) {
      return it.layout == StoredArray::Layout::list && it.definition == level;
    };
    if (counts[level] > 0 && std::ranges::none_of(leaf.levels, is_empty)) {
      return true;
    }
  }
  return false;
}

class FileReader {
 public:
  FileReader(const Context& context, const Location& location)
      : context_(&context),
        location_(&location),
        footer_(read_footer(location)),
        schema_(read_schema(footer_.contents)) {
    std::erase_if(footer_.contents.groups, [](const thrift::RowGroup& it) { return it.rows == 0; });
    for (std::size_t group = 0; group < groups().size(); ++group) {
      const std::uint64_t rows = checked(groups()[group].rows, largest_file - rows_, "the number of rows");
      rows_ += rows;
      if (groups()[group].chunks.size() != schema_.leaves.size()) {
        damaged("a row group does not fit the schema");
      }
      for (std::size_t leaf = 0; leaf < schema_.leaves.size(); ++leaf) {
        if (const thrift::ChunkInfo& chunk = groups()[group].chunks[leaf]; is_readable(chunk)) {
          const File::Room room{size_, ChunkFacts(chunk, schema_.leaves[leaf], rows, footer_.offset)};
          size_ = checked(static_cast<std::int64_t>(size_ + room.facts.room), largest_file, "the size of its columns");
          rooms_.try_emplace({leaf, group}, room);
        }
      }
    }
  }

  [[nodiscard]] const std::vector<Field>& columns() const { return schema_.columns; }

  Member member(Column column, std::size_t first_leaf) {
    column.rows = rows_;
    for (std::size_t leaf = first_leaf; leaf < first_leaf + column.field.leaves(); ++leaf) {
      if (const std::string problem = problem_of(leaf); !problem.empty()) {
        return {column.field.name, "V0", {rows_}, {}, {}, problem};
      }
      column.has_nulls |= std::ranges::any_of(
          groups(), [&](const auto& it) { return has_nulls(it.chunks[leaf].metadata, schema_.leaves[leaf]); });
      if (location_->use != Use::listing) {
        column.arrays.push_back(array_of(leaf));
        column.chunks = {location_->file->chunk(), file_};
      }
    }
    const Member member =
        member_of(std::move(column), location_->use, [&](std::size_t /*depth*/) { return common_length(first_leaf); });
    const std::vector<std::uint64_t>& order = schema_.leaves[first_leaf].permutation;
    return order.empty() ? member : transposed_rows(*context_, member, order);
  }

 private:
  [[nodiscard]] const std::vector<thrift::RowGroup>& groups() const { return footer_.contents.groups; }

  std::string problem_of(std::size_t leaf) {
    std::string problem = schema_.leaves[leaf].problem;
    for (auto group = groups().begin(); problem.empty() && group != groups().end(); ++group) {
      const thrift::ChunkInfo& chunk = group->chunks[leaf];
      if (!is_readable(chunk)) {
        return chunk.other_file.empty() ? "it is encrypted"
                                        : "its pages are in another file, " + sdk::quote(chunk.other_file);
      }
      if (const auto [known, is_new] = codec_problems_.try_emplace(codec_name(chunk)); !known->first.empty()) {
        problem = known->second = is_new ? lacking_codec(*context_, known->first) : known->second;
      }
    }
    return problem;
  }

  ArrayPointer array_of(std::size_t leaf) {
    file_ = file_ ? file_ : std::make_shared<File>(*context_, *location_->file, footer_.hash, size_);
    std::vector<ArrayPointer> arrays;
    Codec codec;
    for (std::size_t group = 0; group < groups().size(); ++group) {
      const thrift::ChunkInfo& chunk = groups()[group].chunks[leaf];
      if (const std::string_view name = codec_name(chunk); name != codec.name) {
        codec = {name, name.empty() ? nullptr : &context_->select<codec::Component>(name)};
      }
      codec.has_hadoop_frames = chunk.metadata.codec == hadoop_lz4;
      arrays.push_back(file_->open(schema_.leaves[leaf], leaf, codec, rooms_.at({leaf, group})));
    }
    return joined_array(std::move(arrays));
  }

  /// For a column with one level of lists. A null or empty list counts as one value, and as one null.
  [[nodiscard]] std::optional<std::uint64_t> common_length(std::size_t leaf) const {
    for (const bool are_lists_null : {false, true}) {
      std::optional<std::uint64_t> length;
      const auto fits = [&](const thrift::RowGroup& group) {
        const thrift::ChunkMetadata& chunk = group.chunks[leaf].metadata;
        const std::int64_t nulls = are_lists_null ? std::clamp<std::int64_t>(chunk.statistics.nulls, 0, group.rows) : 0;
        const auto lists = static_cast<std::uint64_t>(group.rows - nulls);
        const auto values = static_cast<std::uint64_t>(chunk.values - nulls);
        length = length || lists == 0 ? length : values / lists;
        const bool has_empty_lists =
            !chunk.sizes.definitions.empty() && chunk.statistics.nulls > 0 && !has_nulls(chunk, schema_.leaves[leaf]);
        return values == length.value_or(0) * lists && !has_empty_lists;
      };
      if (schema_.leaves[leaf].max_repetition() == 1 && std::ranges::all_of(groups(), fits)) {
        return length.value_or(0);
      }
    }
    return std::nullopt;
  }

  const Context* context_;
  const Location* location_;
  Footer footer_;
  Schema schema_;
  std::uint64_t rows_ = 0;
  std::uint64_t size_ = 0;
  File::Rooms rooms_;
  std::map<std::string_view, std::string> codec_problems_;
  std::shared_ptr<File> file_;
};

}  // namespace

std::vector<Member> members_of(const Context& context, Location location) {
  FileReader reader(context, location);
  std::vector<Member> members;
  for (WantedColumn& wanted : wanted_columns(reader.columns(), location)) {
    members.push_back(reader.member(std::move(wanted.column), wanted.leaves_before));
  }
  return members;
}

}  // namespace tenon::table::parquet
