#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/request_queue.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/value_ranges.hpp>
#include <tenon/storage/names.hpp>
#include <tenon/table/ragged_table.hpp>

#include "frameworks/table/cache/cached_rows.hpp"
#include "frameworks/table/internals.hpp"
#include "frameworks/table/rows/subset_rows.hpp"

namespace tenon {
namespace table {
namespace {

/// An array of integers, of which each two neighbours are the range of a row.
class OffsetArray final : public RowSource {
 public:
  OffsetArray(OpenMember offsets, std::uint64_t values) : offsets_(std::move(offsets)), values_(values) {
    const std::string& type = offsets_.dtype().name();
    if (offsets_.ragged() || offsets_.shape().size() != 1 || offsets_.rows() == 0 ||
        !(type.starts_with("int") || type.starts_with("uint"))) {
      refuse(fmt::format("{} cannot be its offsets, which must be a row of little-endian integers",
                         sdk::printable(offsets_.name())));
    }
    const auto ends = integers(std::vector<std::int64_t>{0, static_cast<std::int64_t>(rows())});
    if (ends.front() != 0 || ends.back() != values) {
      refuse(
          fmt::format("it has {} values, but its offsets in {} go from {} to {}; they must start at 0, and end with "
                      "the number of values",
                      values, sdk::printable(offsets_.name()), ends.front(), ends.back()));
    }
  }

  [[nodiscard]] std::uint64_t rows() const { return offsets_.rows() - 1; }
  [[nodiscard]] std::string version() const override { return offsets_.version(); }

  void gather(const RowBatch& batch) const override {
    std::vector<std::int64_t> ids;
    ids.reserve(2 * batch.size());
    for (const std::int64_t id : batch.ids()) {
      ids.insert(ids.end(), {id, id + 1});
    }
    const std::vector<std::uint64_t> found = integers(ids);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      store_range({found[2 * i], found[2 * i + 1]}, 0, values_, batch.target(i));
    }
  }

 private:
  /// A negative one becomes larger than the last offset.
  [[nodiscard]] std::vector<std::uint64_t> integers(std::span<const std::int64_t> ids) const {
    const std::size_t width = offsets_.row_bytes();
    std::vector<std::byte> bytes(ids.size() * width);
    offsets_.gather(RowBatch(offsets_.name(), offsets_.rows(), width, ids, bytes));
    std::vector<std::uint64_t> found(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      std::memcpy(&found[i], &bytes[i * width], width);
    }
    return found;
  }

  OpenMember offsets_;
  std::uint64_t values_;
};

class EqualLengths final : public RowSource {
 public:
  explicit EqualLengths(std::uint64_t length) : length_(length) {}

  void gather(const RowBatch& batch) const override {
    for (std::size_t i = 0; i < batch.size(); ++i) {
      store_range({0, length_}, static_cast<std::uint64_t>(batch.ids()[i]) * length_, length_, batch.target(i));
    }
  }

 private:
  std::uint64_t length_;
};

}  // namespace
}  // namespace table

struct RaggedTable::Shared {
  Shared(const Context& owner, std::span<const std::string> sources, const RaggedOptions& options)
      : Shared(owner,
               {owner,
                sources,
                {.member = options.member, .layout = options.layout, .format = options.format},
                table::Use::ragged},
               sources, options) {}

