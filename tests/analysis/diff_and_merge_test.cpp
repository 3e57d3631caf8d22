#include <gmock/gmock.h>

#include "scorch/analysis/comparison.h"
#include "scorch/analysis/merge.h"
#include "support/error_of.h"
#include "test_profile.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

Comparison compare(const Profile& before, const Profile& after, bool normalize = false) {
  return {apply_filter(before, {.keep_other_events = true}), apply_filter(after, {.keep_other_events = true}),
          normalize};
}

TEST(Comparison, AnUnchangedFunctionGrowsOnlyAsAShare) {
  const Profile before = make_profile({{"main;fixed", 3000}, {"main;same", 1000}});
  const Profile after = make_profile({{"main;fixed", 1000}, {"main;same", 1000}});
  const auto rows = compare(before, after).rows();
  EXPECT_EQ(rows[0].name, "fixed");
  EXPECT_EQ(rows[0].self.growth(), -2000);
  EXPECT_EQ(rows[2].name, "same");
  EXPECT_EQ(rows[2].self.growth(), 0);
  EXPECT_EQ(compare(before, after, true).rows()[1].self.growth(), 1000);
}

TEST(Comparison, ARegressionMustClearNoiseAndThreshold) {
  const auto regresses = [](uint64_t before, uint64_t after) {
    const Comparison comparison = compare(make_profile({{"f", before}}), make_profile({{"f", after}}));
    return comparison.regresses(comparison.total(), 10);
  };
  EXPECT_TRUE(regresses(1000, 1300));
  EXPECT_TRUE(regresses(1'000'000, 1'110'000));
  EXPECT_FALSE(regresses(1'000'000, 1'090'000));
  EXPECT_TRUE(regresses(1000, 1150));
  EXPECT_FALSE(regresses(10, 12));
  EXPECT_FALSE(regresses(1300, 1000));
}

TEST(Comparison, AShortRunsLengthIsKnownBetterThanItsParts) {
  const auto run = [](size_t ticks) {
    Profile profile = make_profile(std::vector<TestSample>(ticks, {"f"}));
    profile.events.front().unit = Unit::Nanoseconds;
    return profile;
  };
  const Comparison slower = compare(run(100), run(130));
  EXPECT_TRUE(slower.regresses(slower.total(), 10));
  EXPECT_TRUE(slower.rows()[0].self.within_noise());
  EXPECT_TRUE(compare(run(100), run(106)).total().within_noise());
}

TEST(Comparison, TheTreeHasVanishedAndNewPathsUnderARenamedProgram) {
  const DiffTree tree = compare(make_profile({{"main;a;x", 100, "v1"}, {"main;c", 50, "v1"}}),
                                make_profile({{"main;b", 30, "v2"}, {"main;c", 52, "v2"}}))
                            .tree();
  std::string text;
  for (const DiffNode& node : tree.nodes) {
    text += formatted("{}<{} {}>{}{}, ", tree.strings[node.name], node.parent, node.total.before,
                      node.total.after, node.total.within_noise() ? "~" : "");
  }
  EXPECT_EQ(text, "<0 150>82, main<0 150>82, a<1 100>0, x<2 100>0, b<1 0>30, c<1 50>52~, ");
}

TEST(Comparison, MatchesFramesAcrossARebuild) {
  const auto build = [](const char* stack, const char* build_id) {
    Profile profile = make_profile({{stack, 100}});
    profile.frames.back().unnamed = true;
    profile.modules.back().build_id = profile.strings.add(build_id);
    return profile;
  };
  const auto rows = compare(build("f(int)@1;$_0::run();g(char);g(int);app+0x10", "aa"),
                            build("f(long)@2;$_1::run();g(char);g(int);app+0x20", "bb"))
                        .rows();
  EXPECT_EQ(rows.size(), 5);
  for (const DiffRow& row : rows) EXPECT_EQ(row.total.growth(), 0) << row.name;
}

TEST(Comparison, RefusesUnlikeEventsAndEmptyProfiles) {
  const Profile cycles = make_profile({{"f", 5}});
  const Profile faults = make_profile({{.stack = "f", .event = 1}});
  EXPECT_THAT(error_of([&] { compare(cycles, faults); }), HasSubstr("--normalize"));
  EXPECT_EQ(compare(cycles, faults, true).total().growth(), 0);
  EXPECT_THAT(error_of([&] { compare(cycles, make_profile({})); }),
              HasSubstr("later profile has no samples"));
  EXPECT_EQ(compare(two_processes(), faults).total().before, 8);
}

TEST(Merge, SumsTotalsAndFractionsExactly) {
  Profile whole = make_profile({{"f", 2}}), tenths = make_profile({{"f", 15}});
  tenths.events.front().decimals = 1;
  whole.totals = {{"user-time", 5}, {"peak-rss", 70, Unit::Bytes, Combine::Max}, {"cycles", 1}};
  tenths.totals = {{"peak-rss", 30, Unit::Bytes, Combine::Max}, {"user-time", 6}};
  ProfileMerger merger;
  for (const Profile* profile : {&whole, &tenths, &whole}) merger.add(*profile);
  const Profile merged = std::move(merger).finish();
  EXPECT_EQ(merged.events.front().decimals, 1);
  EXPECT_EQ(folded(merged), (Folded{{"f", 55}}));
  EXPECT_EQ(merged.totals,
            (std::vector<Total>{{"user-time", 16}, {"peak-rss", 70, Unit::Bytes, Combine::Max}}));
}

TEST(Merge, LeavesOutNamesThatWereFilteredAway) {
  ProfileMerger merger;
  merger.add(apply_filter(make_profile({{"main;secret"}, {"main;open"}}), {.ignore = {"secret"}}).profile);
  const Profile merged = std::move(merger).finish();
  for (uint32_t id = 0; id < merged.strings.size(); ++id) EXPECT_NE(merged.strings[StringId{id}], "secret");
}

}  // namespace
}  // namespace scorch::test
