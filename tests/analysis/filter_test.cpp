#include <gmock/gmock.h>

#include "support/error_of.h"
#include "test_profile.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

Folded filtered(const Profile& profile, const Filter& filter) {
  const Selection selection = apply_filter(profile, filter);
  return folded(selection.profile, {}, selection.event);
}

TEST(Filter, KeepsWhatEachTestNames) {
  const Profile profile = two_processes();
  const Folded::value_type ui{"ui;main;parse", 1}, render{"render;run;draw;blend", 2},
      worker{"worker;run;sort;sort;sort", 4};
  EXPECT_EQ(filtered(profile, {}), (Folded{ui, render, worker}));
  EXPECT_EQ(filtered(profile, {.event = "PAGE-FAULTS"}), (Folded{{"ui;main;touch", 8}}));
  EXPECT_EQ(filtered(profile, {.event = "cycles", .pids = {10}}), (Folded{ui, render}));
  EXPECT_EQ(filtered(profile, {.tids = {11, 21}}), (Folded{render, worker}));
  EXPECT_EQ(filtered(profile, {.comms = {"ui", "process20"}}), (Folded{ui, worker}));
  EXPECT_EQ(filtered(profile, {.from_ns = 1'000'000'000, .until_ns = 2'000'000'000}), (Folded{render}));
  EXPECT_EQ(filtered(profile, {.focus = {"^ru"}, .ignore = {"s.rt"}}), (Folded{render}));
  EXPECT_EQ(filtered(profile, {.hide_inlined = true, .collapse_recursion = true, .merge_threads = true}),
            (Folded{{"process10;main;parse", 1}, {"process10;run;draw", 2}, {"process20;run;sort", 4}}));
}

TEST(Filter, MergesThreadsThatHaveNoIdsUnderTheirProcessesNames) {
  Profile profile = make_profile({{"main;f", 1, "worker", 10, 11}});
  for (Thread& thread : profile.threads) thread.pid = thread.tid = -1;
  EXPECT_EQ(filtered(profile, {.merge_threads = true}), (Folded{{"process10;main;f", 1}}));
}

TEST(Filter, TakesAPastedNameAsItStands) {
  const Profile profile =
      make_profile({{"main;f(int*)", 1}, {"[cut];g", 2}, {"main;cat", 4}, {"operator+(\xff", 8}});
  EXPECT_EQ(filtered(profile, {.focus = {"f(int*)"}}), (Folded{{"main;f(int*)", 1}}));
  EXPECT_EQ(filtered(profile, {.focus = {"[cut]"}}), (Folded{{"[cut];g", 2}}));
  EXPECT_EQ(filtered(profile, {.focus = {"operator+(\xff"}}).size(), 1);
}

TEST(Filter, NamesTheTestThatLeftNothing) {
  const auto refusal = [](const Filter& filter) {
    return error_of([&] { apply_filter(two_processes(), filter); });
  };
  EXPECT_EQ(refusal({.pids = {7}}), "--pid 7 matches no samples\nthere are samples of: 10, 20");
  EXPECT_THAT(refusal({.pids = {20}, .comms = {"ui"}}),
              HasSubstr("--comm ui matches no samples left by --pid 20"));
  EXPECT_THAT(refusal({.event = "cache-misses"}), HasSubstr("cycles:u, page-faults"));
  EXPECT_THAT(refusal({.focus = {"blnd"}}), HasSubstr("similar names: blend"));
  EXPECT_THAT(refusal({.ignore = {"."}}), HasSubstr("leaves no samples"));
  EXPECT_THAT(refusal({.from_ns = 9'000'000'000}), HasSubstr("from 0.000 to 2.000 seconds"));
  EXPECT_THROW(apply_filter(two_processes(), {.focus = {"("}}), UsageError);
  EXPECT_THAT(apply_filter(two_processes(), {.ignore = {"absent"}}).warnings,
              testing::ElementsAre("--ignore absent matches no samples"));
}

TEST(Filter, RefusesWeightsThatOverflow) {
  EXPECT_THAT(error_of([] {
                apply_filter(make_profile({{"a", UINT64_MAX}, {"b", 1}}), {});
              }),
              HasSubstr("64 bits"));
}

}  // namespace
}  // namespace scorch::test
