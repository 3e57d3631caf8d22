#include <gmock/gmock.h>

#include <filesystem>

#include "cpuset.h"
#include "perf/clock_dither.h"
#include "perf/reading_schedule.h"
#include "support/run.h"

namespace scorch::recorder {
namespace {

using testing::ElementsAre;

constexpr uint64_t kMs = 1'000'000;

SamplingPlan clock_plan(uint64_t hz) {
  SamplingPlan plan{.summary = {.events = {{"cpu-clock"}}}};
  plan.sources.push_back({.ring = RingKind::Steady});
  perf_event_attr& attr = plan.sources[0].attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.freq = 1;
  attr.sample_freq = hz;
  return plan;
}

TEST(ClockDither, KeepsTheRateAndVisitsEveryPhaseOfARoundPeriod) {
  constexpr uint64_t kSamples = 1000;
  for (const uint64_t hz : {10, 50, 99, 100, 250, 997, 999, 1000, 4000}) {
    SamplingPlan plan = clock_plan(hz);
    const ClockDither dither(plan, 100'000);
    const uint64_t period_ns = 1000 * kMs / hz, start_ns = 123'456 * kMs;
    EXPECT_EQ(dither.weight(0, 1), period_ns);
    for (const uint64_t loop_ns : {period_ns / 10, period_ns / 2, period_ns, 2 * period_ns, 10 * period_ns}) {
      std::array<int, 10> by_phase{};
      int kept = 0;
      for (uint64_t ns = 0; ns < kSamples * period_ns; ns += plan.sources[0].attr.sample_period) {
        if (!dither.keeps(0, start_ns + ns)) continue;
        ++kept;
        ++by_phase.at(ns % loop_ns * 10 / loop_ns);
      }
      EXPECT_NEAR(kept, kSamples, 3) << hz;
      for (const int count : by_phase) EXPECT_NEAR(count, 100, 15) << hz << " Hz, a loop of " << loop_ns;
    }
  }
}

TEST(ClockDither, LeavesAloneARateAtTheKernelsLimit) {
  SamplingPlan plan = clock_plan(5000);
  const ClockDither dither(plan, 5000);
  EXPECT_EQ(plan.sources[0].attr.sample_freq, 5000U);
  EXPECT_EQ(dither.weight(0, 7), 7U);
  for (uint64_t ns = 0; ns < 10 * kMs; ns += 1000) ASSERT_TRUE(dither.keeps(0, ns));
}

TEST(ReadingSchedule, ReadsAYoungThreadOftenAndCountsFromItsStart) {
  ReadingSchedule schedule;
  schedule.add_new({1, 1}, 0);
  std::vector<uint64_t> times_ms;
  for (uint64_t before_ns = 0; times_ms.size() < 6;) {
    const uint64_t now_ns = schedule.next_due_ns();
    EXPECT_TRUE(schedule.due_by(now_ns - 1).empty());
    EXPECT_EQ(schedule.note(1, now_ns, now_ns), now_ns - before_ns);
    times_ms.push_back((before_ns = now_ns) / kMs);
  }
  EXPECT_THAT(times_ms, ElementsAre(8, 16, 32, 64, 128, 228));
}

TEST(ReadingSchedule, CountsARunningThreadFromItsFirstReadingAndForgetsOneThatHasGone) {
  ReadingSchedule schedule;
  schedule.add_running({1, 2}, 0);
  EXPECT_EQ(schedule.note(2, 500, kMs), std::nullopt);
  schedule.add_running({1, 2}, kMs);
  EXPECT_EQ(schedule.note(2, 530, 2 * kMs), 30U);
  EXPECT_EQ(schedule.note(2, 0, 3 * kMs), std::nullopt);
  EXPECT_EQ(schedule.next_due_ns(), UINT64_MAX);
}

TEST(ReadingSchedule, ReadsManyIdleThreadsSeldom) {
  constexpr uint64_t kStartNs = 100'000 * kMs;
  ReadingSchedule schedule;
  for (int32_t tid = 1; tid <= 10'000; ++tid) schedule.add_running({1, tid}, 0);
  for (int round = 0; round < 2; ++round) {
    for (int32_t tid = 1; tid <= 10'000; ++tid) schedule.note(tid, 5, kStartNs);
  }
  EXPECT_EQ(schedule.next_due_ns(), kStartNs + 50'000 * kMs);
}

TEST(Cpuset, IsThatOfTheNearestCgroupThatHasOne) {
  test::Sandbox box;
  for (const char* folder : {"pod/app", "cpuset/old"}) std::filesystem::create_directories(box.path(folder));
  box.write("cpuset.cpus.effective", "0-7\n");
  box.write("pod/cpuset.cpus.effective", "2-3,6\n");
  box.write("cpuset/old/cpuset.effective_cpus", "5\n");
  EXPECT_THAT(cpuset_of("0::/pod/app\n", box.path(".")), ElementsAre(2, 3, 6));
  EXPECT_EQ(cpuset_of("0::/\n", box.path(".")).size(), 8U);
  EXPECT_THAT(cpuset_of("4:memory:/x\n3:cpuset:/old\n0::/pod\n", box.path(".")), ElementsAre(5));
  EXPECT_THAT(cpuset_of("0::/../elsewhere\n", box.path(".")), ElementsAre());
  EXPECT_THAT(cpuset_of("", box.path(".")), ElementsAre());
}

}  // namespace
}  // namespace scorch::recorder
