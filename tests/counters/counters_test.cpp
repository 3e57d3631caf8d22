#include "scorch/counters.h"

#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <thread>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/counters/run_totals.h"
#include "scorch/perf/targets.h"
#include "support/run.h"

namespace scorch::counters {
namespace {

using testing::HasSubstr;

// A sanitizer's shadow memory would add faults of its own.
__attribute__((no_sanitize("address", "thread"))) void touch_pages(size_t pages) {
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  void* memory = ::mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ::madvise(memory, pages * page, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < pages; ++i) static_cast<volatile char*>(memory)[i * page] = 1;
  ::munmap(memory, pages * page);
}

void run_instructions(uint64_t count) {
  uint64_t turns = count / 2;
#if defined(__x86_64__)
  asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
  asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

TEST(Scaling, EstimatesEachPlaceByItsOwnRunningTime) {
  EXPECT_EQ(scaled_count({}, {{100, 1000, 250}, {30, 1000, 1000}}).value, 430);
  EXPECT_EQ(scaled_count({}, {{100, 1000, 250}, {30, 1000, 1000}}).running_share(), 0.625);
  EXPECT_EQ(scaled_count({{50, 500, 500}}, {{150, 1500, 1000}}).value, 200);
  EXPECT_EQ(scaled_count({}, {{100, 1000, 250}}, false).value, 100);
  EXPECT_EQ(scaled_count({}, {{100, 1000, 1000}, {0, 1000, 0}}).value, 200);
  EXPECT_EQ(scaled_count({}, {{1ULL << 62, 1ULL << 62, 1ULL << 60}}).value, 0x1p64);
}

TEST(Scaling, TellsAnIdleTargetFromAnEventThatNeverRan) {
  EXPECT_EQ(scaled_count({}, {{0, 0, 0}}).value, 0);
  EXPECT_EQ(scaled_count({}, {{0, 1000, 0}}).value, std::nullopt);
  EXPECT_EQ(scaled_count({}, {{5, 10, 10}, {.spoilt = true}}).value, std::nullopt);
}

TEST(Library, CountsOnlyInsideRegions) {
  SKIP_WITHOUT_PERF();
  CounterGroup counters{"task-clock,Page-Faults,duration_time"};
  touch_pages(500);
  EXPECT_EQ(counters.value("page-faults"), 0);
  {
    const auto outer = counters.measure();
    { const auto inner = counters.measure(); }
    touch_pages(1000);
  }
  touch_pages(500);
  {
    const auto region = counters.measure();
    std::thread{touch_pages, 1000}.join();
  }
  EXPECT_NEAR(counters.value("page-faults").value(), 2050, 50);
  EXPECT_GT(counters.value("task-clock").value(), 0);
  EXPECT_GT(counters.value("duration_time").value(), 0);
  counters.reset();
  EXPECT_EQ(counters.value("page-faults"), 0);
  EXPECT_EQ(counters.value("duration_time"), 0);
}

TEST(Library, KeepsCountingWhenAForkedChildLeavesTheRegion) {
  SKIP_WITHOUT_PERF();
  std::optional<CounterGroup> counters{std::in_place, "page-faults,cs"};
  std::optional<CounterGroup::Region> region{counters->measure()};
  const pid_t child = ::fork();
  if (child == 0) {
    region.reset();
    counters.reset();
    ::_exit(0);
  }
  ::waitpid(child, nullptr, 0);
  touch_pages(1000);
  EXPECT_GE(counters->value("page-faults"), 1000);
}

TEST(Library, CountsTheRestBesideAnEventThatIsMissing) {
  SKIP_WITHOUT_PERF();
  CounterGroup counters{"{nosuchpmu/event=1/,software/config=9999/,page-faults}"};
  {
    const auto region = counters.measure();
    touch_pages(100);
  }
  EXPECT_GE(counters.value("page-faults"), 100);
  EXPECT_EQ(counters.value("software/config=9999/"), std::nullopt);
  EXPECT_THAT(counters.problem("nosuchpmu/event=1/"), HasSubstr("no PMU"));
  EXPECT_THROW(counters.value("cycles"), std::runtime_error);
  EXPECT_THROW(CounterGroup{"cycels"}, std::runtime_error);
}

[[noreturn]] void check_switches_without_privilege() {
  constexpr uid_t kNobody = 65534;
  if (test::is_root() && (::setuid(kNobody) != 0 || ::prctl(PR_SET_DUMPABLE, 1) != 0)) std::abort();
  cpu_set_t allowed;
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  CounterGroup counters{"cs,migrations"};
  rusage before{}, after{};
  int moves = 0;
  {
    const auto region = counters.measure();
    ::getrusage(RUSAGE_THREAD, &before);
    for (int turn = 0, last = ::sched_getcpu(); turn < 400; ++turn) {
      cpu_set_t one;
      CPU_ZERO(&one);
      CPU_SET(turn % 2, &one);
      if (CPU_ISSET(turn % 2, &allowed)) ::sched_setaffinity(0, sizeof one, &one);
      ::usleep(100);
      moves += std::exchange(last, ::sched_getcpu()) != ::sched_getcpu();
    }
    ::getrusage(RUSAGE_THREAD, &after);
  }
  const auto switches =
      static_cast<double>(after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw);
  const double counted = counters.value("cs").value(), moved = counters.value("migrations").value();
  std::fprintf(stderr, "switches %.0f of %.0f, migrations %.0f of %d\n", counted, switches, moved, moves);
  ::_exit(counted >= 300 && std::abs(counted - switches) <= 5 && std::abs(moved - moves) <= 5 ? 0 : 1);
}

TEST(Library, CountsSwitchesAndMigrationsWithoutPrivilege) {
  SKIP_WITHOUT_PERF();
  if (std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid").value()) > 2)
    GTEST_SKIP() << "ordinary users may not count here";
  EXPECT_EXIT(check_switches_without_privilege(), testing::ExitedWithCode(0), "");
}

TEST(Manual, TheExampleRunsAndLinksOnlyTheRuntime) {
  SKIP_WITHOUT_PERF();
  const std::string example = test::shell_quoted(test::build_path("tests/counters/library_example"));
  const test::Sandbox box;
  EXPECT_THAT(box.run(example).out, testing::ContainsRegex("task-clock: [1-9][0-9]*\npage-faults: [1-9]"));
  const test::Result needed = box.run("readelf -d " + example + " | grep NEEDED");
  EXPECT_THAT(needed.out, HasSubstr("libc.so"));
  for (const char* other : {"fmt", "pfm", "elf", "zstd"})
    EXPECT_THAT(needed.out, testing::Not(HasSubstr(other)));
}

TEST(RunTotals, GivesCountsAndUsageForARunningProcess) {
  SKIP_WITHOUT_PERF();
  RunTotals run{{.processes = {::getpid()}}};
  run.start();
  touch_pages(1000);
  std::map<std::string, uint64_t> totals;
  for (const Total& total : run.read()) totals[total.name] = total.value;
  EXPECT_NEAR(totals.at("page-faults"), 1050, 50);
  EXPECT_GT(totals.at("peak-rss"), 4'000'000U);
  for (const char* name : {"task-clock", "wall-time", "user-time", "system-time"})
    EXPECT_TRUE(totals.contains(name)) << name;
}

// These need a PMU. scripts/test-vm runs them where the machine has none.
class Hardware : public testing::Test {
 protected:
  static constexpr double kInstructions = 2e8;

  void SetUp() override {
    if (const std::string why = CounterGroup{"instructions:u"}.problem("instructions:u"); !why.empty())
      GTEST_SKIP() << why;
  }

  void count(const std::string& events) {
    CounterSet set{perf::parse_events(events), {.threads = {::getpid()}}};
    set.enable();
    run_instructions(static_cast<uint64_t>(kInstructions));
    set.disable();
    counters = set.counters();
    counts = set.counts_between({}, set.read());
  }
  static std::string copies(int count) {
    std::string list;
    while (count-- > 0) list += "instructions:u,";
    return list;
  }

  std::vector<Counter> counters;
  std::vector<Count> counts;
};

TEST_F(Hardware, CountsAGroupTogether) {
  count("{cycles:u,instructions:u,task-clock}");
  EXPECT_NEAR(counts[1].value.value(), kInstructions, kInstructions / 100);
  EXPECT_GT(counts[0].value.value(), kInstructions / 20);
  EXPECT_EQ(counts[0].running_ns, counts[1].running_ns);
  EXPECT_EQ(counts[0].running_ns, counts[2].running_ns);
}

TEST_F(Hardware, ScalesMultiplexedCounts) {
  count(copies(24));
  for (const Count& count : counts) {
    EXPECT_LT(count.running_share(), 0.9);
    if (count.running_share() > 0.1) {
      EXPECT_NEAR(count.value.value(), kInstructions, kInstructions / 4);
    }
  }
  EXPECT_GT(counts[0].running_share(), 0.1);
}

// The sizes include the one that opens but never runs, which lies just past the number of counters.
TEST_F(Hardware, SplitsAWeakGroupOnlyWhenItDoesNotFit) {
  for (const int size : {2, 6, 7, 8, 24}) {
    count("{" + copies(size) + "}:W");
    EXPECT_NEAR(counts[0].value.value_or(0), kInstructions, kInstructions / 4) << size;
    if (size == 2 || size == 24) {
      EXPECT_EQ(counters[0].ungrouped, size == 24);
    }
  }
}

TEST_F(Hardware, CountsNothingOfAStrongGroupThatDoesNotFit) {
  count("{" + copies(24) + "},instructions:u");
  EXPECT_TRUE(counters[0].no_room && !counts[0].value);
  EXPECT_NEAR(counts[24].value.value(), kInstructions, kInstructions / 100);
}

}  // namespace
}  // namespace scorch::counters
