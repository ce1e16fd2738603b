#include <algorithm>
#include <numeric>
#include <random>

#include "test/base/demo.hpp"
#include "test/support/expect.hpp"

namespace tenon::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Place {
  const char* file;
  Source source;
};

// Strongest first.
constexpr std::array<Place, 7> places{{{"etc/myapp-mca-params-override.conf", Source::override_file},
                                       {nullptr, Source::api},
                                       {nullptr, Source::environment},
                                       {"home/.myapp/mca-params.conf", Source::file},
                                       {"etc/myapp-mca-params.d/20-b.conf", Source::file},
                                       {"etc/myapp-mca-params.d/10-a.conf", Source::file},
                                       {"etc/myapp-mca-params.conf", Source::file}}};

TEST(Precedence, HoldsForEveryMixOfSources) {
  std::mt19937 random(3);
  std::array<int, places.size()> values{};
  std::iota(values.begin(), values.end(), 100);
  for (unsigned mix = 1; mix < 1U << places.size(); ++mix) {
    DemoSite site;
    Parameters api;
    std::optional<Variable> variable;
    std::ranges::shuffle(values, random);
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::string value = std::to_string(values[i]);
      if ((mix >> i & 1U) == 0) {
        continue;
      }
      if (places[i].source == Source::api) {
        api["demo_base_count"] = value;
      } else if (places[i].source == Source::environment) {
        variable.emplace("MYAPP_MCA_demo_base_count", value);
      } else {
        site.scratch.write(places[i].file, "\ndemo_base_count = " + value);
      }
    }
    const auto winner = static_cast<std::size_t>(std::countr_zero(mix));
    const Setting setting = site.context(api).setting("demo_base_count");
    EXPECT_EQ(count.read(setting), values[winner]) << mix;
    EXPECT_EQ(setting.source, places[winner].source) << mix;
    if (places[winner].file != nullptr) {
      EXPECT_EQ(setting.origin, site.scratch.path(places[winner].file) + ":2");
    }
    EXPECT_EQ(site.messages.size(), winner == 0 ? std::popcount(mix) - 1 : 0) << "one for each that policy overrules";
  }
}

class Sources : public testing::Test, public DemoSite {};

TEST_F(Sources, TheDefaultStandsWhenNothingIsSet) {
  scratch.write("etc/myapp-mca-params.d/a.conf.dpkg-old", "demo_base_count = 1");
  const Variable other_product("TENON_MCA_demo_base_count", "2");
  const Setting setting = context().setting("demo_base_count");
  EXPECT_EQ(count.read(setting), 7);
  EXPECT_EQ(setting.source, Source::fallback);
}

TEST_F(Sources, NamedFilesReplaceTheUsersAndTheSitesButNotThePolicy) {
  scratch.write("home/.myapp/mca-params.conf", "demo_base_label = user");
  scratch.write("etc/myapp-mca-params.conf", "demo_base_label = site");
  scratch.write("etc/myapp-mca-params-override.conf", "demo_gold_rank = 1");
  scratch.write("home/left", "demo_base_count = 1\ndemo_gold_rank = 2");
  const std::string right = scratch.write("right", "demo_base_count = 2\ndemo_base_place = ~/data");
  const Context made = context({{"mca_base_param_files", "~/left , " + right}});
  EXPECT_EQ(made.get("demo", count), 1);
  EXPECT_EQ(made.get("demo", place), scratch.path("home/data"));
  EXPECT_EQ(made.get("demo", label), "");
  EXPECT_EQ(own_rank.read(made.setting("demo_gold_rank")), 1);
  EXPECT_THAT(messages, ElementsAre(AllOf(HasSubstr("left:2"), HasSubstr("overruled"), HasSubstr("override.conf:1"))));
  EXPECT_EQ(context({{"mca_base_param_files", "none"}}).get("demo", label), "");
}

TEST_F(Sources, ASynonymWarnsAndNeverBeatsTheCurrentName) {
  EXPECT_EQ(context({{"demo_number", "1"}}).get("demo", count), 1);
  EXPECT_THAT(messages, ElementsAre(HasSubstr("demo_number is deprecated; write demo_base_count")));
  scratch.write("etc/myapp-mca-params.conf", "demo_base_count = 2\ndemo_number = 3");
  EXPECT_EQ(context({{"demo_number", "1"}}).get("demo", count), 2);
}

TEST_F(Sources, PolicyHoldsEvenUnderAnOldName) {
  scratch.write("etc/myapp-mca-params-override.conf", "demo_number = 3");
  EXPECT_EQ(context({{"demo_base_count", "1"}}).get("demo", count), 3);
}

TEST_F(Sources, APolicyThatCannotBeReadIsAnError) {
  scratch.write("etc/myapp-mca-params-override.conf/file", "");
  EXPECT_TRUE(fails([&] { context(); }, Code::bad_parameter, {"override.conf", "Is a directory"}));
}

TEST_F(Sources, ABorrowedFrameworkObeysItsHomesPolicy) {
  static Installation vendor;
  vendor = {.name = "vendor", .config_dir = scratch.path("vendor")};
  static constexpr Framework borrowed{
      .name = "demo", .params = demo_params, .home = []() -> const Installation& { return vendor; }};
  application.frameworks[0] = &borrowed;
  scratch.write("vendor/vendor-mca-params-override.conf", "demo_base_count = 3\nkeyed = fast\nother = 1");
  const Context made = context({{"demo_base_count", "3"}});
  EXPECT_EQ(made.setting("demo_base_count").source, Source::override_file);
  EXPECT_EQ(made.setting("keyed").source, Source::fallback);
  EXPECT_THAT(messages, IsEmpty());
}

TEST_F(Sources, ABorrowedFrameworkObeysItsHomesSiteBelowTheApplication) {
  static Installation vendor;
  vendor = {.name = "vendor", .config_dir = scratch.path("vendor")};
  static constexpr Framework borrowed{
      .name = "demo", .params = demo_params, .home = []() -> const Installation& { return vendor; }};
  application.frameworks[0] = &borrowed;
  scratch.write("vendor/vendor-mca-params.conf", "demo = ^gold\ndemo_base_count = 3\ndemo_base_label = a\nkeyed = web");
  scratch.write("vendor/vendor-mca-params.d/10.conf", "demo_base_label = b");
  scratch.write("etc/myapp-mca-params.conf", "demo_base_count = 4");
  const Context made = context();
  EXPECT_EQ(made.selection("demo").selected, "silver");
  EXPECT_EQ(made.get("demo", count), 4);
  EXPECT_EQ(made.get("demo", label), "b");
  EXPECT_EQ(made.setting("keyed").source, Source::fallback);
  EXPECT_THAT(messages, IsEmpty());
  EXPECT_EQ(context({{"mca_base_param_files", "none"}}).selection("demo").selected, "gold");
}

TEST_F(Sources, ContextsDoNotShareSettings) {
  const Context first = context({{"DEMO", "silver"}});
  const Context second = context();
  EXPECT_EQ(first.selection("demo").selected, "silver");
  EXPECT_EQ(second.selection("demo").selected, "gold");
  EXPECT_TRUE(fails([&] { (void)first.setting("demo_base_cuont"); }, Code::not_found, {"demo_base_count"}));
}

}  // namespace
}  // namespace tenon::test
