#include "column.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "row_sources.hpp"

namespace tenon::table::arrow {
namespace {

using Kind = Level::Kind;

constexpr std::uint64_t sampled_offsets = 1024;
constexpr std::uint64_t offsets_per_read = 1U << 18U;

std::uint64_t sum(std::uint64_t one, std::uint64_t other) {
  if (one > INT64_MAX || other > INT64_MAX - one) {
    refuse("it is damaged: a column is longer than any file");
  }
  return one + other;
}

class ColumnReader {
 public:
  ColumnReader(const Context& context, const Column& column, const Contents& contents, const Location& location)
      : context_(&context),
        column_(&column),
        levels_(column.levels),
        batches_(contents.batches),
        is_stream_(contents.is_stream),
        location_(&location) {}

  [[nodiscard]] Member member() const {
    Member member{column_->name, column_->dtype, {rows()}, {}, {}, find_problem()};
    const auto ragged = member.problem.empty() ? find_shape(member) : std::nullopt;
    if (member.problem.empty()) {
      place_values(member, ragged);
    }
    return member;
  }

 private:
  [[nodiscard]] std::uint64_t rows() const {
    std::uint64_t rows = 0;
    for (const Batch& batch : batches_) {
      rows = sum(rows, batch.length);
    }
    return rows;
  }

  [[nodiscard]] std::string converted(const std::string& cause, std::string_view expression) const {
    const std::string name = sdk::python_string(column_->top);
    return expression.empty()
               ? cause
               : needs_converting(
                     cause,
                     fmt::format(
                         "import pyarrow as pa; from pyarrow import feather; c = pa.ipc.open_{}({}).read_all()[{}]; "
                         "feather.write_feather(pa.table({{{}: {}}}), 'converted.arrow', 'uncompressed')",
                         is_stream_ ? "stream" : "file", location_->in_python(), name, name, expression));
  }

  [[nodiscard]] std::string find_problem() const {
    if (!column_->problem.empty()) {
      return converted(column_->problem, column_->conversion);
    }
    if (std::ranges::any_of(batches_, &Batch::is_compressed)) {
      return converted("it is compressed", "c");
    }
    const auto with_nulls = std::ranges::find_if(levels_, [&](const Level& level) {
      return std::ranges::any_of(batches_, [&](const Batch& batch) { return batch.nodes[level.node].nulls != 0; });
    });
    return with_nulls == levels_.end()
               ? ""
               : converted("it has nulls, which need a value in their place", without_nulls(*with_nulls));
  }

  [[nodiscard]] std::string_view without_nulls(const Level& level) const {
    if (&level != levels_.data()) {
      const bool is_in_list = levels_.size() == 2 && levels_.front().kind != Kind::structure;
      return is_in_list ? "pa.array([[v or 0 for v in row] for row in c.to_pylist()], c.type)" : "";
    }
    switch (level.kind) {
      case Kind::values:
        return column_->dtype.name().starts_with("float") ? "c.fill_null(float('nan'))" : "c.fill_null(0)";
      case Kind::bits:
        return "c.fill_null(False)";
      case Kind::text:
        return "c.fill_null('')";
      case Kind::list:
        return "c.fill_null([])";
      case Kind::fixed_list:
        return "c.fill_null([0] * c.type.list_size)";
      default:
        return "";
    }
  }

  /// How many items the lists or texts of a level have in all.
  [[nodiscard]] static std::uint64_t items_of(const Level& level, const Batch& batch) {
    return level.kind == Kind::text ? batch.buffer(level, 1).size : batch.nodes[level.node + 1].length;
  }

  void require_buffer(const Batch::Buffer& buffer, std::uint64_t count, std::uint64_t bytes) const {
    if (bytes_in(std::array{count}, bytes) > buffer.size) {
      refuse(fmt::format("it is damaged: a buffer of {} is too short", sdk::quote(column_->name)));
    }
  }

  /// Adds the dimensions after the first. Returns the level whose lists are the rows of a ragged table, if one is.
  std::optional<std::size_t> find_shape(Member& member) const {
    std::optional<std::size_t> ragged;
    for (std::size_t i = 0; i < levels_.size(); ++i) {
      const Level& level = levels_[i];
      member.shape.insert(member.shape.end(), level.shape.begin(), level.shape.end());
      if (level.kind != Kind::list && level.kind != Kind::text) {
        continue;
      }
      const bool is_outermost = !ragged && member.shape.size() == 1;
      const bool may_be_dimension = level.kind == Kind::list && !(is_outermost && location_->use == Use::ragged);
      if (const auto length = may_be_dimension ? common_length(level) : std::nullopt) {
        member.shape.push_back(*length);
      } else if (is_outermost) {
        ragged = i;
      } else {
        member.problem = "its rows hold lists or texts that differ in length";
      }
    }
    return ragged;
  }

