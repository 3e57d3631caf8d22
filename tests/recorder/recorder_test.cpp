#include <gmock/gmock.h>
#include <unistd.h>

#include <map>

#include "blind_spots.h"
#include "fake_ring.h"
#include "proc.h"
#include "queued_source.h"
#include "rings/ring_source.h"
#include "rings/rings.h"
#include "scorch/recorder/diagnosis.h"
#include "source_merger.h"

namespace scorch::recorder {
namespace {

using namespace capture;
using test::FakeRing;
using test::ring_record;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

TEST(RingReader, JoinsARecordWhereverTheWrapSplitsIt) {
  const std::string record = ring_record(PERF_RECORD_SAMPLE, {1, 2, 3});
  for (uint64_t position = 0; position < 128; ++position) {
    FakeRing ring(64, position);
    perf::RingReader reader = ring.reader();
    ring.append(record);
    EXPECT_TRUE(reader.front().empty());
    reader.refresh();
    ASSERT_EQ(as_text(reader.front()), record) << position;
    EXPECT_EQ(ring.control.data_tail, position);
    reader.pop();
    EXPECT_EQ(ring.room(), 64U);
    EXPECT_TRUE(reader.front().empty());
  }
}

TEST(RingReader, RecoversFromARecordOfImpossibleSize) {
  const std::string good = ring_record(PERF_RECORD_SAMPLE, {7});
  for (const std::string& bad : {std::string(16, '\0'), good.substr(0, 12), good.substr(0, 4)}) {
    FakeRing ring(64);
    perf::RingReader reader = ring.reader();
    ring.append(bad);
    reader.refresh();
    EXPECT_TRUE(reader.front().empty());
    EXPECT_EQ(reader.tears(), 1U);
    ring.append(good);
    reader.refresh();
    EXPECT_EQ(as_text(reader.front()), good);
  }
}

TEST(SourceMerger, OrdersByTimeAndLeavesWhatIsPastTheHorizonForOneCall) {
  struct Times : RecordSink {
    void write(const Record& record) override { seen.push_back(std::get<Sample>(record).time_ns); }
    std::vector<uint64_t> seen;
  } times;
  PerfDecoder decoder;
  decoder.add_attr({.sample_type = PERF_SAMPLE_TIME}, 0);
  const auto decode = [&](Bytes record, RecordSink& sink) { decoder.decode(record, sink); };
  FakeRing first(256), second(256);
  RingSource from_first(first.reader(), -1, decoder, decode),
      from_second(second.reader(), -1, decoder, decode);
  QueuedSource queue;
  SourceMerger merger({&from_first, &from_second, &queue});
  for (const uint64_t time : {10, 40, 90}) first.append(ring_record(PERF_RECORD_SAMPLE, {time}));
  for (const uint64_t time : {20, 30, 50}) second.append(ring_record(PERF_RECORD_SAMPLE, {time}));
  for (const uint64_t time : {25, 80}) queue.write(Sample{.time_ns = time});
  EXPECT_TRUE(merger.drain(50, times));
  EXPECT_THAT(times.seen, ElementsAre(10, 20, 25, 30, 40, 50));
  times.seen.clear();
  EXPECT_FALSE(merger.drain(51, times));
  EXPECT_THAT(times.seen, ElementsAre(80, 90));
}

TEST(Rings, ShrinkToTheLockAllowance) {
  if (::getpagesize() != 4096) GTEST_SKIP() << "the figures are for 4 KB pages";
  constexpr uint64_t kKb = 1024;
  const RingSizes wanted{512 * kKb, 512 * kKb, 8192 * kKb, 0};
  EXPECT_EQ(shrink_to_fit(wanted, UINT64_MAX), wanted);
  EXPECT_THAT(shrink_to_fit(wanted, 4612 * kKb), ElementsAre(128 * kKb, 256 * kKb, 4096 * kKb, 0));
  EXPECT_THAT(shrink_to_fit(wanted, 644 * kKb), ElementsAre(32 * kKb, 32 * kKb, 512 * kKb, 0));
  EXPECT_THAT(shrink_to_fit(wanted, 0), ElementsAre(4 * kKb, 4 * kKb, 4 * kKb, 0));
}

constexpr Task kParent{1, 1};

TEST(Proc, ReadsAwkwardNamesAndPaths) {
  std::string stat = "7 (a) R (b) S";
  for (int field = 4; field <= 52; ++field) stat += ' ' + std::to_string(field);
  const TaskStat task = parse_task_stat(stat).value();
  EXPECT_EQ(std::tie(task.name, task.state, task.threads, task.cpu), std::tuple("a) R (b", 'S', 20U, 39));
  EXPECT_FALSE(parse_task_stat("7 (a) R 1 2"));

  const auto mappings = parse_code_mappings(
      "1000-3000 r-xp 00001000 08:01 42      /opt/my app (deleted)\n3000-4000 rw-p 00000000 08:01 42   "
      "/data\n"
      "5000-6000 rwxp 00000000 00:00 0 \nnonsense x\n");
  ASSERT_EQ(mappings.size(), 2U);
  EXPECT_EQ(std::tie(mappings[0].path, mappings[0].length, mappings[0].file_offset, mappings[0].stamp.inode),
            std::tuple("/opt/my app (deleted)", 0x2000U, 0x1000U, 42U));
  EXPECT_EQ(mappings[1].path, "//anon");
}

TEST(BlindSpots, ReportsThrottlingAndStaysQuietWhenAllIsSeen) {
  const SamplingSummary summary{{{"cpu-clock", Unit::Nanoseconds, 1000, 0, EventKind::CpuTime, true}}};
  BlindSpots spots(summary);
  spots.observe(Sample{.period = 99'000'000});
  spots.observe(CpuTime{0, kParent, 100'000'000});
  EXPECT_THAT(spots.take_notes({}), testing::IsEmpty());
  spots.observe(Sample{.period = 60'000'000});
  spots.observe(CpuTime{0, kParent, 100'000'000});
  spots.observe(Throttled{40'000'000});
  EXPECT_THAT(spots.take_notes({}),
              ElementsAre(HasSubstr("throttled sampling for 40"), HasSubstr("40% of the CPU time")));
}

TEST(Diagnosis, GivesTheRemedyThatFitsTheRefusal) {
  const auto text = [](Refusal refusal, Privileges privileges) { return explain(refusal, privileges); };
  EXPECT_THAT(text({EACCES, "cycles", -1}, {.paranoid = 2}),
              HasSubstr("is 2\nrun as root, or: sudo sysctl kernel.perf_event_paranoid=0"));
  EXPECT_THAT(text({EACCES, "cycles:k", 0, true}, {.paranoid = 2}), HasSubstr("paranoid=1"));
  EXPECT_THAT(text({EACCES, "cycles"}, {.paranoid = 3, .cap_perfmon = true}), HasSubstr("paranoid=2"));
  EXPECT_THAT(text({EPERM, "cycles"}, {.paranoid = 2, .seccomp_filter = true}),
              HasSubstr("--cap-add PERFMON"));
  EXPECT_THAT(text({EPERM, "cycles"}, {.paranoid = 4, .seccomp_filter = true}),
              HasSubstr("--cap-add SYS_ADMIN"));
  EXPECT_THAT(text({ENOSYS, "cycles"}, {}), HasSubstr("CONFIG_PERF_EVENTS"));
  EXPECT_THAT(text({ENOENT, "cycles"}, {.paranoid = 2, .virtual_machine = true}),
              HasSubstr("virtual machine"));
  EXPECT_THAT(ptrace_problem(EPERM, {.ptrace_scope = 2}), HasSubstr("ptrace_scope=1"));
}

}  // namespace
}  // namespace scorch::recorder
