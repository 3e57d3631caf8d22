#include "scorch/analysis/gate.h"

#include <gmock/gmock.h>

#include <random>

#include "scorch/analysis/merge.h"
#include "test_profile.h"

namespace scorch::test {
namespace {

// One run of a clock, with a sample for each name.
Profile run_of(const std::vector<TestSample>& ticks) {
  Profile profile = make_profile(ticks);
  profile.events.front().unit = Unit::Nanoseconds;
  return profile;
}

Profile runs_of(const std::vector<size_t>& lengths) {
  ProfileMerger merger;
  for (const size_t ticks : lengths) merger.add(run_of(std::vector<TestSample>(ticks, {"f"})));
  return std::move(merger).finish();
}

Verdict verdict_on(const Profile& before, const Profile& after, double percent = 10) {
  const Comparison comparison(apply_filter(before, {}), apply_filter(after, {}), false);
  return judge(comparison, comparison.rows(), percent);
}

bool passes(const Profile& before, const Profile& after) {
  return verdict_on(before, after).regressions.empty();
}

TEST(Gate, CatchesFifteenPercentInSeventySamplesAndSeldomCriesWolf) {
  std::mt19937 random(1);
  const auto run = [&](size_t ticks, uint32_t functions) {
    std::vector<TestSample> samples;
    while (samples.size() < ticks) samples.push_back({formatted("main;f{}", random() % functions)});
    return run_of(samples);
  };
  size_t false_alarms = 0;
  for (uint32_t trial = 0; trial < 200; ++trial) {
    const uint32_t functions = 1 + trial % 20;
    EXPECT_FALSE(passes(run(70, functions), run(80, functions)));
    false_alarms += passes(run(70, functions), run(71, functions)) ? 0 : 1;
  }
  EXPECT_LE(false_alarms, 4);
}

TEST(Gate, MergedRunsAreAsNoisyAsTheirSpread) {
  EXPECT_FALSE(passes(runs_of({100, 101, 99, 100}), runs_of({112, 113, 111, 112})));
  EXPECT_TRUE(passes(runs_of({700, 1300, 800, 1200}), runs_of({820, 1420, 920, 1320})));
  EXPECT_FALSE(verdict_on(runs_of({500, 501, 499}), runs_of({515, 516, 514}), 1).regressions.empty());
}

TEST(Gate, SidesWithDifferentNumbersOfRunsAreComparedRunForRun) {
  EXPECT_FALSE(passes(runs_of({100, 101, 99, 100, 100}), runs_of({120})));
  EXPECT_TRUE(passes(runs_of({100}), runs_of({100, 101, 99})));
}

TEST(Gate, TheSlicesOfARecordingAreOneRun) {
  Profile slice = run_of({{"f"}});
  slice.info.duration_ns = slice.info.start_clock_ns = 5'000'000'000;
  ProfileMerger merger;
  for (const uint64_t second : {5, 10, 20}) {
    slice.info.start_clock_ns = second * 1'000'000'000;
    merger.add(slice);
  }
  EXPECT_THAT(std::move(merger).finish().info.later_runs_ns, testing::ElementsAre(10'000'000'000));
}

TEST(Gate, TheSmallestVisibleRegressionIsWhereItStartsToFail) {
  const auto counted = [](uint64_t f, uint64_t g) {
    Profile profile = make_profile({{"f", f}, {"g", g}});
    profile.events.front().unit = Unit::Samples;
    return profile;
  };
  const Verdict verdict = verdict_on(counted(300, 200), counted(300, 200));
  const auto overall = static_cast<uint64_t>(*verdict.least_in_total),
             in_f = static_cast<uint64_t>(verdict.least_in_function);
  EXPECT_TRUE(passes(counted(300, 200), counted(300 + overall, 200)));
  EXPECT_FALSE(passes(counted(300, 200), counted(301 + overall, 200)));
  EXPECT_TRUE(passes(counted(300, 200), counted(300 + in_f, 200 - in_f)));
  EXPECT_FALSE(passes(counted(300, 200), counted(301 + in_f, 199 - in_f)));
}

}  // namespace
}  // namespace scorch::test
