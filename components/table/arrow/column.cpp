#include "column.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>

#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/text.hpp>

#include "arrays.hpp"
#include "row_sources.hpp"

namespace tenon::table::arrow {
namespace {

using Layout = StoredArray::Layout;

constexpr std::uint64_t sampled_offsets = 1024;
constexpr std::uint64_t offsets_per_read = 1U << 18U;

std::uint64_t sum(std::uint64_t one, std::uint64_t other) {
  if (one > INT64_MAX || other > INT64_MAX - one) {
    refuse("it is damaged: a column is longer than any file");
  }
  return one + other;
}

/// The type for each of `leaves_of` its field, in which each record has only the child that leads there.
std::vector<ArrowType> paths_in(const ArrowType& type) {
  if (type.field.children.empty() || type.field.format == "+m") {
    return {type};
  }
  ArrowType bare{{},           type.layout,     type.width,   type.place,      {},
                 type.buffers, type.dictionary, type.problem, type.permutation};
  const std::size_t run_ends = type.layout == Layout::parts ? 1 : 0;
  bare.children.assign(run_ends, type.children.front());
  std::vector<ArrowType> paths;
  for (const ArrowType& child : std::span(type.children).subspan(run_ends)) {
    for (ArrowType& path : paths_in(child)) {
      paths.emplace_back(bare).children.push_back(std::move(path));
    }
  }
  return paths;
}

const ArrowType* with_problem(const ArrowType& type) {
  const ArrowType* found = type.problem.empty() ? nullptr : &type;
  for (const ArrowType& child : type.children) {
    found = found != nullptr ? found : with_problem(child);
  }
  return found;
}

bool has_codec(const Batch& batch) { return !batch.codec.empty(); }

/// Whether each of these offsets is one of the `steps` after the `last`. A batch's first must be 0 instead.
bool rise_by(std::span<const std::byte> offsets, std::uint64_t width, std::array<std::uint64_t, 2> steps,
             bool starts_batch, std::uint64_t& last) {
  for (std::uint64_t at = 0, found = 0; at < offsets.size(); at += width, last = found) {
    std::memcpy(&found, &offsets[at], width);
    if (starts_batch && at == 0 ? found != 0 : found - last != steps[0] && found - last != steps[1]) {
      return false;
    }
  }
  return true;
}

class ColumnReader {
 public:
  /// `top` is the name of the schema's own column that it is in.
  ColumnReader(const Context& context, const ArrowType& type, std::string_view top, const Contents& contents,
               const Location& location)
      : context_(&context),
        type_(&type),
        top_(top),
        contents_(&contents),
        batches_(contents.batches),
        location_(&location) {
    for (leaf_ = type_;
         leaf_->children.size() == 1 && leaf_->layout != Layout::dictionary && leaf_->layout != Layout::list_view;
         leaf_ = leaf_->children.data()) {
      lists_.insert(lists_.end(), leaf_->layout == Layout::record ? 0 : 1, leaf_);
    }
  }

  [[nodiscard]] Member member(Column column) const {
    for (const Batch& batch : batches_) {
      column.rows = sum(column.rows, batch.length);
    }
    if (const std::string problem = find_problem(); !problem.empty()) {
      return {column.field.name, "V0", {column.rows}, {}, {}, problem};
    }
    column.has_nulls = has_nulls(*type_, *contents_);
    if (location_->use != Use::listing) {
      add_array(column, *context_, *type_, *contents_, *location_->file);
    }
    const bool may_be_plain =
        !column.has_nulls && !is_compressed_ && (location_->use == Use::table || location_->use == Use::ragged);
    const Field field = column.field;
    Member member = member_of(std::move(column), location_->use, [this](std::size_t depth) {
      return depth < lists_.size() ? common_length(*lists_[depth], !is_compressed_) : std::nullopt;
    });
    if (may_be_plain && member.dtype.size() != 0 && is_plain(field)) {
      place_values(member);
    }
    return type_->permutation.empty() ? member : transposed_rows(*context_, member, type_->permutation);
  }

 private:
  [[nodiscard]] std::string find_problem() const {
    if (const ArrowType* const type = with_problem(*type_);
        type != nullptr && (type != type_ || type->permutation.empty())) {
      return type->problem;
    }
    const auto compressed = std::ranges::find_if(batches_, has_codec);
    return compressed == batches_.end() ? "" : lacking_codec(*context_, compressed->codec);
  }

  /// How many items the lists or texts have in all.
  [[nodiscard]] static std::uint64_t items_of(const ArrowType& list, const Batch& batch) {
    return list.children.empty() ? batch.buffer(list, 2).size : batch.node(list.children.front()).length;
  }

  /// Null lists count if they are empty. Unless it `proves` the length by the offsets, it goes by the counts alone.
  [[nodiscard]] std::optional<std::uint64_t> common_length(const ArrowType& list, bool proves) const {
    std::optional<std::uint64_t> length;
    bool has_nulls = false;
    for (const Batch& batch : batches_) {
      const auto [lists, nulls] = batch.node(list);
      const std::uint64_t others = lists - std::min(lists, nulls);
      if (lists != 0 && !is_compressed_ && batch.buffer(list, 1).size / list.width <= lists) {
        refuse(fmt::format("it is damaged: a buffer of {} is too short", sdk::quote(top_)));
      }
      has_nulls |= nulls != 0;
      length = length || others == 0 ? length : items_of(list, batch) / others;
      if (items_of(list, batch) != length.value_or(0) * others) {
        return std::nullopt;
      }
    }
    return !length || !proves || all_have_length(list, *length, has_nulls) ? length.value_or(0)
                                                                           : std::optional<std::uint64_t>();
  }

