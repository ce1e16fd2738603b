// Datasets and loaders, from C++ and C.
#include <numeric>

#include <gmock/gmock.h>

#include <tenon/tenon.h>
#include <tenon/tenon.hpp>

#include "test/support/scratch.hpp"

namespace tenon {
namespace {

using testing::ElementsAre;

std::vector<std::int64_t> numbers_in(const ArrowArray& batch) {
  const auto* const first = static_cast<const std::int64_t*>(batch.children[0]->buffers[1]);
  return {first, first + batch.length};
}

class Datasets : public testing::Test {
 protected:
  [[nodiscard]] std::string numbers_file(std::size_t count) const {
    std::vector<std::int64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return scratch.write("numbers", {reinterpret_cast<const char*>(numbers.data()), count * sizeof(std::int64_t)});
  }

  test::Scratch scratch;
  Context context;
};

TEST_F(Datasets, AChildThatIsMovedOutOutlastsItsBatch) {
  const Table table(context, numbers_file(10), {.dtype = "int64"});
  ArrowSchema schema{};
  ArrowArray array{};
  Dataset::zip({{"n", table.windows(1, 2)}, {"pairs", table.windows(2, 2)}})
      .gather(std::vector<std::int64_t>{4, 0})
      .export_to(schema, array);
  EXPECT_STREQ(schema.children[1]->name, "pairs");
  EXPECT_STREQ(schema.children[1]->format, "+w:2");
  ArrowArray pairs = std::exchange(*array.children[1], {});
  schema.release(&schema);
  array.release(&array);
  const auto* const values = static_cast<const std::int64_t*>(pairs.children[0]->buffers[1]);
  EXPECT_THAT(std::vector(values, values + 4), ElementsAre(8, 9, 0, 1));
  pairs.release(&pairs);
}

TEST_F(Datasets, ThreadsThatShareALoaderGetEachRowOnce) {
  for (const Shuffle shuffle : {Shuffle::rows, Shuffle::blocks}) {
    Loader loader(Table(context, numbers_file(8000), {.dtype = "int64"}),
                  Sampler(8000, {.batch_size = 20, .shuffle = shuffle}));
    std::vector<std::atomic<int>> seen(8000);
    sdk::Threads(context).for_each(400, 4, [&](std::size_t) {
      ArrowArrayStream stream{};
      ArrowArray array{};
      loader.next().value_or(Batch()).export_to(stream);
      ASSERT_EQ(stream.get_next(&stream, &array), 0);
      stream.release(&stream);
      std::ranges::for_each(numbers_in(array), [&](std::int64_t id) { ++seen.at(static_cast<std::size_t>(id)); });
      array.release(&array);
    });
    EXPECT_EQ(std::count(seen.begin(), seen.end(), 1), 8000);
    EXPECT_FALSE(loader.next());
  }
}

TEST_F(Datasets, ALoaderResumesFromC) {
  tenon_context* owner = nullptr;
  tenon_table* table = nullptr;
  tenon_dataset* dataset = nullptr;
  tenon_sampler* sampler = nullptr;
  tenon_loader* loader = nullptr;
  const tenon_layout layout{sizeof layout, "int64", nullptr, 0, 0, 0};
  const tenon_sampler_options options{sizeof options, 4, TENON_SHUFFLE_NONE, 0, 0, 0, 0};
  tenon_sampler_state state{sizeof state, 10, TENON_SHUFFLE_NONE, 0, 0, 7};
  ASSERT_EQ(tenon_context_create(nullptr, &owner), nullptr);
  ASSERT_EQ(tenon_table_open(owner, numbers_file(10).c_str(), &layout, &table), nullptr);
  ASSERT_EQ(tenon_dataset_of_table(table, &dataset), nullptr);
  ASSERT_EQ(tenon_sampler_create(tenon_dataset_rows(dataset), &options, &sampler), nullptr);
  ASSERT_EQ(tenon_loader_create(dataset, sampler, 2, &loader), nullptr);
  tenon_context_destroy(owner);
  tenon_table_destroy(table);
  tenon_dataset_destroy(dataset);

  tenon_batch* batch = nullptr;
  const ArrowSchema* schema = nullptr;
  const ArrowArray* array = nullptr;
  ASSERT_EQ(tenon_sampler_load(sampler, &state), nullptr);
  ASSERT_EQ(tenon_loader_next(loader, &batch), nullptr);
  ASSERT_EQ(tenon_batch_view(batch, &schema, &array), nullptr);
  EXPECT_THAT(numbers_in(*array), ElementsAre(7, 8, 9));
  tenon_batch_destroy(batch);
  ASSERT_EQ(tenon_loader_next(loader, &batch), nullptr);
  ASSERT_EQ(tenon_sampler_save(sampler, &state), nullptr);
  EXPECT_EQ(batch, nullptr);
  EXPECT_EQ(state.epoch, 1);
  tenon_loader_destroy(loader);
  tenon_sampler_destroy(sampler);
}

}  // namespace
}  // namespace tenon
