// record --heap on programs whose allocations are known.

#include "../record_cli/recording.h"

namespace scorch::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

enum HeapEvent : uint8_t { kBytes = 1, kCount, kLive, kPeak };
constexpr double kMb = 1e6;
// At this interval 20 MB are 2,500 samples, whose standard error is 2%, and the lanes hold them all.
const std::string kRecord = "scorch record --heap --heap-interval 8K ";

class Heap : public RecordTest {
 protected:
  void SetUp() override {
    RecordTest::SetUp();
    box_.copy_in(build_path("tests/heap_cli/allocator"));
  }

  void expect_every_way_counted_once(const Recording& got) {
    for (const std::string way : {"calloc", "realloc", "memalign", "aligned_alloc", "posix_memalign", "new",
                                  "new_array", "nothrow_new", "aligned_new"}) {
      const double with_array = way == "new" ? 2 : 1;
      EXPECT_THAT(got.weight({"main;every_way;by_" + way}, kBytes), Within(0.1, with_array * 20 * kMb))
          << way;
    }
    EXPECT_THAT(got.weight({}, kBytes), Within(0.05, 180 * kMb));
    EXPECT_EQ(got.weight({"every_way"}, kLive), 0);
    EXPECT_EQ(got.weight({"operator new"}, kBytes), 0);
  }
};

class HeapOfAnyUser : public Heap, public testing::WithParamInterface<User> {
  User user() const override { return GetParam(); }
};
FOR_EACH_USER(HeapOfAnyUser);

TEST_P(HeapOfAnyUser, FindsTheChurnTheLeakAndThePeak) {
  const Recording got = record("scorch record --heap -- ./allocator leak 20 churn 400 spike 60 one-block 30");
  EXPECT_THAT(got.weight({"main;churn"}, kBytes), Within(0.1, 400 * kMb));
  EXPECT_THAT(got.weight({"main;churn"}, kCount), Within(0.1, 10e6));
  EXPECT_EQ(got.weight({"main;one_block"}, kBytes), 30 * kMb);
  EXPECT_THAT(got.weight({"main;leak"}, kLive), Within(0.1, 20 * kMb));
  EXPECT_THAT(got.weight({}, kLive), Within(0.1, 20 * kMb));
  EXPECT_THAT(got.weight({"main;spike"}, kPeak), Within(0.1, 60 * kMb));
  EXPECT_THAT(got.weight({}, kPeak), Within(0.1, 80 * kMb));
  EXPECT_GT(got.weight({"main;churn"}, 0), 0);
  EXPECT_THAT(messages_, testing::ContainsRegex("allocated.*churn.*never freed.*make_list"));
}

TEST_F(Heap, WorksBesideThePtraceSampler) {
  const Recording got = record(kRecord + "--sampler ptrace -- ./allocator leak 20");
  EXPECT_THAT(got.weight({"main;leak"}, kLive), Within(0.1, 20 * kMb));
}

TEST_F(Heap, ManyShortRunsShowNoBias) {
  const Recording got = record(
      "scorch record --heap --heap-interval 64K -- bash -c 'for i in {1..100}; do ./allocator leak 2; done'");
  EXPECT_THAT(got.weight({"allocator;", "main;leak"}, kLive), Within(0.08, 200 * kMb));
}

TEST_F(Heap, CountsEachWayToAllocateOnce) {
  expect_every_way_counted_once(record(kRecord + "-- ./allocator every-way 20"));
}

TEST_F(Heap, WorksOverTheUsersOwnPreloadedAllocator) {
  if (!run("LD_PRELOAD=libjemalloc.so.2 /bin/true").err.empty()) GTEST_SKIP() << "jemalloc is not installed";
  expect_every_way_counted_once(
      record("LD_PRELOAD=libjemalloc.so.2 " + kRecord + "-- ./allocator every-way 20"));
  EXPECT_THAT(run("LD_PRELOAD=libjemalloc.so.2 scorch record --heap -q -- cat /proc/self/maps").out,
              HasSubstr("libjemalloc"));
}

TEST_F(Heap, SeesAFreeByAnotherThreadAndPartOfAMapping) {
  const Recording got = record(kRecord + "-- ./allocator hand-over 20 map 8");
  EXPECT_THAT(got.weight({"main;hand_over"}, kBytes), Within(0.1, 20 * kMb));
  EXPECT_LT(got.weight({"main;hand_over"}, kLive), 0.1 * kMb);
  EXPECT_EQ(got.weight({"main;map_memory"}, kBytes), 8 << 20);
  EXPECT_EQ(got.weight({"main;map_memory"}, kLive), 4 << 20);
}