  /// It takes a request for each batch, so the node's cache keeps the answer.
  [[nodiscard]] bool all_have_length(const ArrowType& list, std::uint64_t length, bool may_be_empty) const {
    const storage::Reader& file = *location_->file;
    const std::string topic = fmt::format("lengths of array {}", list.place.nodes);
    if (const auto known = file.allows_caching() ? file.recall(topic) : std::nullopt) {
      return *known == "equal";
    }
    const bool are_equal = offsets_rise_by(list, length, may_be_empty ? 0 : length);
    if (file.allows_caching() && location_->use != Use::listing) {
      file.remember(topic, are_equal ? "equal" : "different");
    }
    return are_equal;
  }

  /// Whether each batch's offsets start at 0, and rise by one of the two steps each time.
  [[nodiscard]] bool offsets_rise_by(const ArrowType& list, std::uint64_t step, std::uint64_t other_step) const {
    const bool samples = location_->use == Use::listing;
    const std::uint64_t width = list.width;
    std::vector<std::byte> bytes((samples ? sampled_offsets : offsets_per_read) * width);
    std::vector<io::Read> ranges;
    std::vector<std::uint64_t> firsts;
    std::span<std::byte> room = bytes;
    std::uint64_t last = 0;
    const auto check = [&] {
      location_->file->read(ranges);
      for (std::size_t i = 0; i < ranges.size(); ++i) {
        if (!rise_by(ranges[i].into, width, {step, other_step}, firsts[i] == 0, last)) {
          return false;
        }
      }
      ranges.clear();
      firsts.clear();
      room = bytes;
      return true;
    };
    for (const Batch& batch : batches_) {
      const std::uint64_t lists = batch.node(list).length;
      for (std::uint64_t first = 0; lists != 0 && first <= lists;) {
        const std::uint64_t count = std::min(lists + 1 - first, room.size() / width);
        ranges.push_back({batch.buffer(list, 1).offset + first * width, room.first(count * width)});
        firsts.push_back(std::exchange(first, first + count));
        room = room.subspan(count * width);
        if (room.empty() && samples) {
          return check();
        }
        if (room.empty() && !check()) {
          return false;
        }
      }
    }
    return check();
  }

  /// Whether the values of each batch are the rows, one after the other. Lists whose type promises a length are taken
  /// at its word below the outermost.
  [[nodiscard]] bool is_plain(const Field& field) const {
    const Field* level = &field;
    for (const ArrowType* const list : lists_) {
      if (list->layout == Layout::list && !level->shape.empty() &&
          common_length(*list, level == &field) != level->shape.front()) {
        return false;
      }
      level = level->children.data();
    }
    return leaf_->layout == Layout::values || leaf_->layout == Layout::bits || leaf_->layout == Layout::list;
  }

  /// Of the member: a batch's rows, or the values of its ragged rows. Making its arrays has checked the buffers' sizes.
  void place_values(Member& member) const {
    const bool is_ragged = member.ragged.has_value();
    const ArrowType& outer = *(lists_.empty() ? leaf_ : lists_.front());
    const std::uint64_t elements = bytes_in(std::span(member.shape).subspan(1), 1);
    Buffers offsets{*location_->file};
    Buffers values{*location_->file};
    for (const Batch& batch : batches_) {
      const std::uint64_t count = is_ragged ? items_of(outer, batch) : batch.length;
      const Batch::Buffer& data = batch.buffer(*leaf_, leaf_->layout == Layout::list ? 2 : 1);
      const std::uint64_t total = bytes_in(std::array{count}, elements);
      if (bytes_in(std::array{leaf_->layout == Layout::bits ? (total + 7) / 8 : total}, member.dtype.size()) >
          data.size) {
        refuse(fmt::format("it is damaged: a buffer of {} is too short", sdk::quote(member.name)));
      }
      if (is_ragged) {
        offsets.add(batch.buffer(outer, 1).offset, batch.length);
      }
      member.shape.front() = sum(values.bounds.back(), count);
      values.add(data.offset, count);
      if (leaf_->layout != Layout::bits) {
        member.segments.push_back({*location_->file, data.offset, count});
      }
    }
    if (is_ragged) {
      member.ragged = {offsets.bounds.back(), list_ranges(*context_, offsets, outer.width, values.bounds)};
    }
    if (leaf_->layout == Layout::bits) {
      member.source = unpacked_bits(*context_, values, elements);
    }
  }

  const Context* context_;
  const ArrowType* type_;
  std::string_view top_;
  const Contents* contents_;
  std::span<const Batch> batches_;
  const Location* location_;
  bool is_compressed_ = std::ranges::any_of(batches_, has_codec);
  std::vector<const ArrowType*> lists_;  // On the way down, as long as that has no fork and no indirection.
  const ArrowType* leaf_;                // Where that ends.
};

}  // namespace

std::vector<Member> members_of(const Context& context, const Contents& contents, Location location) {
  std::vector<Field> fields;
  std::ranges::transform(contents.columns.types, std::back_inserter(fields), &ArrowType::field);
  std::vector<Member> members;
  std::vector<ArrowType> paths;
  const ArrowType* last = nullptr;
  for (WantedColumn& wanted : wanted_columns(fields, location)) {
    const ArrowType& type = contents.columns.types[wanted.index];
    if (wanted.leaf && std::exchange(last, &type) != &type) {
      paths = paths_in(type);
    }
    const ColumnReader reader(context, wanted.leaf ? paths[*wanted.leaf] : type, type.field.name, contents, location);
    members.push_back(reader.member(std::move(wanted.column)));
  }
  return members;
}

}  // namespace tenon::table::arrow