  /// `sources` are only needed for an `offsets_member`.
  Shared(Context owner, table::OpenMember member, std::span<const std::string> sources, const RaggedOptions& options)
      : context(std::move(owner)), values(std::move(member)) {
    const bool has_offsets = !options.offsets.empty() || !options.offsets_member.empty();
    if (has_offsets && values.ragged()) {
      throw Error(Code::invalid_argument, sdk::printable(values.name()) + " has offsets of its own, so give none");
    }
    if (!has_offsets && !values.ragged() && value_shape.empty()) {
      throw Error(Code::invalid_argument,
                  sdk::printable(values.name()) +
                      " is a plain array, so give the offsets of its rows, as offsets or offsets_member");
    }
    if (has_offsets) {
      table::OpenMember array(
          context, options.offsets.empty() ? sources : std::span(&options.offsets, 1),
          {.member = options.offsets_member, .format = options.offsets.empty() ? options.format : ""},
          table::Use::table);
      const auto offsets = table::naming(
          values.name(), [&] { return std::make_shared<table::OffsetArray>(std::move(array), values.rows()); });
      ragged = {offsets->rows(), offsets};
      version = sdk::digest(version + offsets->version());
    } else if (const auto& own = values.ragged()) {
      ragged = {own->rows,
                table::with_cache(context, own->ranges, {.bytes = sizeof(table::ValueRange), .count = own->rows},
                                  !values.files().empty())};
    } else {
      ragged = {values.rows(), std::make_shared<table::EqualLengths>(value_shape.front())};
      value_count *= value_shape.front();
      value_shape.erase(value_shape.begin());
    }
    if (const auto& subset = options.subset) {
      table::naming(values.name(), [&] { table::check_subset(*subset, ragged.rows); });
      ragged = {table::rows_in(*subset), table::subset_of(ragged.ranges, ragged.rows, *subset)};
    }
    value_bytes = table::bytes_in(value_shape, values.dtype().size());
  }

  Context context;
  table::OpenMember values;
  std::string version = values.version();
  std::vector<std::uint64_t> value_shape{values.shape().begin() + 1, values.shape().end()};
  std::uint64_t value_count = values.rows();
  std::uint64_t value_bytes = 0;
  table::Ragged ragged;
  mutable sdk::RequestQueue requests{context};
};

RaggedTable table::Internals::ragged_table_of(const Context& context, OpenMember member,
                                              const std::optional<Subset>& subset) {
  return RaggedTable(std::make_shared<const RaggedTable::Shared>(
      context, std::move(member), std::span<const std::string>(), RaggedOptions{.subset = subset}));
}

const table::OpenMember& table::Internals::member_of(const RaggedTable& table) { return table.shared_->values; }

const Context& table::Internals::context_of(const RaggedTable& table) { return table.shared_->context; }

RaggedTable::RaggedTable(const Context& context, std::string_view source, const RaggedOptions& options)
    : RaggedTable(join(context, std::vector{std::string(source)}, options)) {}

RaggedTable RaggedTable::join(const Context& context, const std::vector<std::string>& sources,
                              const RaggedOptions& options) {
  if (options.offsets.empty() && options.offsets_member.empty()) {
    return RaggedTable(std::make_shared<const Shared>(context, sources, options));
  }
  // The values and the offsets are opened one after the other, and must be of one revision.
  std::vector<std::string> all = sources;
  all.insert(all.end(), options.offsets.empty() ? 0 : 1, options.offsets);
  all = storage::snapshot(context, std::move(all));
  RaggedOptions fixed = options;
  fixed.offsets = options.offsets.empty() ? "" : all.back();
  return RaggedTable(std::make_shared<const Shared>(context, std::span(all).first(sources.size()), fixed));
}

const std::string& RaggedTable::source() const noexcept { return shared_->values.name(); }

const std::string& RaggedTable::version() const noexcept { return shared_->version; }

std::string RaggedTable::explain() const { return shared_->values.explain(shared_->context, rows()); }

const DType& RaggedTable::dtype() const noexcept { return shared_->values.dtype(); }

std::uint64_t RaggedTable::rows() const noexcept { return shared_->ragged.rows; }

const std::vector<std::uint64_t>& RaggedTable::value_shape() const noexcept { return shared_->value_shape; }

std::uint64_t RaggedTable::value_bytes() const noexcept { return shared_->value_bytes; }

RaggedRows RaggedTable::gather(std::span<const std::int64_t> ids) const {
  std::vector<std::int64_t> starts(ids.size());
  RaggedRows rows{.offsets = std::vector<std::int64_t>(ids.size() + 1), .values = {}};
  find(ids, starts, rows.offsets);
  rows.values.resize(table::bytes_in(value_shape(), dtype().size() * static_cast<std::uint64_t>(rows.offsets.back())));
  read(starts, rows.offsets, rows.values);
  return rows;
}

