#include <bpf/bpf.h>

#include <set>
#include <sstream>

#include "scorch/capture/reader.h"
#include "with_bpf.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

// The main thread's turns are with the tests of every sampler.
TEST_F(WithBpf, NoStackOfAnotherThreadIsFalseAndAlmostAllAreWhole) {
  for (const std::string frames : {"dense", "sparse"}) {
    const Recording got =
        record("scorch record --sampler bpf -e cpu-clock -F 4000 ./shapes thread " + frames + " 150 600");
    EXPECT_GT(got.samples(), 2000U);
    EXPECT_EQ(got.weight({"caller_a", "leaf_b"}) + got.weight({"caller_b", "leaf_a"}), 0);
    EXPECT_GT(got.weight({"take_turns;caller_a;descend", "leaf_a"}), 0.3 * got.weight());
    EXPECT_LE(got.weight({"[cut]"}), 0.01 * got.weight());
  }
}

TEST_F(WithBpf, AStackOfMegabytesIsWholeAndKeepsItsWeightInFewerSamples) {
  const Recording got = record("scorch record --sampler bpf -e cpu-clock ./shapes main sparse 5000 1000");
  EXPECT_EQ(got.weight({"[cut]", "leaf_"}), 0);
  EXPECT_THAT(got.ms({"main;take_turns"}), Within(0.25, got.cpu_ms()));
  EXPECT_LT(got.samples(), 600U);
}

TEST_F(WithBpf, ADeepFiberIsWholeOnceItsFirstCopiesHaveFallenShort) {
  const Recording got = record("scorch record --sampler bpf -e cpu-clock ./shapes fiber dense 150 1000");
  EXPECT_EQ(got.weight({"caller_a", "leaf_b"}) + got.weight({"caller_b", "leaf_a"}), 0);
  EXPECT_GT(got.weight({"fiber_start;take_turns"}), 0.8 * got.weight());
}

TEST_F(WithBpf, ProcessesThatLiveLessThanAPeriodAreSampled) {
  const Recording got =
      record("scorch record --sampler bpf -e cpu-clock -F 99 taskset -c 0 ./subject spawn 500");
  EXPECT_THAT(got.ms(), Within(0.25, got.cpu_ms()));
  EXPECT_LT(got.ms({"[unsampled]"}), 0.02 * got.ms());
  EXPECT_GT(got.ms({"main;whole_life"}), 0.6 * got.ms());
}

// The kernel's own count is no reference here: it charges the rest of a wake-up's system call to the woken.
TEST_F(WithBpf, ProcessesThatSwitchConstantlyGetWhatPerfSeesOnTheirCpu) {
  SKIP_WITHOUT_PROGRAM("perf");
  const Recording got = record(
      "perf record -q --no-bpf-event -B -N -C 0 -e cpu-clock -F 3001 -o perf.data -- "
      "scorch record --sampler bpf -e cpu-clock -F 2999 taskset -c 0 ./subject ping-pong 400 spawn 100");
  const double seen_ms = std::stod(run("perf script -i perf.data -F comm | grep -c partner").out) / 3.001;
  EXPECT_GT(seen_ms, 100);
  EXPECT_THAT(got.ms({"partner;"}), Within(0.25, seen_ms));
  EXPECT_THAT(got.ms(), Within(0.1, got.cpu_ms()));
}

TEST_F(WithBpf, LostSamplesAreCountedAndTheirTimeIsKept) {
  const Recording got = record(
      "scorch record --sampler bpf -e cpu-clock -m 16K -- ./subject nap 50 tell-parent 19 heavy 200 "
      "tell-parent 18 nap 50");
  EXPECT_GT(got.profile.info.lost_records, 100U);
  EXPECT_GT(got.ms({"subject;[unsampled]"}), 100);
  EXPECT_THAT(got.ms(), AboutMs(got.cpu_ms()));
}

TEST_F(WithBpf, NothingOfAStrangerIsInTheCapture) {
  const Result result = run(R"(cp subject stranger; ./stranger flood 60000 &
    scorch record --sampler bpf --raw -o both.capture ./subject spawn 30 heavy 100)");
  ASSERT_EQ(result.status, 0) << result.err;
  struct Names : capture::RecordSink {
    void write(const capture::Record& record) override {
      if (const auto* comm = std::get_if<capture::Comm>(&record)) {
        all += comm->name;
        processes.insert(comm->task.pid);
      }
      if (const auto* mapping = std::get_if<capture::Mapping>(&record)) all += mapping->path;
      if (const auto* sample = std::get_if<capture::Sample>(&record)) processes.insert(sample->task.pid);
    }
    std::string all;
    std::set<int32_t> processes;
  } names;
  const std::string bytes = box_.read("both.capture");
  MemorySource source(as_bytes(bytes));
  capture::read_capture(source, names);
  EXPECT_THAT(names.all, testing::AllOf(HasSubstr("subject"), testing::Not(HasSubstr("stranger"))));
  EXPECT_EQ(names.processes.size(), 31U);
}

