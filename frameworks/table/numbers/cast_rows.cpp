#include "frameworks/table/numbers/cast_rows.hpp"

#include <array>
#include <charconv>

#include <fmt/core.h>

#include <tenon/sdk/converter.hpp>
#include <tenon/sdk/row_copy.hpp>

#include "frameworks/table/rows/computed_rows.hpp"

namespace tenon::table {
namespace {

class CastRows final : public ComputedRows {
 public:
  CastRows(const Context& context, std::shared_ptr<const RowSource> stored, std::uint64_t width, const DType& from,
           const DType& to)
      : ComputedRows(context, std::move(stored), width * from.size(), width), converter_(context, from, to) {}

  // Short rows are put side by side, and converted as one run of elements.
  void gather(const RowBatch& batch) const override {
    const std::size_t size = stored_bytes();
    if (size > io::cache_line || !batch.is_contiguous() || batch.null_visitor() != nullptr) {
      ComputedRows::gather(batch);
      return;
    }
    const Compute compute = compute_for(batch);
    const auto take = [&](std::size_t first, io::Sink::Rows rows, io::Sink::Scratch run) {
      const auto place = [=](std::size_t i) { return &run[i * size]; };
      io::copy_rows(0, rows.size(), size, [rows](std::size_t i) { return rows[i]; }, place);
      if (!converter_.convert(run.data(), batch.target(first), rows.size() * width())) {
        for (std::size_t i = 0; i < rows.size(); ++i) {
          compute(first + i, place(i), batch.target(first + i));  // It names the row that does not fit.
        }
      }
    };
    stored().give(as_stored(batch), {std::cref(take), copiers(), std::max(size, batch.row_bytes()),
                                     std::min(batch.size(), io::Sink::most_rows) * size});
  }

  // A long range is one run of elements, however short its rows are.
  void read(const io::Rows& rows, std::span<const io::Read> ranges) const override {
    constexpr std::size_t buffer_bytes = 512U << 10U;
    const std::size_t size = rows.bytes / width();
    const std::size_t stored_size = stored_bytes() / width();
    const auto cuts_element = [size](const io::Read& it) {
      return it.offset % size != 0 || it.into.size() % size != 0;
    };
    if (rows.bytes >= 256 || std::ranges::any_of(ranges, cuts_element)) {
      RowSource::read(rows, ranges);
      return;
    }
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(buffer_bytes);
    std::span room(buffer.get(), buffer_bytes);
    std::vector<io::Read> wanted;
    std::vector<std::byte*> targets;
    const auto convert_all = [&] {
      stored().read({.bytes = stored_bytes(), .count = rows.count}, wanted);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        const auto [offset, from] = wanted[i];
        if (!converter_.convert(from.data(), targets[i], from.size() / stored_size)) {
          converter_.refuse(fmt::format("a row from {} on", offset / stored_bytes()), from.data(),
                            from.size() / stored_size);
        }
      }
      wanted.clear();
      targets.clear();
      room = {buffer.get(), buffer_bytes};
    };
    for (auto [offset, into] : ranges) {
      while (!into.empty()) {
        if (room.empty()) {
          convert_all();
        }
        const std::size_t count = std::min(into.size() / size, room.size() / stored_size);
        wanted.push_back({offset / size * stored_size, room.first(count * stored_size)});
        targets.push_back(into.data());
        room = room.subspan(count * stored_size);
        offset += count * size;
        into = into.subspan(count * size);
      }
    }
    convert_all();
  }

 private:
  [[nodiscard]] Compute compute_for(const RowBatch& batch) const override {
    return [this, ids = batch.ids().data()](std::size_t position, const std::byte* from, std::byte* row) {
      if (!converter_.convert(from, row, width())) {
        std::array<char, 32> name{"row "};  // Not a string, which a fault in `from` would leak.
        converter_.refuse({name.data(), std::to_chars(&name[4], &name.back(), ids[position]).ptr}, from, width());
      }
    };
  }

  Converter converter_;
};

}  // namespace

std::shared_ptr<const RowSource> cast_rows(const Context& context, std::shared_ptr<const RowSource> stored,
                                           std::uint64_t width, const DType& from, const DType& to) {
  return std::make_shared<CastRows>(context, std::move(stored), width, from, to);
}

}  // namespace tenon::table
