#include "scorch/analysis/waits.h"

#include <gmock/gmock.h>

#include "scorch/analysis/hot_table.h"
#include "scorch/analysis/merge.h"
#include "test_profile.h"

namespace scorch::test {
namespace {

using testing::ElementsAre;

// Frames are "NAME" in the program, or "NAME|MODULE".
class WallProfile {
 public:
  WallProfile() {
    builder_.profile().events.add(
        {.name = "cpu-clock", .unit = Unit::Nanoseconds, .kind = EventKind::WallTime});
  }

  WallProfile& runs(int32_t tid, uint64_t ns) {
    builder_.profile().samples.push_back({.weight = ns, .thread = thread(tid), .stack = stack("main;work")});
    return *this;
  }
  WallProfile& waits(int32_t tid, std::string_view frames, WaitKind kind, uint64_t from_ns, uint64_t ns,
                     uint64_t stands_for = 1) {
    const FrameId leaf = builder_.intern(
        Frame{.function = builder_.intern(kWaitingName), .kind = FrameKind::Waiting, .wait = kind});
    builder_.profile().samples.push_back({.time_ns = from_ns,
                                          .weight = ns * stands_for,
                                          .thread = thread(tid),
                                          .stack = builder_.intern(stack(frames), leaf),
                                          .count = 0,
                                          .duration_ns = ns});
    return *this;
  }
  WallProfile& woken_from(std::string_view frames) {
    const Sample wait = builder_.profile().samples.back();
    builder_.profile().wakeups.push_back(
        {wait.time_ns + wait.duration_ns, wait.thread, thread(99), stack(frames)});
    return *this;
  }
  Profile profile() { return std::move(builder_).finish(); }

 private:
  ThreadId thread(int32_t tid) { return builder_.intern(Thread{1, tid, builder_.intern("app")}); }
  StackId stack(std::string_view frames) {
    StackId stack{};
    for (const std::string_view word : split(frames, ';')) {
      const auto parts = split(word, '|');
      const std::string_view module = parts.size() > 1 ? parts[1] : "/app";
      stack = builder_.intern(
          stack, builder_.intern(Frame{.function = builder_.intern(parts[0]),
                                       .module = builder_.intern(Module{builder_.intern(module)}),
                                       .kind = module == "k" ? FrameKind::Kernel : FrameKind::User}));
    }
    return stack;
  }

