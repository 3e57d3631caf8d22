// How the recorder's CPU times and switches become rows, with exact figures.

#include <gmock/gmock.h>

#include "scorch/base/format.h"
#include "scorch/resolve/resolver.h"

namespace scorch {
namespace {

using capture::CpuTime;
using capture::CpuTotal;
using capture::Exit;
using capture::Fork;
using capture::Record;
using capture::Switch;
using testing::ElementsAre;

constexpr capture::Task kFirst{10, 10}, kSecond{20, 20};

capture::Sample sample_at(uint64_t time_ns, capture::Task task) {
  return {.time_ns = time_ns, .task = task, .period = 100};
}

// Each row as "TIME THREAD WEIGHT", with the leaf's name if it is not a sample.
std::vector<std::string> ledger_rows(const std::vector<Record>& records, bool off_cpu = false) {
  Resolver resolver;
  resolver.write(
      capture::Session{.start_ns = 1000,
                       .events = {{"cpu-clock", Unit::Nanoseconds, 0, 0, EventKind::CpuTime, true}},
                       .off_cpu = off_cpu});
  resolver.write(capture::Comm{1000, kFirst, "first"});
  resolver.write(capture::Comm{1000, kSecond, "second"});
  for (const Record& record : records) resolver.write(record);
  const Profile profile = resolver.take_profile();
  std::vector<std::string> rows;
  for (const Sample& row : profile.samples) {
    rows.push_back(formatted("{} {} {}", row.time_ns + 1000,
                             profile.strings[profile.threads[row.thread].name], row.weight));
    if (row.count == 0)
      rows.back() += profile.strings[profile.frames[profile.stacks[row.stack].frame].function];
  }
  return rows;
}

TEST(Ledger, PutsUnsampledTimeWhereItAroseLessWhatLaterSamplesCover) {
  EXPECT_THAT(ledger_rows({CpuTime{1500, kFirst, 500}, sample_at(1550, kFirst), CpuTime{1600, kFirst, 60},
                           capture::Comm{1700, kFirst, "renamed"}, CpuTime{1900, kFirst, 30}}),
              ElementsAre("1500 first 460[unsampled]", "1550 first 100", "1900 renamed 30[unsampled]"));
}

TEST(Ledger, CountsOnceTheTimeOfATimerThatWasHandedOver) {
  EXPECT_THAT(ledger_rows({sample_at(1100, kSecond), CpuTime{1200, kFirst, 70}, CpuTime{1300, kSecond, 30}}),
              ElementsAre("1100 second 30", "1200 first 70[unsampled]"));
}

TEST(Ledger, RemembersTheNameOfAProcessThatExitedLongAgo) {
  std::vector<Record> records{CpuTime{1100, kFirst, 5}, capture::Exit{1100, kFirst}};
  for (int32_t pid = 100; pid < 6000; ++pid) records.emplace_back(capture::Exit{1200, {pid, pid}});
  records.emplace_back(CpuTime{1300, kFirst, 2});
  EXPECT_THAT(ledger_rows(records), ElementsAre("1100 first 5[unsampled]", "1300 first 2[unsampled]"));
}

TEST(Ledger, TellsBlockedFromPreemptedAndEndsAnOpenWaitWithTheRecording) {
  EXPECT_THAT(ledger_rows({Switch{1100, kFirst, true, true}, Switch{1150, kFirst}, Switch{1200, kFirst, true},
                           capture::Exit{1300, kSecond}, Switch{1310, kSecond, true}, capture::End{2000}},
                          true),
              ElementsAre("1100 first 50[preempted]", "1200 first 800[waiting]"));
}

// The first starts two processes, of which the second is seen to sleep and the third ends before it is read.
std::vector<Record> with_children(uint64_t total_ns, bool includes_teardown) {
  constexpr capture::Task kThird{30, 30};
  return {CpuTotal{1000},
          Fork{1000, kSecond, kFirst},
          CpuTime{1100, kSecond, 10},
          CpuTime{1200, kSecond, 0},
          Fork{1500, kThird, kFirst},
          capture::Comm{1500, kThird, "third"},
          Exit{1560, kThird},
          Exit{1900, kSecond},
          CpuTime{2000, kFirst, 20},
          CpuTotal{2000, total_ns, includes_teardown}};
}

TEST(Ledger, GivesTheUnreadTimeToTheThreadsThatExitedByTheirPace) {
  EXPECT_THAT(
      ledger_rows(with_children(80, false)),
      ElementsAre("1100 first 10[unsampled]", "1560 third 50[unsampled]", "2000 first 20[unsampled]"));
}

TEST(Ledger, SharesTheTeardownOfProcessesEqually) {
  EXPECT_THAT(ledger_rows(with_children(98, true)),
              ElementsAre("1100 first 10[unsampled]", "1560 third 64[unsampled]", "1900 first 4[unsampled]",
                          "2000 first 20[unsampled]"));
}

TEST(Ledger, NeverGivesAThreadMoreTimeThanItLived) {
  EXPECT_THAT(ledger_rows({CpuTotal{1000}, Fork{1100, kSecond, kFirst}, sample_at(1120, kSecond),
                           Exit{1130, kSecond}, CpuTotal{2000, 500}}),
              ElementsAre("1120 first 30"));
}

TEST(Ledger, KeepsApartTwoThreadsThatHadTheSameId) {
  EXPECT_THAT(ledger_rows({CpuTotal{1000}, Fork{1100, kSecond, kFirst}, Exit{1130, kSecond},
                           Fork{1200, kSecond, kFirst}, capture::Comm{1200, kSecond, "later"},
                           Exit{1250, kSecond}, CpuTotal{2000, 80}}),
              ElementsAre("1130 first 30[unsampled]", "1250 later 50[unsampled]"));
}

TEST(Ledger, DoesNotCountTheWorkOfASwitchAsWaitingToo) {
  EXPECT_THAT(ledger_rows({CpuTotal{1000}, Switch{1100, kFirst, true}, Switch{1200, kFirst},
                           Switch{1300, kFirst, true}, Switch{1900, kFirst}, CpuTime{2000, kFirst, 320},
                           CpuTotal{2000, 300}},
                          true),
              ElementsAre("1100 first 90[waiting]", "1300 first 590[waiting]", "2000 first 320[unsampled]"));
}

TEST(Ledger, FitsPolledWaitsToTheThreadsLifeByAtMostAnIntervalEach) {
  const auto rows_after_running = [](uint64_t used_ns) {
    return ledger_rows(
        {CpuTotal{1000}, Switch{1100, kFirst, true}, Switch{1200, kFirst}, Switch{1250, kFirst, true, true},
         Switch{1260, kFirst}, Switch{1300, kFirst, true}, Switch{1900, kFirst},
         CpuTime{2000, kFirst, used_ns}, CpuTotal{.time_ns = 2000, .polling_ns = 50}},
        true);
  };
  EXPECT_THAT(rows_after_running(330), ElementsAre("1100 first 80[waiting]", "1250 first 10[preempted]",
                                                   "1300 first 580[waiting]", "2000 first 330[unsampled]"));
  EXPECT_THAT(rows_after_running(250), ElementsAre("1100 first 120[waiting]", "1250 first 10[preempted]",
                                                   "1300 first 620[waiting]", "2000 first 250[unsampled]"));
  EXPECT_THAT(rows_after_running(10),
              ElementsAre("1000 first 180[preempted]", "1100 first 150[waiting]", "1250 first 10[preempted]",
                          "1300 first 650[waiting]", "2000 first 10[unsampled]"));
}

}  // namespace
}  // namespace scorch
