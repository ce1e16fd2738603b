#include <algorithm>
#include <array>

#include <tenon/io/sink.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::io {

void Sink::share(std::size_t first, std::size_t last,
                 const std::function<void(std::size_t, std::size_t, Scratch)>& use) const {
  const auto cut_after = [&](std::size_t count) {
    const auto start = std::ranges::lower_bound(groups, static_cast<std::int64_t>(first + count));
    return count == 0 || start == groups.end() ? first + count : std::min(static_cast<std::size_t>(*start), last);
  };
  copiers->share(last - first, row_cost, [&](std::size_t begin, std::size_t end) {
    if (cut_after(begin) != cut_after(end)) {
      const auto scratch = scratch_bytes == 0 ? nullptr : std::make_unique_for_overwrite<std::byte[]>(scratch_bytes);
      use(cut_after(begin), cut_after(end), {scratch.get(), scratch_bytes});
    }
  });
}

void Sink::take_all(std::size_t first, std::span<const std::byte> rows, std::size_t row_bytes, Scratch scratch) const {
  std::array<const std::byte*, most_rows> starts;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  while (!rows.empty()) {
    std::size_t count = 0;
    for (; count < starts.size() && !rows.empty(); rows = rows.subspan(row_bytes)) {
      starts[count++] = rows.data();
    }
    take(first, {starts.data(), count}, scratch);
    first += count;
  }
}

void Sink::feed(std::size_t count, std::size_t row_bytes,
                const std::function<void(std::size_t, std::span<std::byte>)>& fill) const {
  constexpr std::size_t buffer_bytes = 24U << 20U;  // From 32 MiB on, malloc would map new pages for every batch.
  const std::size_t step = std::clamp<std::size_t>(buffer_bytes / row_bytes, 1, count);
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(step * row_bytes);
  for (std::size_t start = 0; start < count; start += step) {
    if (start != 0) {
      sdk::interruption_point();
    }
    const std::size_t end = std::min(start + step, count);
    const std::span rows(buffer.get(), (end - start) * row_bytes);
    fill(start, rows);
    share(start, end, [&](std::size_t first, std::size_t last, Scratch scratch) {
      take_all(first, rows.subspan((first - start) * row_bytes, (last - first) * row_bytes), row_bytes, scratch);
    });
  }
}

}  // namespace tenon::io