  ProfileBuilder builder_;
};

std::vector<std::string> texts_of(const std::vector<WaitRow>& rows) {
  std::vector<std::string> texts;
  for (const WaitRow& row : rows) {
    texts.push_back(formatted("{} {} {} x{} max {}", describe(row.kind), row.function, row.total, row.count,
                              row.longest));
    for (const Waker& waker : row.wakers)
      texts.back() += formatted(", {} by {}", waker.total, waker.function);
  }
  return texts;
}

constexpr const char* kMutex =
    "main;take;std::mutex::lock();pthread_mutex_lock|/lib/libc.so.6;futex_wait|k;schedule|k";

TEST(Waits, ARowIsAPlaceInTheUsersCodeWithItsWakers) {
  const Profile profile =
      WallProfile()
          .waits(1, kMutex, WaitKind::Lock, 0, 300)
          .woken_from("main;hold;std::mutex::unlock();pthread_mutex_unlock|/lib/libc.so.6;futex_wake|k")
          .waits(1, kMutex, WaitKind::Lock, 400, 10, 20)
          .waits(1, kMutex, WaitKind::Preempted, 300, 5)
          .profile();
  const Waits waits = find_waits(profile, {});
  EXPECT_THAT(texts_of(waits.of_all),
              ElementsAre("lock take 500 x21 max 300, 300 by hold", "preempted take 5 x1 max 5"));
  EXPECT_EQ(
      formatted("{} {} {}", waits.longest[0].time_ns, waits.longest[0].duration_ns, waits.longest[0].waker),
      "0 300 hold");
}

TEST(Waits, AWakerWithOnlyKernelFramesGoesByItsThread) {
  const Profile profile =
      WallProfile().waits(1, kMutex, WaitKind::Lock, 0, 9).woken_from("try_to_wake_up|k").profile();
  EXPECT_EQ(find_waits(profile, {}).of_all.at(0).wakers.at(0).function, "[app]");
}

TEST(Waits, ARowNamesTheLineWithTheMostWaitingOverAllCallers) {
  Profile profile = make_profile({{"a;nap@10", 4}, {"b;nap@20", 3}, {"c;nap@20", 3}});
  profile.events.front() = {.name = "offcpu-time", .unit = Unit::Nanoseconds, .kind = EventKind::WaitTime};
  EXPECT_EQ(find_waits(profile, {}).of_all.at(0).line, 20U);
}

TEST(Waits, StandardLibrariesAreNotThePlace) {
  for (const char* library :
       {"runtime.notesleep;runtime.futex", "java.lang.Thread.sleep;JVM_Sleep|/jdk/libjvm.so",
        "std::thread::sleep;__nanosleep", "usleep@plt", "time_sleep|/usr/bin/python3.11"}) {
    const Profile profile =
        WallProfile().waits(1, std::string("main;nap;") + library, WaitKind::Sleep, 0, 9).profile();
    EXPECT_EQ(find_waits(profile, {}).of_all.at(0).function, "nap") << library;
  }
  const Profile collector =
      WallProfile()
          .waits(1, "clone|/libc.so.6;GcThread::run()|/libjvm.so;sem_wait|/libc.so.6", WaitKind::Lock, 0, 9)
          .profile();
  EXPECT_EQ(find_waits(collector, {}).of_all.at(0).function, "GcThread::run()");
}

TEST(Waits, IdleThreadsGoApartButDeadlockedOnesDoNot) {
  WallProfile made;
  made.runs(1, 500)
      .waits(1, "main;save;fsync|/libc.so.6", WaitKind::Disk, 0, 500)
      .waits(2, kMutex, WaitKind::Lock, 0, 1000);
  for (const int32_t tid : {3, 4, 5})
    made.waits(tid, "pool;pthread_cond_wait|/libc.so.6", WaitKind::Lock, 0, 1000);
  const Waits waits = find_waits(made.profile(), {});
  EXPECT_THAT(texts_of(waits.of_working),
              ElementsAre("lock take 1000 x1 max 1000", "disk save 500 x1 max 500"));
  EXPECT_THAT(texts_of(waits.of_idle), ElementsAre("lock pool 3000 x3 max 1000"));
  EXPECT_EQ(waits.idle_threads, 3);
  EXPECT_EQ(waits.of_all.at(0).idle, 3000);
  EXPECT_EQ(
      find_waits(WallProfile().waits(1, "main;nap", WaitKind::Sleep, 0, 9).profile(), {}).of_working.size(),
      1);
}

TEST(Waits, PollingToAcquireALockIsWaitingForIt) {
  const Profile profile =
      WallProfile()
          .waits(1, "main;update;LockAcquire;await;epoll_wait|/libc.so.6", WaitKind::Poll, 0, 70)
          .waits(1, "main;read_query;await;epoll_wait|/libc.so.6", WaitKind::Poll, 70, 30)
          .profile();
  const Waits waits = find_waits(profile, {});
  EXPECT_THAT(texts_of(waits.of_all), ElementsAre("lock await 70 x1 max 70", "poll await 30 x1 max 30"));
  EXPECT_EQ(profile.strings[waits.of_all[0].paths.at(0).callers.at(1)], "update");
}

TEST(Waits, AKindThatWasNotRecordedComesFromTheStack) {
  const Profile profile =
      WallProfile().waits(1, "main;fetch;read|/libc.so.6;pipe_read|k", WaitKind::Other, 0, 9).profile();
  EXPECT_THAT(texts_of(find_waits(profile, {}).of_all), ElementsAre("pipe fetch 9 x1 max 9"));
}

TEST(Waits, ATimeRangeClipsThemAndKeepsTheirWakers) {
  const Profile profile =
      WallProfile().waits(1, kMutex, WaitKind::Lock, 100, 900, 3).woken_from("main;hold").profile();
  EXPECT_THAT(
      texts_of(find_waits(apply_filter(profile, {.from_ns = 400, .until_ns = 500}).profile, {}).of_all),
      ElementsAre("lock take 300 x3 max 100, 300 by hold"));
  uint64_t sum = 0;
  for (uint64_t from = 0; from < 1000; from += 143)
    sum += apply_filter(profile, {.from_ns = from, .until_ns = from + 143}).kept.weight;
  EXPECT_EQ(sum, 2700);
}

TEST(Waits, AMergeKeepsOnlyTheWakersOfThoseThatItKeeps) {
  const Profile profile = WallProfile()
                              .waits(1, kMutex, WaitKind::Lock, 0, 300)
                              .woken_from("main;hold")
                              .waits(2, kMutex, WaitKind::Lock, 0, 300)
                              .woken_from("main;secret")
                              .profile();
  ProfileMerger merger;
  merger.add(apply_filter(profile, {.tids = {1}}).profile);
  const Profile merged = std::move(merger).finish();
  EXPECT_THAT(texts_of(find_waits(merged, {}).of_all), ElementsAre("lock take 300 x1 max 300, 300 by hold"));
  for (uint32_t id = 0; id < merged.strings.size(); ++id) EXPECT_NE(merged.strings[StringId{id}], "secret");
}

TEST(Waits, AnAllocationsLifeIsNotClipped) {
  Profile profile = make_profile({{"early", 64}, {"late", 32}});
  profile.events.front() = {.name = "alloc-bytes", .unit = Unit::Bytes, .kind = EventKind::AllocatedBytes};
  for (Sample& sample : profile.samples) sample.duration_ns = 9'000'000'000;
  EXPECT_EQ(folded(apply_filter(profile, {.from_ns = 500'000'000, .until_ns = 2'000'000'000}).profile),
            (Folded{{"late", 32}}));
}

TEST(Processes, GoByTheirCommands) {
  Profile profile = make_profile({{"f", 2, "cc1", 10, 10}, {"f", 5, "cc1", 11, 11}, {"f", 1, "sh", 12, 12}});
  profile.threads.at(0).command = profile.strings.add("cc1 lexer.c");
  profile.threads.at(1).command = profile.strings.add("cc1 parser.c");
  profile.threads.at(1).started_ns = 10;
  profile.threads.at(1).ended_ns = 50;
  const auto rows = hot_rows(profile, {}, Grouping::Process);
  EXPECT_EQ(formatted("{} {}, {}, {}", rows[0].name, rows[0].elapsed_ns, rows[1].name, rows[2].name),
            "cc1 parser.c 40, cc1 lexer.c, process12");
}

}  // namespace
}  // namespace scorch::test
