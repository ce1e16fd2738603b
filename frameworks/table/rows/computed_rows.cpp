#include "frameworks/table/rows/computed_rows.hpp"

#include <mutex>

#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/row_copy.hpp>

namespace tenon::table {

using io::Sink;

ComputedRows::ComputedRows(const Context& context, std::shared_ptr<const RowSource> stored, std::uint64_t stored_bytes,
                           std::uint64_t width)
    : copiers_(&context.state<io::Copiers>()), stored_(std::move(stored)), stored_bytes_(stored_bytes), width_(width) {}

void ComputedRows::gather(const RowBatch& batch) const {
  const Compute compute = compute_for(batch);
  const auto take = [&, targets = batch.targets()](std::size_t first, Sink::Rows rows, Sink::Scratch /*scratch*/) {
    io::for_each_prefetching(rows, stored_bytes_,
                             [&](std::size_t i) { compute(first + i, rows[i], targets(first + i)); });
  };
  const Sink sink{std::cref(take), copiers_, std::max(stored_bytes_, batch.row_bytes())};
  if (batch.null_visitor() != nullptr && width_ != 0) {
    gather_with_nulls(batch, sink);
  } else {
    stored_->give(as_stored(batch), sink);
  }
}

// A fill value need not fit the stored type, so the nulls are passed on once the rows have been computed.
void ComputedRows::gather_with_nulls(const RowBatch& batch, const Sink& sink) const {
  const std::size_t stored_size = stored_bytes_ / width_;
  const std::size_t size = batch.row_bytes() / width_;
  std::mutex mutex;
  std::vector<std::span<std::byte>> nulls;
  sink.feed(batch.size(), stored_bytes_, [&](std::size_t first, std::span<std::byte> rows) {
    const RowBatch::NullVisitor note = [&](std::span<std::byte> stored) {
      const std::size_t element = static_cast<std::size_t>(stored.data() - rows.data()) / stored_size;
      const std::scoped_lock lock(mutex);
      nulls.emplace_back(batch.target(first + element / width_) + element % width_ * size,
                         stored.size() / stored_size * size);
    };
    stored_->gather(as_stored(batch).slice(first, rows.size() / stored_bytes_).into(rows).with_nulls(note));
  });
  std::ranges::for_each(nulls, std::cref(*batch.null_visitor()));
}

// A few rows at a time go through the end of the scratch memory, and so stay in the processor's cache.
void ComputedRows::give(const RowBatch& batch, const Sink& sink) const {
  constexpr std::size_t stretch_bytes = 8U << 10U;
  const std::size_t row_bytes = batch.row_bytes();
  const std::size_t stretch = std::clamp<std::size_t>(stretch_bytes / row_bytes, 1, Sink::most_rows);
  const std::size_t taken = (sink.scratch_bytes + io::cache_line - 1) / io::cache_line * io::cache_line;
  const Compute compute = compute_for(batch);
  const auto take = [&](std::size_t first, Sink::Rows rows, Sink::Scratch scratch) {
    const std::span<std::byte> buffer = scratch.subspan(taken);
    std::size_t held = 0;
    io::for_each_prefetching(rows, stored_bytes_, [&](std::size_t i) {
      compute(first + i, rows[i], &buffer[held++ * row_bytes]);
      if (held == stretch || i + 1 == rows.size()) {
        sink.take_all(first + i + 1 - held, buffer.first(held * row_bytes), row_bytes,
                      scratch.first(sink.scratch_bytes));
        held = 0;
      }
    });
  };
  stored_->give(as_stored(batch),
                {std::cref(take), copiers_, sink.row_cost + stored_bytes_, taken + stretch * row_bytes, sink.groups});
}

}  // namespace tenon::table
