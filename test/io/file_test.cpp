// Files, and the contract of `io`, on every component that is installed.
#include <sys/stat.h>

#include <tenon/io/file.hpp>
#include <tenon/sdk/wait.hpp>

#include "test/support/conformance.hpp"
#include "test/support/expect.hpp"
#include "test/support/scratch.hpp"

namespace tenon::test {
namespace {

using io::Access;
using io::File;

class Files : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (context().selection("io").selected.empty()) {
      GTEST_SKIP() << GetParam() << " cannot run on this node";
    }
  }

  static Context context(Parameters parameters = {}) {
    parameters["io"] = GetParam();
    return Context(parameters, [](const Message&) {});
  }

  /// Whether a random batch comes out right, both ways.
  bool gathers(const File& file, std::string_view contents, const io::Rows& rows, std::size_t count) {
    const Ids ids = random_ids(random, count, rows.count);
    std::string now(count * rows.bytes, '?');
    std::string later = now;
    const Request request = file.gather_async(rows, ids, writable(later));
    file.gather(rows, ids, writable(now));
    request.wait();
    return now == plain_gather(contents, rows, ids) && later == now;
  }

  Scratch scratch;
  Random random{5};
};

TEST_P(Files, OpensOnlyWhatHasOffsets) {
  mkfifo(scratch.path("pipe").c_str(), 0600);
  EXPECT_TRUE(fails([&] { File(context(), scratch.path("absent")); }, Code::not_found, {"absent"}));
  EXPECT_TRUE(fails([&] { File(context(), scratch.path()); }, Code::invalid_argument, {"directory"}));
  EXPECT_TRUE(fails([&] { File(context(), scratch.path("pipe")); }, Code::invalid_argument, {"pipe"}));
}

TEST_P(Files, GatherChecksEverythingBeforeItMovesAnything) {
  const File file(context(), scratch.write("f", "aabbcc"));
  const io::Rows rows{.bytes = 2, .count = 3};
  std::string out = "????";
  const auto gather = [&](const Ids& ids) { return [&, ids] { file.gather(rows, ids, writable(out)); }; };
  EXPECT_TRUE(fails(gather({0, 3}), Code::out_of_range, {"id 3 (position 1 of the batch) is outside 0..2"}));
  EXPECT_TRUE(fails(gather({0, -1}), Code::out_of_range, {"id -1"}));
  EXPECT_TRUE(fails(gather({0}), Code::invalid_argument, {"4 bytes"}));
  EXPECT_EQ(out, "????");
  Ids both{0, 1};
  const auto last_bytes = std::as_writable_bytes(std::span(both)).last(4);
  EXPECT_TRUE(fails([&] { file.gather(rows, both, last_bytes); }, Code::invalid_argument, {"overlaps"}));
}

TEST_P(Files, AFileThatHasShrunkIsAnErrorAndOneThatHasGrownIsRead) {
  const std::string contents = random_bytes(random, 40'000);
  const File file(context(), scratch.write("f", contents.substr(0, 20'000)), Access::update);
  EXPECT_TRUE(gathers(file, contents, {.bytes = 100, .count = 200}, 50));
  file.write(0, bytes_of(contents));
  EXPECT_TRUE(gathers(file, contents, {.bytes = 100, .count = 400}, 50));
  std::filesystem::resize_file(file.name(), 100);
  EXPECT_TRUE(fails([&] { gathers(file, contents, {.bytes = 100, .count = 400}, 50); }, Code::changed, {"shrunk"}));
}

TEST_P(Files, AFileThatShrinksWithinItsLastPageGivesNoZeros) {
  const std::string contents = random_bytes(random, 4000);
  const File file(context(), scratch.write("f", contents));
  EXPECT_TRUE(gathers(file, contents, {.bytes = 100, .count = 40}, 50));
  std::filesystem::resize_file(file.name(), 100);
  EXPECT_TRUE(fails([&] { gathers(file, contents, {.bytes = 100, .count = 40}, 50); }, Code::changed, {"shrunk"}));
}

TEST_P(Files, AnInterruptionEndsAColdGatherOrABatchOfReads) {
  const std::string contents = random_bytes(random, 1'000'000);
  const File file(context({{"io_base_cache_share", "0"}}), scratch.write("f", contents));
  const io::Rows rows{.bytes = 100, .count = 10'000};
  std::string out(200, '?');
  const RowBatch batch("f", rows.count, rows.bytes, Ids{1, 9000}, writable(out));
  evict(file.name());
  {
    std::atomic<bool> pressed = true;
    const sdk::InterruptedBy ctrl_c(pressed);
    const std::array<io::Read, 2> reads{{{0, writable(out).first(1)}, {9, writable(out).last(1)}}};
    EXPECT_TRUE(eventually([&] { return static_cast<bool>(fails([&] { file.read(reads); }, Code::interrupted)); }));
    evict(file.name());
    EXPECT_TRUE(is_resident(file.name(), rows.start(9000)) ||
                fails([&] { file.gather(rows, batch); }, Code::interrupted));
  }
  EXPECT_TRUE(gathers(file, contents, rows, 50));
}

const bool has_contract = add_suite(io_suite(), subjects("io", installed("io")), [](const Subject& it) {
  return it.context().selection("io").selected.empty() ? it.name + " cannot run on this node" : "";
});

INSTANTIATE_TEST_SUITE_P(Each, Files, testing::ValuesIn(installed("io")), [](const auto& it) { return it.param; });

}  // namespace
}  // namespace tenon::test
