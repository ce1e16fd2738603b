// Every call of `Table` and `RaggedTable` against plain copies, over random layouts, parts, stores and components.
#include <numeric>

#include <fmt/format.h>

#include <tenon/io/component.hpp>
#include <tenon/sdk/grid.hpp>
#include <tenon/sdk/npy.hpp>
#include <tenon/storage/component.hpp>

#include "test/transport/fixture.hpp"

namespace tenon::test {
namespace {

using Shape = std::vector<std::uint64_t>;

/// By the name of their file.
std::map<std::string, std::function<table::Member(const storage::Reader&)>> descriptions;

struct Described final : table::Component {
  using Component::Component;
  std::vector<table::Member> open(const table::Location& location) override {
    return {descriptions.at(location.file_name())(*location.file)};
  }
};

/// A file that is read as an object of a service is.
struct Far final : storage::Component {
  struct Input final : storage::Input {
    explicit Input(io::File opened) : local(std::move(opened)) {}
    [[nodiscard]] std::uint64_t size() const override { return bytes; }
    [[nodiscard]] std::string version() const override { return "1"; }
    void read(std::uint64_t offset, std::span<std::byte> into) const override { local.read(offset, into); }

    io::File local;
    std::uint64_t bytes = local.size();
  };

  using Component::Component;
  std::unique_ptr<storage::Input> open(const storage::Uri& uri) override {
    return std::make_unique<Input>(io::File(context(), uri.path));
  }
};

TENON_LINKED_COMPONENT(described, Described, {.name = "described", .priority = 99, .keys = "magic:DESCRIBED"});
TENON_LINKED_COMPONENT(far, Far, {.name = "far", .keys = "far"});

std::uint64_t product(std::span<const std::uint64_t> numbers) {
  return std::reduce(numbers.begin(), numbers.end(), std::uint64_t{1}, std::multiplies());
}

/// Calls `use(element, cell, in_cell)` for each element of the array, which count in C order.
template <class Use>
void for_each_element(const table::Grid& grid, Use use) {
  const Shape counts = grid.cell_counts();
  const std::uint64_t* const shape = grid.shape.data();
  const std::uint64_t* const cell_shape = grid.cell_shape.data();
  for (std::uint64_t element = 0, total = product(grid.shape); element < total; ++element) {
    std::uint64_t cell = 0;
    std::uint64_t in_cell = 0;
    for (std::uint64_t axis = counts.size(), rest = element, step = 1; axis-- > 0; step *= counts[axis]) {
      cell += rest % shape[axis] / cell_shape[axis] * step;
      in_cell += rest % shape[axis] % cell_shape[axis] * grid.strides[axis];
      rest /= shape[axis];
    }
    use(element, cell, in_cell);
  }
}

/// The parameter is the seed.
class AnyTable : public testing::TestWithParam<int>, public WithKey {
 protected:
  AnyTable() {
    random.seed(static_cast<std::uint64_t>(GetParam()));
    dtype = any<DType>({"uint8", "float16", ">i4", "complex128", "[('a', '|S3'), ('b', '<f8')]"});
    row_shape = any<Shape>({{}, {1}, {100}, {7, 3}, {2, 2, 128}, {9001}, {40, 30, 3}, {300, 300}});
    row_bytes = product(row_shape) * dtype.size();
    parameters = {{"io", any_io()},
                  {"io_base_mmap", any<std::string>({"on", "on", "off"})},
                  {"io_base_window", any<std::string>({"700", "1000000"})},
                  {"io_base_max_read", any<std::string>({"4k", "1m"})},
                  {"storage_base_max_read", any<std::string>({"8k", "16m"})},
                  {"storage_base_merge_gap", any<std::string>({"0", "512k"})},
                  {"transport", any(usable_transports())},
                  {"transport_base_key_file", scratch.path("key")},
                  {"transport_base_chunk", "64k"}};
    Application application = tenon_application();
    application.components.insert(application.components.end(), {described, far});
    context = Context(application, parameters);

    for (auto parts = any<std::size_t>({1, 1, 2, 5}); sources.size() < parts;) {
      add_part(1 + random() % (any<std::size_t>({100'000, 600'000}) / parts / row_bytes + 1));
    }
    rows = contents.size() / row_bytes;
  }

  template <class T>
  T any(const std::vector<T>& choices) {
    return choices[random() % choices.size()];
  }

  Ids any_ids(std::uint64_t count, std::size_t most) {
    Ids ids = random_ids(random, any<std::size_t>({0, 1, random() % 50 % most, random() % most, most}), count);
    switch (random() % 5) {
      case 0:
        std::ranges::sort(ids, std::greater());
        break;
      case 1:  // A few popular rows.
        std::ranges::for_each(ids, [&](std::int64_t& id) { id >>= random() % 16; });
        break;
      case 2:  // A run over the end and the start.
        for (std::size_t i = 0; i < ids.size(); ++i) {
          ids[i] = static_cast<std::int64_t>((count - 1 + i) % count);
        }
        break;
      default:
        break;
    }
    return ids;
  }

