#include <algorithm>

#include <tenon/sdk/column_rows.hpp>
#include <tenon/sdk/threads.hpp>

#include "frameworks/io/gather/planner.hpp"
#include "frameworks/io/gather/row_copy.hpp"
#include "frameworks/table/rows/mapped_files.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t rows_per_pass = 1U << 20U;
constexpr std::size_t rows_per_copy = 512;  // Their targets stay in the processor's cache from column to column.
constexpr std::size_t bytes_per_step = 16U << 20U;

struct Row {
  std::uint64_t in_column;
  std::byte* target;
};

/// Rows of one group, in the order of the file.
struct Block {
  std::uint64_t group;
  std::vector<Row> rows;
};

class ColumnRows final : public RowSource {
 public:
  ColumnRows(const Context& context, storage::Reader file, Columns columns)
      : threads_(context), file_(std::move(file)), columns_(std::move(columns)), mapped_(context, {&file_, 1}) {}

  void gather(const RowBatch& batch) const override {
    const io::Rows ids{.bytes = 1, .count = batch.row_count()};
    const std::size_t pass = std::min(rows_per_pass, io::Picks::capacity(ids));
    for (std::size_t first = 0; first < batch.size(); first += pass) {
      const RowBatch some = batch.slice(first, pass);
      const io::Picks sorted(ids, some);
      if (!is_cached(some) || !copy_mapped(some, blocks_of(sorted, rows_per_copy))) {
        read_in_steps(blocks_of(sorted, bytes_per_step / step_bytes_per_piece() + 1));
      }
    }
  }

  [[nodiscard]] bool is_cached(const RowBatch& batch) const override {
    return mapped_.sample(batch.size(), cost_of_row(), [&](std::size_t i, std::uint64_t random) {
      const auto row = static_cast<std::uint64_t>(batch.ids()[i]);
      const auto offset = columns_.find(row / columns_.group_rows, random % columns_.count).offset;
      const std::uint64_t in_column = row % columns_.group_rows * columns_.piece_bytes;
      return offset ? std::optional(Place{0, *offset + in_column}) : std::nullopt;
    });
  }

  [[nodiscard]] bool allows_row_cache() const override { return file_.allows_caching(); }
  void require_unchanged(const RowBatch& /*batch*/) const override { file_.require_unchanged(); }

 private:
  /// In bytes that come from memory.
  [[nodiscard]] std::size_t cost_of_row() const { return columns_.count * (columns_.piece_bytes + io::cache_line); }
  /// With what planning its read takes.
  [[nodiscard]] std::size_t step_bytes_per_piece() const { return columns_.piece_bytes + 3 * sizeof(std::int64_t); }

  [[nodiscard]] std::vector<Block> blocks_of(const io::Picks& sorted, std::size_t most_rows) const {
    std::vector<Block> blocks;
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      const std::uint64_t group = sorted.source(i) / columns_.group_rows;
      if (blocks.empty() || blocks.back().group != group || blocks.back().rows.size() == most_rows) {
        blocks.push_back({group, {}});
      }
      blocks.back().rows.push_back({sorted.source(i) % columns_.group_rows * columns_.piece_bytes, sorted.target(i)});
    }
    return blocks;
  }

  [[nodiscard]] bool copy_mapped(const RowBatch& batch, std::span<const Block> blocks) const {
    const auto copy = [&](std::size_t first, std::size_t last, const std::byte* file) {
      for_each_column(blocks, first * columns_.count, last * columns_.count, [&](const Block& block, const auto& it) {
        deliver(block, it, [pieces = file + it.offset.value_or(0), rows = block.rows.data()](std::size_t i) {
          return pieces + rows[i].in_column;
        });
      });
    };
    return mapped_.gather(batch, blocks.size(), batch.size() / blocks.size() * cost_of_row(), std::cref(copy));
  }

  void read_in_steps(std::span<const Block> blocks) const {
    std::vector<std::uint64_t> bounds{0};
    const std::uint64_t total = blocks.size() * columns_.count;
    for (std::uint64_t next = 0, bytes = 0; next < total;) {
      bytes += blocks[next++ / columns_.count].rows.size() * step_bytes_per_piece();
      if (bytes >= bytes_per_step || next == total) {
        bounds.push_back(next);
        bytes = 0;
      }
    }
    // One thread plans while the other waits for the disk. They go outwards from the middle, since a step between
    // earlier ones would look like a later batch that returns there, and start loading the file.
    const std::size_t steps = bounds.size() - 1;
    threads_.for_each(std::min<std::size_t>(steps, 2), 2, [&](std::size_t goes_back) {
      for (std::size_t step = steps / 2 - goes_back; step < steps; goes_back != 0 ? --step : ++step) {
        read_step(blocks, bounds[step], bounds[step + 1], steps);
      }
    });
  }

  void read_step(std::span<const Block> blocks, std::uint64_t first, std::uint64_t last, std::size_t steps) const {
    std::vector<std::int64_t> offsets;
    for_each_column(blocks, first, last, [&](const Block& block, const Columns::Column& column) {
      for (std::size_t i = 0; column.offset && i < block.rows.size(); ++i) {
        offsets.push_back(static_cast<std::int64_t>(*column.offset + block.rows[i].in_column));
      }
    });
    const std::size_t size = columns_.piece_bytes;
    const auto pieces = std::make_unique_for_overwrite<std::byte[]>(offsets.size() * size);
    if (offsets.empty()) {
      file_.require_unchanged();
    } else {
      const io::Rows anywhere = io::Rows::anywhere(file_.size(), size);
      const RowBatch step(file_.uri(), anywhere.count, size, offsets, {pieces.get(), offsets.size() * size});
      file_.gather(anywhere, step.one_of(steps));
    }
    const std::byte* next = pieces.get();
    for_each_column(blocks, first, last, [&](const Block& block, const Columns::Column& column) {
      deliver(block, column, [next, size](std::size_t i) { return next + i * size; });
      next += column.offset ? block.rows.size() * size : 0;
    });
  }

  /// `first` and `last` count through the columns of one block after the other.
  template <class Use>
  void for_each_column(std::span<const Block> blocks, std::uint64_t first, std::uint64_t last, Use use) const {
    for (std::uint64_t i = first; i < last; ++i) {
      const Block& block = blocks[i / columns_.count];
      use(block, columns_.find(block.group, i % columns_.count));
    }
  }

  /// `piece(i)` is where the piece of the block's i-th row is in memory.
  template <class Piece>
  void deliver(const Block& block, const Columns::Column& column, Piece piece) const {
    for (const Columns::Run& run : column.runs) {
      const auto from = [piece, at = run.in_piece](std::size_t i) { return piece(i) + at; };
      const auto to = [rows = block.rows.data(), at = column.in_row + run.in_row](std::size_t i) {
        return rows[i].target + at;
      };
      if (column.offset) {
        io::copy_rows(0, block.rows.size(), run.size, from, to);
        continue;
      }
      for (std::size_t i = 0; i < block.rows.size(); ++i) {
        for (std::uint64_t done = 0; done < run.size; done += columns_.fill.size()) {
          std::memcpy(to(i) + done, columns_.fill.data(), columns_.fill.size());
        }
      }
    }
  }

  sdk::Threads threads_;
  storage::Reader file_;
  Columns columns_;
  MappedFiles mapped_;
};

}  // namespace

std::shared_ptr<const RowSource> column_rows(const Context& context, storage::Reader file, Columns columns) {
  return std::make_shared<ColumnRows>(context, std::move(file), std::move(columns));
}

}  // namespace tenon::table
