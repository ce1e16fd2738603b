// Components that wrap or use others of their framework.
#include "test/base/demo.hpp"
#include "test/support/expect.hpp"

namespace tenon::test {
namespace {

using testing::ElementsAre;

struct DemoLayer final : Demo {
  using Demo::Demo;
};

struct KeyedLayer final : Keyed {
  using Keyed::Keyed;
  [[nodiscard]] const Keyed& wrapped() const { return next<Keyed>(); }
  [[nodiscard]] const Keyed& use(std::string_view key) const { return context().select<Keyed>(key); }
};

TENON_LINKED_COMPONENT(outer, DemoLayer, {.name = "outer", .priority = 99, .layer = true}, verdict, own_rank);
TENON_LINKED_COMPONENT(inner, DemoLayer, {.name = "inner", .layer = true}, verdict, own_rank);
TENON_LINKED_COMPONENT(any_key, KeyedLayer, {.name = "any", .layer = true}, verdict, own_rank);
TENON_LINKED_COMPONENT(secure, KeyedLayer, {.name = "secure", .keys = "https", .layer = true}, verdict, own_rank);
TENON_LINKED_COMPONENT(proxy, KeyedLayer, {.name = "proxy", .priority = 40, .keys = "http"}, verdict, own_rank);

class Layers : public testing::Test, public DemoSite {
 protected:
  Layers() { application.components.insert(application.components.end(), {outer, inner, any_key, secure}); }
};

TEST_F(Layers, AreOffUntilNamedWhateverTheirPriority) {
  EXPECT_EQ(context().select<Demo>().stack(), "gold");
  EXPECT_THAT(context().selection("demo").layers, testing::IsEmpty());
}

TEST_F(Layers, WrapTheWinnerInTheOrderGiven) {
  const Context made = context({{"demo_base_layers", "outer,inner"}, {"demo", "silver"}});
  EXPECT_EQ(made.select<Demo>().stack(), "outer > inner > silver");
  EXPECT_EQ(made.select<Demo>().innermost().name(), "demo/silver");
  EXPECT_EQ(made.selection("demo").selected, "silver");
  EXPECT_THAT(made.selection("demo").layers, ElementsAre("outer", "inner"));
  EXPECT_EQ(context({{"demo_base_layers", "inner, outer"}}).select<Demo>().stack(), "inner > outer > gold");
}

TEST_F(Layers, WrapOnlyTheKeysThatTheyDeclare) {
  const Context made = context({{"keyed_base_layers", "any,secure"}});
  EXPECT_EQ(made.select<Keyed>("http").stack(), "any > fast");
  EXPECT_EQ(made.select<Keyed>("https").stack(), "any > secure > web");
  EXPECT_TRUE(fails([&] { (void)made.select<Keyed>("ftp"); }, Code::unavailable));
}

TEST_F(Layers, OneThatDeclinesIsLeftOutButABrokenOneIsAnError) {
  const auto stack = [&](const char* answer) {
    return context({{"demo_base_layers", "outer,inner"}, {"demo_outer_verdict", answer}}).select<Demo>().stack();
  };
  EXPECT_EQ(stack("no"), "inner > gold");
  EXPECT_TRUE(fails([&] { stack("fault"); }, Code::unavailable, {"demo_base_layers", "told to break"}));
  EXPECT_TRUE(fails([&] { stack("throw"); }, Code::unavailable, {"told to throw"}));
}

TEST_F(Layers, ANameThatIsNoLayerIsAnError) {
  EXPECT_TRUE(fails([&] { context({{"demo_base_layers", "outre"}}); }, Code::bad_parameter, {"did you mean outer?"}));
  EXPECT_TRUE(fails([&] { context({{"demo_base_layers", "gold"}}); }, Code::bad_parameter, {"no layer 'gold'"}));
}

TEST_F(Layers, OneThatUsesItsOwnKeyGetsWhatItWraps) {
  const Context made = context({{"keyed_base_layers", "any,secure"}});
  const auto& layer = static_cast<const KeyedLayer&>(made.select<Keyed>("https"));
  EXPECT_EQ(&layer.use("https"), &layer.wrapped());
  EXPECT_EQ(layer.use("http").stack(), "any > fast");
}

TEST_F(Layers, AComponentThatUsesItsOwnKeyGetsTheNextOne) {
  application.components.push_back(proxy);
  const Context made = context();
  const auto& first = static_cast<const KeyedLayer&>(made.select<Keyed>("http"));
  EXPECT_EQ(first.name(), "keyed/proxy");
  EXPECT_EQ(first.use("http").name(), "keyed/fast");
  EXPECT_EQ(first.use("https").name(), "keyed/web");
  EXPECT_TRUE(fails([&] { (void)first.wrapped(); }, Code::invalid_argument, {"wraps no component"}));
}

TEST_F(Layers, EachComponentHasItsOwnVerbosity) {
  const Context made =
      context({{"demo_base_verbose", "info"}, {"demo_gold_verbose", "none"}, {"keyed_web_verbose", "debug"}});
  EXPECT_TRUE(made.log("demo/silver").shows(Level::info));
  EXPECT_FALSE(made.log("demo/gold").shows(Level::info));
  EXPECT_TRUE(made.log("keyed/web").shows(Level::debug));
  EXPECT_FALSE(made.log("keyed").shows(Level::info));
}

}  // namespace
}  // namespace tenon::test