Request RaggedTable::gather_async(std::span<const std::int64_t> ids, RaggedRows& out) const {
  return shared_->requests.start(
      shared_->context, [table = *this, ids = std::vector(ids.begin(), ids.end()), &out] { out = table.gather(ids); });
}

std::vector<std::int64_t> RaggedTable::lengths(std::span<const std::int64_t> ids) const {
  std::vector<std::int64_t> lengths(ids.size());
  std::vector<std::int64_t> offsets(ids.size() + 1);
  find(ids, lengths, offsets);
  std::transform(offsets.begin() + 1, offsets.end(), offsets.begin(), lengths.begin(), std::minus());
  return lengths;
}

void RaggedTable::find(std::span<const std::int64_t> ids, std::span<std::int64_t> starts,
                       std::span<std::int64_t> offsets) const {
  if (starts.size() != ids.size() || offsets.size() != ids.size() + 1) {
    throw Error(Code::invalid_argument, "there must be a start for each id, and one offset more");
  }
  const trace::Work work(shared_->values.account());
  const auto room = std::make_unique_for_overwrite<std::byte[]>(ids.size() * sizeof(table::ValueRange));
  const RowBatch batch(source(), rows(), sizeof(table::ValueRange), ids,
                       {room.get(), ids.size() * sizeof(table::ValueRange)});
  table::naming(source(), [&] {
    if (!ids.empty()) {
      shared_->ragged.ranges->gather(batch);
    }
    std::int64_t total = offsets.front() = 0;
    for (std::size_t i = 0, count = shared_->value_count; i < ids.size(); ++i) {
      const table::ValueRange range = table::load_range(&room[i * sizeof(table::ValueRange)]);
      table::check_range(range, count);
      if (__builtin_add_overflow(total, range.end - range.begin, &total)) {
        throw Error(Code::out_of_memory,
                    sdk::printable(source()) + ": these rows have more values than memory can hold");
      }
      starts[i] = static_cast<std::int64_t>(range.begin);
      offsets[i + 1] = total;
    }
  });
}

void RaggedTable::read(std::span<const std::int64_t> starts, std::span<const std::int64_t> offsets,
                       std::span<std::byte> values) const {
  trace::Work work(shared_->values.account());
  const std::uint64_t bytes = value_bytes();
  const auto offset = [offsets](std::size_t i) { return static_cast<std::uint64_t>(offsets[i]); };
  constexpr const char* misuse =
      "the starts and offsets must come from find(), and the buffer must hold exactly their values";
  const std::uint64_t total = offsets.empty() ? 0 : offset(offsets.size() - 1);
  if (std::uint64_t size = 0; offsets.size() != starts.size() + 1 || offsets.front() != 0 ||
                              __builtin_mul_overflow(total, bytes, &size) || size != values.size()) {
    throw Error(Code::invalid_argument, sdk::printable(source()) + ": " + misuse);
  }
  // Each number is checked where it is used, since another thread may change the caller's.
  const auto ranges = std::make_unique_for_overwrite<io::Read[]>(starts.size());
  std::size_t used = 0;
  for (std::size_t i = 0, value_count = shared_->value_count; i < starts.size(); ++i) {
    const auto start = static_cast<std::uint64_t>(starts[i]);
    const std::uint64_t place = offset(i);
    const std::uint64_t count = offset(i + 1) - place;
    if (!sdk::lies_within(value_count, start, count) || !sdk::lies_within(total, place, count)) {
      throw Error(Code::invalid_argument, sdk::printable(source()) + ": " + misuse);
    }
    if (count * bytes != 0) {
      ranges[used++] = {start * bytes, values.subspan(place * bytes, count * bytes)};
    }
  }
  shared_->values.read({ranges.get(), used});
  work.deliver(starts.size(), values.size());
}

}  // namespace tenon
