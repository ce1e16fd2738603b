// The C++ side of `Table`. Files that NumPy wrote are tested in end_to_end/.
#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/npy.hpp>
#include <tenon/tenon.hpp>

#include "test/support/expect.hpp"
#include "test/support/scratch.hpp"

namespace tenon::test {
namespace {

using testing::ElementsAre;

static_assert(std::is_convertible_v<std::vector<float>&, Buffer> && std::is_convertible_v<std::span<float>, Buffer>);
static_assert(!std::is_convertible_v<std::vector<float>, Buffer>);

TEST(Tables, GatherIntoTheCallersVectorNowOrLater) {
  const Scratch scratch;
  const Table table(Context({{"io", "posix"}}), scratch.write("raw", "--aabbcc"),
                    {.dtype = "uint8", .row_shape = {2}, .offset = 2});
  EXPECT_THAT(table.shape(), ElementsAre(3, 2));
  EXPECT_EQ(table.dtype().descr(), "|u1");
  std::vector<char> out(4);
  table.gather(Ids{2, 0}, out);
  EXPECT_THAT(out, ElementsAre('c', 'c', 'a', 'a'));
  const Request request = table.gather_async(Ids{1, 1}, out);
  request.wait();
  EXPECT_THAT(out, testing::Each('b'));
  EXPECT_TRUE(fails([&] { table.gather_async(Ids{1, 3}, out).wait(); }, Code::out_of_range, {"position 1"}));
}

TEST(Tables, ARequestKeepsItsTableAndContextAlive) {
  const Scratch scratch;
  std::string out = "?";
  const Request request = Table(Context(), scratch.write("raw", "ab"), {.dtype = "int8"}).gather_async(Ids{1}, out);
  request.wait();
  EXPECT_EQ(out, "b");
}

TEST(Tables, AFileOfColumnsIsPassedThroughOnceAndThenLoaded) {
  constexpr std::size_t rows = 300'000;
  constexpr std::size_t columns = 100;
  const Scratch scratch;
  std::mt19937_64 random(1);
  const std::string contents = random_bytes(random, rows * columns);
  std::string header = npy::format_header("uint8", {rows, columns});
  const std::string path = scratch.write("t.npy", header.replace(header.find("False"), 5, "True ") + contents);
  evict(path);
  const Context context({{"table_base_cache", "0"}});
  const Ids ids = random_ids(random, 100'000, rows);
  std::string out(ids.size() * columns, '?');
  const Table table(context, path);
  table.gather(ids, out);
  std::string expected;
  for (std::size_t i = 0; i < out.size(); ++i) {
    expected += contents[i % columns * rows + static_cast<std::size_t>(ids[i / columns])];
  }
  EXPECT_TRUE(out == expected);
  EXPECT_LT(context.counters()["io.bytes_read"], contents.size() / 10 * 11);
  EXPECT_EQ(context.counters()["io.cache_loads"], 0);
  const std::uint64_t reads = context.counters()["io.reads"];
  table.gather(ids, out);
  EXPECT_TRUE(out == expected);
  EXPECT_EQ(context.counters()["io.reads"], reads) << "a second batch waits for the load";
}

TEST(Tables, OneRangeMaySpanManyParts) {
  const Scratch scratch;
  std::vector<std::string> parts;
  const std::string letters = "abcdefghijklmnopqrstuvwxyz";
  for (const char letter : letters) {
    parts.push_back(scratch.write(std::string{letter}, std::string{letter}));
  }
  std::string out(letters.size(), '?');
  Table::join(Context(), parts, {.layout = RawLayout{"uint8"}}).read(0, out.size(), out);
  EXPECT_EQ(out, letters);
}

TEST(RaggedTables, GatherAtOnceOrInTwoSteps) {
  const Scratch scratch;
  const std::string offsets = scratch.write("offsets", npy::format_header("uint8", {4}) + std::string{0, 1, 1, 5});
  const std::vector parts{scratch.write("one", "abb"), scratch.write("two", "cc")};
  const auto table = RaggedTable::join(Context(), parts, {.layout = RawLayout{"uint8"}, .offsets = offsets});
  const RaggedRows rows = table.gather(Ids{2, 1, 0});
  EXPECT_THAT(rows.offsets, ElementsAre(0, 4, 4, 5));
  std::string values(5, '?');
  sdk::copy_bytes(rows.values, writable(values));
  EXPECT_EQ(values, "bbcca");
  table.read(Ids{3, 0}, Ids{0, 2, 5}, writable(values));
  EXPECT_EQ(values, "ccabb");
  for (const Ids& wrong : {Ids{0, 2, 4}, Ids{0, 3, 5}, Ids{0, -1, 5}, Ids{0, 5}}) {
    EXPECT_TRUE(fails([&] { table.read(Ids{3, 0}, wrong, writable(values)); }, Code::invalid_argument));
  }
}

TEST(RaggedTables, ALargeBatchWithEmptyRowsIsReadAndCheckedOnEveryThread) {
  const Scratch scratch;
  const std::vector parts{scratch.write("one", "abb"), scratch.write("two", "cc")};
  const std::string offsets = scratch.write("offsets", npy::format_header("uint8", {4}) + std::string{0, 1, 1, 5});
  const auto table = RaggedTable::join(Context(), parts, {.layout = RawLayout{"uint8"}, .offsets = offsets});
  Ids ids(50'000, 1);
  std::string expected;
  for (std::size_t i = 0; i < ids.size(); i += i < ids.size() / 2 ? 1 : 100) {
    ids[i] = i % 3 == 0 ? 0 : 2;
    expected += ids[i] == 0 ? "a" : "bbcc";
  }
  Ids starts(ids.size());
  Ids places(ids.size() + 1);
  table.find(ids, starts, places);
  std::string values(expected.size(), '?');
  table.read(starts, places, writable(values));
  EXPECT_EQ(values, expected);
  starts[20'000] = 2;  // Its four values would pass the end.
  EXPECT_TRUE(fails([&] { table.read(starts, places, writable(values)); }, Code::invalid_argument, {"find()"}));
}

TEST(DTypes, NamesAndTypeStringsAgree) {
  EXPECT_EQ(DType("Float32"), DType("=f4"));
  EXPECT_EQ(DType(">U3").size(), 12);
  EXPECT_EQ(DType("[('a', '<M8[ns]'), (('title', 'b'), [('c', '|S3', (2, 2))])]").size(), 20);
  for (const char* bad : {"", "<", "f3", "float", "i", "<M8]", "|O", "[('a',)]", "[('a', 'O')]", "[", "S-1"}) {
    EXPECT_TRUE(fails([&] { return DType(bad); }, Code::invalid_argument)) << bad;
  }
  EXPECT_TRUE(fails([] { return DType(std::string(100'000, '[')); }, Code::invalid_argument, {"nesting"}));
}

TEST(NpyHeaders, ADamagedOneIsRefusedOrFitsItsFile) {
  const std::string sound = npy::format_header("[('a', '<f4', (2,)), ('b', '|S3')]", {5, 2}) + std::string(110, 'x');
  Random random(10);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string file = sound.substr(0, round % 10 == 0 ? 1 + random() % sound.size() : sound.size());
    file[random() % std::min<std::size_t>(file.size(), 110)] = "()[]{},:'\\ 9-\0\xff"[random() % 15];
    try {
      const npy::Array array = npy::read_header(file.size(), [&](std::uint64_t offset, std::size_t size) {
        EXPECT_LE(offset + size, file.size());
        return file.substr(offset, size);
      });
      std::uint64_t bytes = array.dtype.size();
      for (const std::uint64_t extent : array.shape) {
        bytes *= extent;
      }
      EXPECT_LE(array.offset + bytes, file.size());
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Code::bad_format);
      ++refused;
    }
  }
  EXPECT_GT(refused, 1500);
}

}  // namespace
}  // namespace tenon::test