  Ids any_ids() { return any_ids(rows, std::min<std::size_t>(5000, 4'000'000 / row_bytes + 1)); }

  /// The sources, or one to three servers with a shard of them each.
  std::vector<std::string> maybe_served() {
    std::vector<std::string> addresses(random() % 3 == 0 ? 1 + random() % 3 : 0);
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      serve_joined(servers_.emplace_back(context), "t", sources,
                   {.shard = Part{index, addresses.size()}, .preload = random() % 2 == 0});
      servers_.back().start();
      addresses[index] = servers_.back().address();
    }
    std::ranges::shuffle(addresses, random);
    return addresses.empty() ? sources : std::vector{fmt::format("tenon://{}/t", fmt::join(addresses, ","))};
  }

  [[nodiscard]] std::string describe() const {
    return fmt::format("{}, rows of {} ({}), {}", fmt::join(sources, " "), dtype.name(), fmt::join(row_shape, ", "),
                       testing::PrintToString(parameters));
  }

  DType dtype{"uint8"};
  Shape row_shape;
  std::uint64_t row_bytes = 0;
  std::uint64_t rows = 0;
  Parameters parameters;
  Context context;
  std::vector<std::string> sources;
  std::string contents;  ///< Of all parts, in C order.

 private:
  std::string any_io() {
    std::vector<std::string> names = installed("io");
    std::erase_if(names,
                  [&](const auto& name) { return context_with({{"io", name}}).selection("io").selected != name; });
    return any(names);
  }

  void add_part(std::uint64_t count) {
    Shape shape = row_shape;
    shape.insert(shape.begin(), count);
    std::string values = random_bytes(random, count * row_bytes);
    const auto format = any<std::string>({"npy", "fortran", "segments", "grid"});
    const std::string name = format + std::to_string(sources.size());
    const std::string path = scratch.write(name, format == "npy"       ? npy::format_header(dtype, shape) + values
                                                 : format == "fortran" ? in_fortran_order(shape, values)
                                                 : format == "grid"    ? in_grid(name, shape, values)
                                                                       : in_segments(name, shape, values));
    evict(path, any<std::uint64_t>({0, values.size() / 2, 1U << 30U}));
    sources.push_back((GetParam() % 4 == 0 ? any<std::string>({"far://", "far://", ""}) : "") + path);
    contents += values;
  }

  std::string in_fortran_order(const Shape& shape, const std::string& values) {
    table::Grid grid{shape, shape, {}, {}};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      grid.strides.push_back(product(std::span(shape).first(axis)) * dtype.size());
    }
    std::string stored(values.size(), '?');
    for_each_element(grid, [size = dtype.size(), to = stored.data(), from = values.data()](
                               auto element, auto, auto at) { std::memcpy(to + at, from + element * size, size); });
    std::string header = npy::format_header(dtype, shape);
    return header.replace(header.find("False"), 5, "True ") + stored;
  }

  /// Runs of rows with other bytes between them, and perhaps between their rows. The last run comes first in the file.
  std::string in_segments(const std::string& name, const Shape& shape, const std::string& values) {
    std::string file = "DESCRIBED";
    std::deque<io::Rows> runs;
    for (std::uint64_t left = shape.front(); left != 0; left -= runs.front().count) {
      file += random_bytes(random, random() % 5000);
      const io::Rows& run = runs.emplace_front(
          io::Rows{file.size(), row_bytes, 1 + random() % left, any<std::uint64_t>({0, row_bytes + random() % 9})});
      for (std::uint64_t row = left - run.count; row < left; ++row) {
        file.append(values, row * row_bytes, row_bytes).append(run.step() - row_bytes, '?');
      }
    }
    descriptions[name] = [=, type = dtype](const storage::Reader& object) {
      table::Member member{"", type, shape};
      for (const io::Rows& run : runs) {
        member.segments.push_back({object, run.offset, run.count, run.stride});
      }
      return member;
    };
    return file;
  }

