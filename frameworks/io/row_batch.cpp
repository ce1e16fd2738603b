#include <algorithm>

#include <tenon/base/error.hpp>
#include <tenon/io/row_batch.hpp>
#include <tenon/sdk/batch_checks.hpp>

namespace tenon {
namespace {

/// `ids`, if `out` fits their rows and lies apart from them.
std::span<const std::int64_t> fitting(std::string_view source, std::uint64_t row_bytes,
                                      std::span<const std::int64_t> ids, std::span<const std::byte> out) {
  io::check_buffer(source, row_bytes, ids.size(), std::as_bytes(ids), out);
  return ids;
}

}  // namespace

RowBatch::RowBatch(std::string_view source, std::uint64_t row_count, std::uint64_t row_bytes,
                   std::span<const std::int64_t> ids, std::span<std::byte> out)
    : RowBatch(source, row_count, row_bytes, fitting(source, row_bytes, ids, out)) {
  out_ = out.data();
}

RowBatch::RowBatch(std::string_view source, std::uint64_t row_count, std::uint64_t row_bytes,
                   std::span<const std::int64_t> ids)
    : row_count_(row_count), row_bytes_(row_bytes) {
  auto copy = std::make_unique_for_overwrite<std::int64_t[]>(ids.size());
  ids_ = {copy.get(), std::copy(ids.begin(), ids.end(), copy.get())};
  storage_ = std::move(copy);
  io::check_ids(source, row_count, ids_);  // The copy, since another thread may change the caller's.
}

void RowBatch::keep(std::vector<std::int64_t> ids) {
  const auto both = std::make_shared<const std::pair<std::vector<std::int64_t>, std::shared_ptr<const void>>>(
      std::move(ids), std::move(storage_));  // The old storage may hold the places.
  ids_ = both->first;
  storage_ = both;
}

void RowBatch::keep(std::vector<std::int64_t> ids, std::vector<std::byte*> places) {
  const auto kept = std::make_shared<const std::vector<std::byte*>>(std::move(places));
  places_ = kept->data();
  storage_ = kept;
  keep(std::move(ids));
}

RowBatch RowBatch::redirected(std::span<std::byte* const> places) const {
  io::check_output("a batch", row_bytes_, places.size(), bytes());
  const auto count = places.size() - static_cast<std::size_t>(std::ranges::count(places, nullptr));
  std::vector<std::int64_t> ids(count);
  std::vector<std::byte*> targets(count);
  for (std::size_t i = 0, next = 0; next < count; next += places[i++] != nullptr ? 1U : 0U) {
    ids[next] = ids_[i];
    targets[next] = places[i];
  }
  RowBatch other = *this;
  other.keep(std::move(ids), std::move(targets));
  return other;
}

RowBatch RowBatch::resized(std::size_t row_bytes) const {
  RowBatch other = *this;
  other.places_ = nullptr;
  other.out_ = nullptr;
  other.null_visitor_ = nullptr;
  other.row_bytes_ = row_bytes;
  return other;
}

RowBatch RowBatch::shifted(std::uint64_t rows) const {
  RowBatch other = *this;
  if (rows != 0) {
    std::vector<std::int64_t> ids(size());
    std::ranges::transform(ids_, ids.begin(), [rows](std::int64_t id) { return id + static_cast<std::int64_t>(rows); });
    other.keep(std::move(ids));
    other.row_count_ += rows;
  }
  return other;
}

RowBatch RowBatch::renumbered(std::vector<std::int64_t> ids, std::uint64_t row_count) const {
  io::check_output("a batch", row_bytes_, ids.size(), bytes());
  io::check_ids("a batch", row_count, ids);
  RowBatch other = *this;
  other.keep(std::move(ids));
  other.row_count_ = row_count;
  return other;
}

RowBatch RowBatch::with_nulls(const NullVisitor& visitor) const {
  RowBatch other = *this;
  other.null_visitor_ = &visitor;
  return other;
}

RowBatch RowBatch::slice(std::size_t first, std::size_t count) const {
  first = std::min(first, size());
  RowBatch part = *this;
  part.ids_ = ids_.subspan(first, std::min(count, size() - first));
  if (!is_contiguous()) {
    part.places_ += first;
  } else if (out_ != nullptr) {
    part.out_ += first * row_bytes_;
  }
  return part;
}

RowBatch RowBatch::into(std::span<std::byte> out) const {
  io::check_output("a batch", row_bytes_, size(), out.size());
  RowBatch moved = *this;
  moved.out_ = out.data();
  moved.places_ = nullptr;
  return moved;
}

}  // namespace tenon
