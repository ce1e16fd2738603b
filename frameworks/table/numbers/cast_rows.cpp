#include "frameworks/table/numbers/cast_rows.hpp"

#include <array>

#include <fmt/core.h>

#include <tenon/sdk/converter.hpp>

#include "frameworks/table/rows/computed_rows.hpp"

namespace tenon::table {
namespace {

class CastRows final : public ComputedRows {
 public:
  CastRows(const Context& context, std::shared_ptr<const RowSource> stored, std::uint64_t width, const DType& from,
           const DType& to)
      : ComputedRows(context, std::move(stored), width * from.size(), width), converter_(context, from, to) {}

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
        std::array<char, 32> name{};
        converter_.refuse({name.data(), fmt::format_to(name.data(), "row {}", ids[position])}, from, width());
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