  [[nodiscard]] std::optional<std::uint64_t> common_length(const Level& level) const {
    std::optional<std::uint64_t> length;
    for (const Batch& batch : batches_) {
      if (const std::uint64_t lists = batch.nodes[level.node].length; lists != 0) {
        require_buffer(batch.buffer(level), sum(lists, 1), level.offset_bytes);
        length = length.value_or(items_of(level, batch) / lists);
        if (items_of(level, batch) != *length * lists) {
          return std::nullopt;
        }
      }
    }
    return !length || level.has_one_length || all_have_length(level, *length) ? length.value_or(0)
                                                                              : std::optional<std::uint64_t>();
  }

  /// It takes a request for each batch, so the node's cache keeps the answer.
  [[nodiscard]] bool all_have_length(const Level& level, std::uint64_t length) const {
    const storage::Reader& file = *location_->file;
    const std::string topic = fmt::format("lengths of array {}", level.node);
    if (const auto known = file.allows_caching() ? file.recall(topic) : std::nullopt) {
      return *known == "equal";
    }
    const bool are_equal = offsets_rise_by(level, length);
    if (file.allows_caching() && location_->use != Use::listing) {
      file.remember(topic, are_equal ? "equal" : "different");
    }
    return are_equal;
  }

  [[nodiscard]] bool offsets_rise_by(const Level& level, std::uint64_t step) const {
    const bool samples = location_->use == Use::listing;
    const std::uint64_t width = level.offset_bytes;
    std::vector<std::byte> bytes((samples ? sampled_offsets : offsets_per_read) * width);
    std::vector<io::Read> ranges;
    std::vector<std::uint64_t> firsts;
    std::span<std::byte> room = bytes;
    const auto check = [&] {
      location_->file->read(ranges);
      for (std::size_t i = 0; i < ranges.size(); ++i) {
        for (std::uint64_t at = 0, found = 0; at < ranges[i].into.size(); at += width) {
          std::memcpy(&found, &ranges[i].into[at], width);
          if (found != firsts[i]++ * step) {
            return false;
          }
        }
      }
      ranges.clear();
      firsts.clear();
      room = bytes;
      return true;
    };
    for (const Batch& batch : batches_) {
      const std::uint64_t lists = batch.nodes[level.node].length;
      for (std::uint64_t first = 0; lists != 0 && first <= lists;) {
        const std::uint64_t count = std::min(lists + 1 - first, room.size() / width);
        ranges.push_back({batch.buffer(level).offset + first * width, room.first(count * width)});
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

  /// Of the member: a batch's rows, or the values of its ragged rows.
  void place_values(Member& member, std::optional<std::size_t> ragged) const {
    const Level& last = levels_.back();
    const std::uint64_t elements = bytes_in(std::span(member.shape).subspan(1), 1);
    Buffers offsets{*location_->file};
    Buffers values{*location_->file};
    for (const Batch& batch : batches_) {
      const std::uint64_t count = ragged ? items_of(levels_[*ragged], batch) : batch.length;
      const std::uint64_t total = bytes_in(std::array{count}, elements);
      const Batch::Buffer& data = batch.buffer(last, last.kind == Kind::text ? 1 : 0);
      require_buffer(data, last.kind == Kind::bits ? (total + 7) / 8 : total, member.dtype.size());
      if (ragged) {
        require_buffer(batch.buffer(levels_[*ragged]), batch.length + 1, levels_[*ragged].offset_bytes);
        offsets.add(batch.buffer(levels_[*ragged]).offset, batch.length);
      }
      member.shape.front() = sum(values.bounds.back(), count);
      values.add(data.offset, count);
      if (last.kind != Kind::bits) {
        member.segments.push_back({*location_->file, data.offset, count});
      }
    }
    if (ragged) {
      member.ragged = {rows(), list_ranges(*context_, offsets, levels_[*ragged].offset_bytes, values.bounds)};
    }
    if (last.kind == Kind::bits) {
      member.source = unpacked_bits(*context_, values, elements);
    }
  }

  const Context* context_;
  const Column* column_;
  std::span<const Level> levels_;
  std::span<const Batch> batches_;
  bool is_stream_;
  const Location* location_;
};

}  // namespace

Member member_of(const Context& context, const Column& column, const Contents& contents, const Location& location) {
  return ColumnReader(context, column, contents, location).member();
}

}  // namespace tenon::table::arrow
