// What the `table` framework makes of its components' answers.
#include <tenon/sdk/grid.hpp>
#include <tenon/table/component.hpp>
#include <tenon/tenon.hpp>

#include "test/support/expect.hpp"
#include "test/support/scratch.hpp"

namespace tenon::test {
namespace {

using table::Member;

std::function<std::vector<Member>(const storage::Reader&)> answer;

struct Scripted final : table::Component {
  using Component::Component;
  std::vector<Member> members(const storage::Reader& file) override { return answer(file); }
};

struct Named final : table::Component {
  using Component::Component;
  std::vector<Member> open(const table::Location& /*location*/) override { throw Error(Code::unsupported, name()); }
};

TENON_LINKED_COMPONENT(scripted, Scripted, {.name = "scripted", .keys = "suffix:.scripted"});
TENON_LINKED_COMPONENT(early, Named, {.name = "early", .priority = 10, .keys = "magic:A%2C%00,scheme:own"});
TENON_LINKED_COMPONENT(later, Named, {.name = "later", .priority = 20, .keys = "magic@3:XY,suffix:.later,sufix:.typo"});

class TableFramework : public testing::Test {
 protected:
  static Context context_with(const Parameters& parameters = {}) {
    Application application = tenon_application();
    application.components = {scripted, early, later};
    return Context(application, parameters);
  }

  Table open(std::string_view contents) { return {context, scratch.write("t.scripted", contents)}; }