  /// Cells of any shape and order of axes, of which some may be missing. It puts the fill value into `values` for
  /// those.
  std::string in_grid(const std::string& name, const Shape& shape, std::string& values) {
    const std::size_t size = dtype.size();
    const std::string fill = random_bytes(random, size);
    table::Grid grid{shape, {}, Shape(shape.size()), {bytes_of(fill).begin(), bytes_of(fill).end()}};
    for (const std::uint64_t extent : shape) {
      grid.cell_shape.push_back(any<std::uint64_t>({extent, 1 + random() % extent, 1 + extent / 9}));
    }
    std::vector<std::size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::shuffle(order.begin(), random() % 2 == 0 ? order.begin() : order.end(), random);
    std::uint64_t cell_bytes = size;
    for (const std::size_t axis : order) {
      grid.strides[axis] = std::exchange(cell_bytes, cell_bytes * grid.cell_shape[axis]);
    }
    Shape offsets(product(grid.cell_counts()));
    std::iota(offsets.begin(), offsets.end(), 0);
    std::ranges::shuffle(offsets, random);
    std::string file = "DESCRIBED" + std::string(offsets.size() * cell_bytes, '?');
    const bool has_holes = random() % 2 == 0;
    for (std::uint64_t cell = 0; cell < offsets.size(); ++cell) {
      offsets[cell] = has_holes && random() % 3 == 0 ? 0 : 9 + offsets[cell] * cell_bytes;
      if (offsets[cell] != 0) {
        grid.cells.push_back({cell, offsets[cell]});
      }
    }
    for_each_element(grid, [&, stored = file.data(), array = values.data()](auto element, auto cell, auto in_cell) {
      if (offsets[cell] == 0) {
        std::memcpy(array + element * size, fill.data(), size);
      } else {
        std::memcpy(stored + offsets[cell] + in_cell, array + element * size, size);
      }
    });
    descriptions[name] = [=, type = dtype](const storage::Reader& object) {
      return table::Member{
          .name = "", .dtype = type, .shape = shape, .layout = table::grid_layout(object.chunk(), grid)};
    };
    return file;
  }

  std::vector<transport::Server> servers_;
};

TEST_P(AnyTable, GivesThePlainRowsSlicesAndColumns) {
  SCOPED_TRACE(describe());
  const Table table = Table::join(context, maybe_served());
  ASSERT_EQ(table.rows(), rows);
  for (int round = 0; round < 3; ++round) {
    Ids ids = any_ids();
    std::string out(ids.size() * row_bytes, '?');
    round == 1 ? table.gather_async(ids, out).wait() : table.gather(ids, out);
    ASSERT_TRUE(out == plain_gather(contents, {.bytes = row_bytes, .count = rows}, ids));

    const std::uint64_t first = random() % product(row_shape);
    const std::uint64_t count = any<std::uint64_t>({1, random() % (product(row_shape) - first + 1)});
    const io::Rows columns{first * dtype.size(), count * dtype.size(), rows, row_bytes};
    ids = any_ids();
    out.assign(ids.size() * count * dtype.size(), '?');
    table.gather_columns(ids, {first, count}, out);
    ASSERT_TRUE(out == plain_gather(contents, columns, ids)) << count << " columns from " << first;

    for (std::uint64_t row = random() % rows, step = 0; step < 3; ++step) {
      const std::uint64_t some = random() % (rows - row + 1);
      out.assign(some * row_bytes, '?');
      table.read(row, some, out);
      ASSERT_TRUE(out == contents.substr(row * row_bytes, out.size())) << some << " rows from " << row;
      ids.resize(some);
      std::iota(ids.begin(), ids.end(), row);
      out.assign(some * count * dtype.size(), '?');
      table.read_columns(row, some, {first, count}, out);
      ASSERT_TRUE(out == plain_gather(contents, columns, ids)) << count << " columns of " << some << " rows";
      row += some;
    }
  }
}

TEST_P(AnyTable, GivesThePlainRaggedRows) {
  SCOPED_TRACE(describe());
  Ids offsets = random_ids(random, any<std::size_t>({0, 5, 2000}), rows + 1);
  offsets.insert(offsets.end(), {0, static_cast<std::int64_t>(rows)});
  std::ranges::sort(offsets);
  const std::string index = scratch.write(
      "offsets", npy::format_header("int64", {offsets.size()}) +
                     std::string(reinterpret_cast<const char*>(offsets.data()), offsets.size() * sizeof offsets[0]));
  const RaggedTable table = RaggedTable::join(context, maybe_served(), {.offsets = index});
  for (int round = 0; round < 3; ++round) {
    const Ids ids = any_ids(table.rows(), 2 * table.rows());
    std::string expected;
    for (const std::int64_t id : ids) {
      const auto begin = static_cast<std::size_t>(offsets[static_cast<std::size_t>(id)]);
      const auto end = static_cast<std::size_t>(offsets[static_cast<std::size_t>(id) + 1]);
      expected.append(contents, begin * row_bytes, (end - begin) * row_bytes);
    }
    const RaggedRows found = table.gather(ids);
    ASSERT_TRUE(std::string_view(reinterpret_cast<const char*>(found.values.data()), found.values.size()) == expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, AnyTable, testing::Range(0, 80));

}  // namespace
}  // namespace tenon::test