TEST_F(WithBpf, OneThreadIsSampledWithoutItsSiblings) {
  const Recording got = record(R"(./subject thread-ms 150 threads 2 & await ready
    (await scorch.data; touch go) &
    scorch record --sampler bpf -e cpu-clock -t $(ls /proc/$(jobs -p | head -1)/task | sort -n | tail -1))");
  EXPECT_EQ(got.profile.threads.size(), 1U);
  EXPECT_THAT(got.ms({"gated_worker;heavy"}), Within(0.3, 150));
}

TEST_F(WithBpf, FollowsForksInsideAPidNamespace) {
  if (run("unshare --pid --fork --mount-proc true").status != 0) GTEST_SKIP() << "cannot make namespaces";
  const Recording got = record(R"(cp subject stranger; ./stranger heavy 60000 &
    unshare --pid --fork --mount-proc scorch record --sampler bpf -e cpu-clock -- \
      sh -c './subject heavy 200; unshare --pid --fork ./subject light 200; true')");
  EXPECT_THAT(got.ms({"subject;", "main;first_caller;heavy"}), Within(0.25, 200));
  EXPECT_THAT(got.ms({"subject;", "main;second_caller;light"}), Within(0.25, 200));
  for (const Thread& thread : got.profile.threads)
    EXPECT_THAT(thread.pid, testing::AllOf(testing::Gt(1), testing::Lt(50)));
}

TEST_F(WithBpf, AKillLeavesNothingLoaded) {
  const Result result = run(R"(scorch record --sampler bpf ./subject touch ready await go & await ready
    cat /proc/$!/fdinfo/* | awk '/^prog_id:/ { print $2 }' | sort -u
    kill -9 $!; wait; touch go)");
  std::istringstream ids(result.out);
  int programs = 0;
  for (uint32_t id = 0; ids >> id; ++programs) {
    // The kernel lets go once every CPU has left the program.
    int fd = 0;
    for (int tries = 0; tries < 3000 && (fd = ::bpf_prog_get_fd_by_id(id)) >= 0; ++tries) {
      ::close(fd);
      ::usleep(10'000);
    }
    EXPECT_EQ(fd, -ENOENT);
  }
  EXPECT_GE(programs, 2);
}

TEST_F(WithBpf, WithoutTheCapabilityRecordFallsBackAndDoctorSaysWhy) {
  EXPECT_THAT(run("scorch doctor").out,
              testing::AllOf(testing::ContainsRegex("ok +bpf"), HasSubstr("with BPF")));
  const std::string without = "setpriv --bounding-set -bpf,-sys_admin ";
  EXPECT_THAT(run(without + "scorch doctor").out,
              testing::ContainsRegex("no +bpf[^\n]*\n[^\n]*--cap-add BPF"));
  EXPECT_GT(record(without + "scorch record ./subject heavy 100").weight({"main;first_caller;heavy"}), 0);
  const Result named = run(without + "scorch record --sampler bpf touch ran");
  EXPECT_EQ(named.status, 125);
  EXPECT_THAT(named.err, HasSubstr("--cap-add BPF"));
  EXPECT_FALSE(box_.exists("ran"));
}

TEST_F(WithBpf, TwoCapabilitiesAreEnough) {
  const Recording got = record(
      "setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps +bpf,+perfmon --ambient-caps "
      "+bpf,+perfmon "
      "scorch record --sampler bpf ./subject heavy 100");
  EXPECT_GT(got.weight({"main;first_caller;heavy"}), 0.8 * got.weight());
}

TEST_F(WithBpf, PageFaultsAtARateAddUpAndAreOnlyTheTargets) {
  const Recording got = record(R"(./subject flood 60000 &
    scorch record --sampler bpf -e page-faults -F 2000 ./subject pages 20000)");
  EXPECT_THAT(got.weight({"main;touch_pages"}), Within(0.05, 20000));
  EXPECT_LT(got.samples(), 15000U);
}

}  // namespace
}  // namespace scorch::test