  Scratch scratch;
  Context context = context_with({{"transport_base_key_file", scratch.path("key")}});
};

TEST_F(TableFramework, ChoosesBySchemeThenContentThenName) {
  const auto goes_to = [&](const std::string& source, const std::string& name, const Parameters& parameters = {}) {
    return fails([&] { Table(context_with(parameters), source); }, Code::unsupported, {"table/" + name});
  };
  EXPECT_TRUE(goes_to("OWN://anything.later", "early"));
  EXPECT_TRUE(goes_to(scratch.write("a.later", std::string("A,\0", 3)), "early"));
  EXPECT_TRUE(goes_to(scratch.write("a.LATER", "A,"), "later"));
  const std::string both = scratch.write("both", std::string("A,\0XY", 5));
  EXPECT_TRUE(goes_to(both, "later"));
  EXPECT_TRUE(goes_to(both, "early", {{"table_early_priority", "30"}}));
  EXPECT_TRUE(goes_to(both, "early", {{"table", "^later"}}));
  EXPECT_TRUE(fails([&] { Table(context_with({{"table", "npy"}}), both); }, Code::unavailable, {"later", "left out"}));
  EXPECT_TRUE(fails([&] { Table(context, scratch.write("x", "XY")); }, Code::bad_format,
                    {"/x: it is not a .npy", "the key 'sufix:.typo'"}));
}

TEST_F(TableFramework, AMagicThatMatchesByChanceGivesWayToTheSuffix) {
  answer = [](const storage::Reader& file) -> std::vector<Member> { return {{"x", "uint8", {file.size()}, {{file}}}}; };
  EXPECT_EQ(open("\x93NUMPY and more").rows(), 15);
  answer = [](const storage::Reader&) -> std::vector<Member> { table::refuse("it is no script"); };
  EXPECT_TRUE(
      fails([&] { open("\x93NUMPY and more"); }, Code::bad_format, {"table/scripted refuses it too", "no script"}));
}

TEST_F(TableFramework, AFormatMayBeNamed) {
  answer = [](const storage::Reader& file) -> std::vector<Member> { return {{"x", "uint8", {file.size()}, {{file}}}}; };
  const std::string path = scratch.write("a.later", "A,");
  const auto open_as = [&](const std::string& format) { return Table::open(context, path, {.format = format}); };
  EXPECT_EQ(open_as("scripted").rows(), 2);
  EXPECT_TRUE(fails([&] { open_as("scirpted"); }, Code::not_found, {"no format 'scirpted'", "scripted"}));
  EXPECT_TRUE(fails([&] { open_as("npy"); }, Code::bad_format, {"a.later"}));
  EXPECT_TRUE(fails([&] { open_as("raw"); }, Code::invalid_argument, {"needs a dtype"}));
}

TEST_F(TableFramework, GathersAndServesSegmentsOfSeveralObjects) {
  Random random(3);
  const std::array contents{random_bytes(random, 50'000), random_bytes(random, 90'000)};
  const std::array<io::Rows, 3> parts{{{5, 12, 1000}, {100, 12, 2000, 40}, {20'000, 12, 7}}};
  const std::string other = scratch.write("other", contents[1]);
  answer = [&](const storage::Reader& file) -> std::vector<Member> {
    const storage::Reader second(context, other);
    return {{"x", "int32", {3007, 3}, {{file, 5, 1000}, {second, 0, 0}, {second, 100, 2000, 40}, {file, 20'000}}}};
  };
  std::string whole;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (std::int64_t id = 0; id < static_cast<std::int64_t>(parts[i].count); ++id) {
      whole += plain_gather(contents[i % 2], parts[i], {id});
    }
  }
  const Table table = open(contents[0]);
  transport::Server server(context);
  serve(server, "on_demand", table.source());
  serve(server, "preloaded", table.source(), {.preload = true});
  server.start();
  const std::string served = "tenon://" + server.address();
  evict(other);
  for (const Table& it : {table, Table(context, served + "/on_demand"), Table(context, served + "/preloaded")}) {
    Ids ids = random_ids(random, 500, 3007);
    ids.insert(ids.end(), {999, 1000, 2999, 3000, 3006});
    std::string out(ids.size() * 12, '?');
    it.gather(ids, out);
    EXPECT_TRUE(out == plain_gather(whole, {.bytes = 12, .count = 3007}, ids)) << it.source();
  }
  scratch.write("other", contents[1] + "more");
  EXPECT_NE(Table(context, table.source()).version(), table.version());
}

TEST_F(TableFramework, RefusesMembersThatDoNotFit) {
  const auto refuses = [&](auto members, std::string_view cause) {
    answer = members;
    return fails([&] { open("0123456789"); }, Code::bad_format, {"t.scripted: ", cause});
  };
  using Members = std::vector<Member>;
  EXPECT_TRUE(refuses([](auto& file) { return Members{{"", "u1", {11}, {{file}}}}; }, "it has 10 bytes, but needs 11"));
  EXPECT_TRUE(refuses([](auto& file) { return Members{{"", "u1", {2}, {{file, UINT64_MAX}}}}; }, "truncated"));
  EXPECT_TRUE(refuses([](auto& file) { return Members{{"", "u1", {5}, {{file, 0, 4}}}}; }, "hold 4 of its 5 rows"));
  EXPECT_TRUE(refuses([](auto& file) { return Members{{"", "u1", {5}, {{file, 0, 6}}}}; }, "do not fit"));
  EXPECT_TRUE(refuses([](auto& file) { return Members{{"", "u2", {2}, {{file, 0, 2, 1}}}}; }, "do not fit"));
  EXPECT_TRUE(refuses([](auto&) { return Members{{"", "u8", {1, UINT64_MAX}}}; }, "larger than any file"));
  EXPECT_TRUE(refuses([](auto&) { return Members{{"a", "u1", {0}}, {"b", "u1", {0}}}; },
                      "2 arrays; name one as the member\n  'a'\n  'b'"));
  EXPECT_TRUE(refuses([](auto&) { return Members(); }, "0 arrays"));
  const auto reads_too_far = [](auto& file) {
    std::string header(11, '?');
    file.read(0, writable(header));
    return Members();
  };
  EXPECT_TRUE(refuses(reads_too_far, "truncated or damaged"));
}

TEST_F(TableFramework, NamesTheFileOfADamagedRow) {
  struct Damaged final : table::RowSource {
    void gather(const RowBatch& /*batch*/) const override { throw Error(Code::bad_format, "a bad checksum"); }
  };
  answer = [](const auto&) { return std::vector<Member>{{"", "u1", {1}, {}, std::make_shared<Damaged>()}}; };
  std::string out = "?";
  EXPECT_TRUE(fails([&] { open("x").gather(Ids{0}, out); }, Code::bad_format, {"t.scripted: a bad checksum"}));
}

TEST(Grids, AreRefusedIfTheirCellsDoNotFit) {
  const Scratch scratch;
  const storage::Reader file(Context(), scratch.write("f", "abcdefgh"));
  const auto layout_of = [&](const std::vector<std::uint64_t>& cell_shape,
                             const std::vector<table::Grid::Cell>& cells) {
    return [=] { table::grid_layout(file.chunk(), {{4, 2}, cell_shape, {2, 1}, {std::byte{}}, cells}); };
  };
  layout_of({2, 2}, {{0, 4}, {1, 0}})();
  EXPECT_TRUE(fails(layout_of({2, 0}, {}), Code::bad_format, {"do not fit"}));
  EXPECT_TRUE(fails(layout_of({2}, {}), Code::bad_format, {"do not fit"}));
  EXPECT_TRUE(fails(layout_of({2, 2}, {{1, 0}, {0, 4}}), Code::bad_format, {"out of order"}));
  EXPECT_TRUE(fails(layout_of({2, 2}, {{2, 0}}), Code::bad_format, {"outside"}));
  EXPECT_TRUE(fails(layout_of({2, 2}, {{0, 5}}), Code::bad_format, {"truncated"}));
}

TEST(RowBatches, AreCheckedAgainstTheRowsThatTheyAreUsedOn) {
  const Scratch scratch;
  const io::File file(Context(), scratch.write("f", "aabbcc"));
  Ids ids{2, 0};
  std::string out = "????";
  const RowBatch batch("f", 3, 2, ids, writable(out));
  ids[0] = 99;
  EXPECT_TRUE(fails([&] { file.gather({.bytes = 2, .count = 2}, batch); }, Code::invalid_argument));
  EXPECT_TRUE(fails([&] { file.gather({.bytes = 1, .count = 3}, batch); }, Code::invalid_argument));
  file.gather({.bytes = 2, .count = 3}, batch);
  EXPECT_EQ(out, "ccaa");
}

}  // namespace
}  // namespace tenon::test