TEST_F(Heap, FollowsAForkAndKeepsWhatACrashLeaves) {
  const Result result = run(kRecord + "-- ./allocator leak 20 child 30 raise 9");
  EXPECT_EQ(result.status, 137);
  const Recording got = read();
  EXPECT_THAT(got.weight({"main;leak"}, kLive), Within(0.1, 20 * kMb));
  EXPECT_THAT(got.weight({"main;in_child;leak"}, kLive), Within(0.1, 30 * kMb));
}

TEST_F(Heap, UnwindsAStackOfAnyDepth) {
  const Recording got = record("scorch record --heap --heap-interval 100K -- ./allocator deep 10");
  EXPECT_GT(got.weight({";leak"}, kLive), 0);
  EXPECT_EQ(got.weight({"main;descend;descend", ";leak"}, kLive), got.weight({";leak"}, kLive));
}

TEST_F(Heap, ShowsThePythonFunctionThatKeptTheMemory) {
  SKIP_WITHOUT_PROGRAM("/usr/bin/python3");
  box_.write("hoard.py", R"(import os, time
kept = []
def remember():
    kept.append(bytes(1_000_000))
def forget():
    bytes(1_000_000)
time.sleep(0.5)
for _ in range(50):
    remember()
    forget()
os._exit(0)
)");
  const Recording got = record(kRecord + "-- /usr/bin/python3 hoard.py");
  EXPECT_THAT(got.weight({"remember (hoard.py)"}, kLive), Within(0.1, 50 * kMb));
  EXPECT_THAT(got.weight({"forget (hoard.py)"}, kBytes), Within(0.1, 50 * kMb));
  EXPECT_LT(got.weight({"forget (hoard.py)"}, kLive), kMb);
}

TEST_F(Heap, LeavesTheProgramAsItIsAlone) {
  ASSERT_EQ(run("./allocator behave 4").status, 0);
  const Recording got = record("scorch record --heap -- ./allocator behave 4");
  EXPECT_GT(got.weight({"check_behaviour", ";leak"}, kLive), 0);
}

TEST_F(Heap, TheProgramRunsOnIfScorchIsKilled) {
  const Result result = run(R"(
    scorch record --heap -- sh -c 'kill -9 $PPID; ./allocator behave 2 churn 100 2>err; echo $? >s; mv s status'
    await status; cat err status)");
  EXPECT_EQ(result.out, "0\n");
}

TEST_F(Heap, SamplesLessButLosesNothingWhileScorchIsStopped) {
  const Recording got = record(R"(scorch record --heap --heap-interval 4K -F 1 -- sh -c '
    kill -STOP $PPID; while grep -q "^State:.[RSD]" /proc/$PPID/task/*/status; do :; done
    ./allocator deep 1; kill -CONT $PPID')");
  EXPECT_EQ(got.profile.info.lost_records, 0U);
  EXPECT_THAT(messages_, HasSubstr("fell behind"));
}

TEST_F(Heap, SaysWhereItCannotWork) {
  box_.copy_in(build_path("tests/heap_cli/allocator_static"));
  for (const auto& [arguments, cause] : {std::pair("./allocator_static leak 1", "statically linked"),
                                         std::pair("-p $$", "needs to start the program")}) {
    const Result result = run(std::string("scorch record --heap ") + arguments);
    EXPECT_EQ(result.status, 125);
    EXPECT_THAT(result.err, AllOf(HasSubstr(cause), HasSubstr("-e page-faults")));
    EXPECT_FALSE(box_.exists("scorch.data"));
  }
  const Recording got =
      record("cp allocator_static hidden; scorch record --heap -- sh -c './hidden leak 1; ./allocator'");
  EXPECT_THAT(got.profile.info.notes, testing::Contains(AllOf(HasSubstr("allocations of hidden were not"),
                                                              HasSubstr("-e page-faults"))));
  for (const char* options : {"--heap --rotate 1", "--heap-interval 4K", "--heap --heap-interval 0"})
    EXPECT_THAT(run(std::string("scorch record ") + options + " true").err, HasSubstr("--heap")) << options;
}

}  // namespace
}  // namespace scorch::test
