// What is sampled, and whether the figures are true.

#include <map>

#include "recording.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

class Sampling : public AnyUserTest {};
FOR_EACH_USER(Sampling);

TEST_P(Sampling, ShowsAThreeToOneSplitUnderTheRightCallersAfterTheBinaryIsDeleted) {
  const Recording got = record("scorch record -e cpu-clock -- ./subject heavy 450 light 150 && rm subject");
  const double heavy = got.ms({"main;first_caller;heavy"}), light = got.ms({"main;second_caller;light"});
  EXPECT_NEAR(heavy / (heavy + light), 0.75, 0.04);
  EXPECT_GT(heavy + light, 0.9 * got.ms());
  EXPECT_THAT(static_cast<double>(got.samples()), Within(0.1, 0.999 * got.cpu_ms()));
  for (const char* name : {"task-clock", "page-faults", "wall-time", "peak-rss"})
    EXPECT_GT(got.total(name), 0) << name;
  EXPECT_GE(got.total("context-switches"), 0);
  for (const char* part : {"task-clock", "complete stacks", "burn_until", "scorch flame"})
    EXPECT_THAT(messages_, HasSubstr(part));
}

TEST_P(Sampling, NamesABinaryThatDeletesItselfWhileItRuns) {
  const Recording got =
      record("cp subject gone; scorch record -g -z --flame f.svg -- ./gone nap 20 unlink gone heavy 60");
  EXPECT_GT(got.weight({"main;first_caller;heavy"}), 0.8 * got.weight());
  EXPECT_THAT(box_.read("f.svg"), HasSubstr("<svg"));
  EXPECT_FALSE(box_.exists("scorch.data.raw"));
}

// On one CPU the kernel hands a running timer from parent to child, so some get a sample worth three lives.
TEST_P(Sampling, AccountsForEachProcessThatLivesLessThanAPeriod) {
  const Recording got =
      record("scorch record --sampler perf -e cpu-clock -F 99 -- taskset -c 0 ./subject spawn 200");
  EXPECT_THAT(got.ms(), Within(0.1, got.cpu_ms()));
  EXPECT_EQ(got.profile.events[EventId{}].frequency_hz, 99U);
  EXPECT_THAT(messages_,
              testing::AllOf(HasSubstr("[unsampled]"), HasSubstr("short-lived"), HasSubstr("-F ")));

  std::map<int32_t, double> ms_by_process;
  for (const Sample& sample : got.profile.samples)
    ms_by_process[got.profile.threads[sample.thread].pid] += static_cast<double>(sample.weight) / 1e6;
  EXPECT_EQ(ms_by_process.size(), 201U);
  // Such a process is never read, so the estimate of its time rests on how long it lived.
  if (got.total_ms("wall-time") > got.cpu_ms() + 25)
    GTEST_SKIP() << "the processes had to wait for their CPU";
  const auto is_true = [](const auto& entry) { return entry.second > 2.7 && entry.second < 4.5; };
  EXPECT_GT(std::count_if(ms_by_process.begin(), ms_by_process.end(), is_true), 190);
}

TEST_P(Sampling, NamesMostOfTheTimeOfThreeMillisecondProcesses) {
  const Recording got = record("scorch record -e cpu-clock -- ./subject spawn 150");
  EXPECT_THAT(got.ms(), Within(0.1, got.cpu_ms()));
  EXPECT_LT(got.ms({"[unsampled]"}) + got.ms({"[cut]"}), 0.4 * got.ms());
  EXPECT_GT(got.ms({"main;whole_life"}), 0.45 * got.ms());
}

TEST_P(Sampling, GivesTheSystemTimeOfShortProcessesToThoseThatUsedIt) {
  const Recording got = record(R"(cp subject sleeper; scorch record -e cpu-clock -- sh -c '
    for i in 1 2 3 4 5 6 7 8 9 10; do ./sleeper nap 25; ./subject zeros 25; done')");
  EXPECT_THAT(got.ms({"subject;"}), AboutMs(250));
  EXPECT_LT(got.ms({"sleeper;"}), 35);
}

TEST_P(Sampling, StaysOutOfStepWithAProgramThatWorksToATimer) {
  const Recording got = record("scorch record -e cpu-clock -F 100 -- ./subject keep-time 200");
  const double heavy = got.ms({"keep_time;heavy"}), light = got.ms({"keep_time;light"});
  EXPECT_NEAR(heavy / (heavy + light), 0.75, 0.1);
  EXPECT_THAT(static_cast<double>(got.samples()), Within(0.1, 200));
}

TEST_P(Sampling, NeverPassesOffSystemTimeAsUserTime) {
  const Recording got = record("scorch record -e cpu-clock -- ./subject zeros 250 heavy 50");
  EXPECT_THAT(got.ms(), Within(0.1, got.cpu_ms()));
  EXPECT_LT(got.ms({"heavy"}), 0.25 * got.ms());
  if (sees_kernel()) {
    EXPECT_GT(got.ms({"read_zeros", "vfs_read"}), 0.6 * got.ms());
  } else {
    EXPECT_GT(got.ms({"subject;[unsampled]"}), 0.6 * got.ms());
    EXPECT_THAT(messages_, testing::AllOf(HasSubstr("system time"), HasSubstr("perf_event_paranoid=1")));
  }
}

// The perf sampler follows the kernel's count for each thread. The BPF sampler has a test of its own.
TEST_P(Sampling, KeepsTrueTotalsForProcessesThatSwitchConstantly) {
  const Recording got =
      record("scorch record --sampler perf -e cpu-clock -- taskset -c 0 ./subject ping-pong 400 spawn 100");
  EXPECT_THAT(got.ms(), Within(0.1, got.cpu_ms()));
  EXPECT_THAT(got.ms({"partner;"}), Within(0.25, 380));
  std::map<int32_t, uint64_t> ns_by_process;
  for (const Sample& sample : got.profile.samples)
    ns_by_process[got.profile.threads[sample.thread].pid] += sample.weight;
  EXPECT_GT(std::count_if(ns_by_process.begin(), ns_by_process.end(),
                          [](const auto& entry) { return entry.second > 3'000'000; }),
            50);
}

TEST_P(Sampling, AddsWaitingTimeWithOffCpu) {
  const Recording got = record("scorch record --off-cpu -- ./subject heavy 100 nap 250");
  EXPECT_THAT(got.ms(), Within(0.1, got.total_ms("wall-time")));
  EXPECT_THAT(got.ms({"main;nap", "[waiting]"}), AboutMs(250));
}

TEST_P(Sampling, DoesNotCallAProfileOfWaitsEmpty) {
  EXPECT_THAT(record("scorch record --off-cpu -F 1 -- ./subject nap 100").ms({"[waiting]"}), AboutMs(100));
  EXPECT_THAT(messages_, testing::Not(HasSubstr("no samples")));
}

TEST_P(Sampling, DoesNotPassOffTheCostOfSwitchingAsWaiting) {
  const Recording got = record(R"(./subject touch ready short-naps 1000000 & await ready
    scorch record --off-cpu --call-graph fp --duration 1 -p $!)");
  EXPECT_THAT(got.ms() - got.ms({"[waiting]"}) - got.ms({"[preempted]"}), Within(0.15, got.cpu_ms()));
  EXPECT_THAT(got.ms(), Within(0.1, got.total_ms("wall-time")));
}

TEST_P(Sampling, HoldsABinaryThatIsDeletedDuringOrAfterAFloodOfProcesses) {
  const Recording got = record(R"(cp subject during; cp subject after; scorch record -- sh -c '
    ./subject flood 400; ./during nap 30 unlink during heavy 60; sleep 1.3; ./after nap 30 unlink after light 60')");
  EXPECT_THAT(got.ms({"during;", "main;first_caller;heavy"}), AboutMs(60));
  EXPECT_THAT(got.ms({"after;", "main;second_caller;light"}), AboutMs(60));
  EXPECT_EQ(got.profile.info.lost_records, 0U);
}

TEST_P(Sampling, KeepsSeveralEventsApartAndHonoursAPeriod) {
  const Recording got =
      record("scorch record -e cpu-clock/freq=999/ -e page-faults:u -c 10 -- ./subject pages 2000 heavy 100");
  ASSERT_EQ(got.profile.events.size(), 2U);
  EXPECT_THAT(got.ms({"heavy"}, 0), AboutMs(100));
  EXPECT_THAT(got.weight({"main;touch_pages"}, 1), Within(0.03, 2000));
  EXPECT_LE(got.weight({"heavy"}, 1), 10);
}

TEST_P(Sampling, FitsTheRingsToTheLockLimit) {
  const Recording got = record("ulimit -l 0; scorch record -F 99 -- ./subject heavy 200");
  EXPECT_GT(got.weight({"main;first_caller;heavy"}), 0.7 * got.weight());
}

TEST_P(Sampling, AttachesToAThousandThreadsWithinTheUsualDescriptorLimit) {
  const Recording got = record(R"(./subject thread-ms 0.5 threads 1000 & await ready
    (await scorch.data; touch go) &
    ulimit -n 1024; scorch record --sampler perf -e cpu-clock -F 4999 -p $(jobs -p | head -1))");
  std::map<int32_t, int> threads;
  for (const Sample& sample : got.profile.samples) threads[got.profile.threads[sample.thread].tid] = 1;
  EXPECT_GE(threads.size(), 1000U);
  EXPECT_GT(got.ms(), 450);
  EXPECT_GT(got.ms({"gated_worker;heavy"}), 0);
}

// Only the perf sampler gives a thread events of its own, which it might also have inherited.
TEST_P(Sampling, CountsOnceEachThreadThatStartsDuringTheAttach) {
  const Recording got = record(R"(./subject thread-ms 2 late-threads 300 & target=$!
    until [ -e ready ]; do :; done
    (await scorch.data; touch go) &
    scorch record --sampler perf -e cpu-clock -F 1999 -p $target)");
  std::map<int32_t, uint64_t> samples;
  for (const Sample& sample : got.profile.samples)
    samples[got.profile.threads[sample.thread].tid] += sample.count;
  EXPECT_GE(
      std::count_if(samples.begin(), samples.end(), [](const auto& entry) { return entry.second != 0; }),
      300 - static_cast<int64_t>(got.profile.info.lost_records));
  EXPECT_LT(std::count_if(samples.begin(), samples.end(), [](const auto& entry) { return entry.second > 6; }),
            10);
}

TEST_P(Sampling, DetachesAfterTheDurationAndLeavesTheTargetRunning) {
  for (const std::string flag : {"-p", "-t"}) {
    const Recording got = record(
        "./subject touch ready heavy 60000 & await ready; rm ready\n"
        "scorch record -e cpu-clock --duration 0.2 " +
        flag + " $! && kill -0 $!");
    EXPECT_GT(got.ms({"subject;", "main;first_caller;heavy"}), 0.7 * got.ms());
    EXPECT_THAT(got.ms(), Within(0.15, got.total_ms("task-clock")));
  }
}

class Targets : public RecordTest {};

TEST_F(Targets, WholeMachineLeavesOutIdleTime) {
  SKIP_UNLESS_ROOT();
  Recording got = record("cp subject mine; scorch record -e cpu-clock -a -g -- ./mine heavy 200 nap 100");
  EXPECT_THAT(got.ms({"mine;", "main;first_caller;heavy"}), AboutMs(200));
  EXPECT_EQ(got.ms({"do_idle"}), 0);
  got = record("scorch record -e cpu-clock -C 0 -- taskset -c 0 ./mine heavy 100");
  EXPECT_THAT(got.ms({"mine;", "heavy"}), Within(0.35, 100));
  for (const Sample& sample : got.profile.samples) ASSERT_EQ(sample.cpu, 0);
}

TEST_F(Targets, WholeMachineGivesTasksOutsideItsNamespaceNoOnesName) {
  SKIP_UNLESS_ROOT();
  if (run("unshare --pid --fork --mount-proc true").status != 0) GTEST_SKIP() << "cannot make namespaces";
  for (const std::string sampler : {"", "--sampler perf"}) {
    const Recording got = record(
        "cp subject stranger; rm -f scorch.data done\n"
        "(await scorch.data; ./stranger heavy 150; touch done) &\n"
        "unshare --pid --fork --mount-proc scorch record -a -e cpu-clock " +
        sampler + " ./subject light 50 await done");
    EXPECT_GT(got.ms({"[other pid namespace];", "[unknown]"}), 120) << sampler;
    EXPECT_EQ(got.ms({"stranger"}) + got.ms({"heavy"}), 0) << sampler;
    EXPECT_THAT(got.ms({"subject;", "light"}), AboutMs(50)) << sampler;
  }
}

TEST_F(Targets, DelaySkipsTheStart) {
  const Recording got = record("scorch record -e cpu-clock -D 300 -- ./subject light 30 nap 600 heavy 100");
  EXPECT_THAT(got.ms({"heavy"}), AboutMs(100));
  ASSERT_FALSE(got.profile.samples.empty());
  EXPECT_GE(got.profile.samples.front().time_ns, 300'000'000U);
}

TEST_F(Targets, SignalsResumeAndPause) {
  const Recording got = record(
      "scorch record -e cpu-clock -D -1 -- ./subject light 40 tell-parent 12 nap 400 heavy 100 "
      "tell-parent 10 nap 400 light 40");
  EXPECT_EQ(got.ms({"light"}), 0);
  EXPECT_THAT(got.ms(), AboutMs(100));
}

TEST_F(Targets, TheCommandIsKeptAsItMustBeTyped) {
  EXPECT_EQ(record("scorch record sh -c 'true > out'").profile.info.command, "sh -c 'true > out'");
}

TEST_F(Targets, DurationEndsACommand) {
  const Recording got = record("scorch record --duration 0.2 -- ./subject heavy 60000 touch finished");
  EXPECT_GT(got.samples(), 0U);
  EXPECT_FALSE(box_.exists("finished"));
}

TEST_F(Targets, OffCpuShowsAThreadThatSleepsThroughTheAttach) {
  const Recording got = record(
      "./subject touch ready nap 60000 & await ready; sleep 0.05\n"
      "scorch record --off-cpu --duration 0.2 -p $!");
  EXPECT_THAT(got.ms({"subject;", "[waiting]"}), Within(0.15, got.total_ms("wall-time")));
}

TEST_F(Targets, ResolvesThroughTheRootOfAnotherNamespace) {
  SKIP_UNLESS_ROOT();
  if (run("unshare --mount --pid --fork true").status != 0) GTEST_SKIP() << "cannot make namespaces";
  // Outside the namespace the same path is another program.
  const std::string contained = R"(mkdir -p inside; cp /bin/sleep inside/app
    contained() { exec "${before[@]}" unshare --mount --pid --kill-child bash -c \
      "mount -t tmpfs none inside && cp subject inside/app && exec $PWD/inside/app $1"; }
  )";
  Recording got = record(contained + "before=(scorch record --); (contained 'heavy 100')");
  EXPECT_GT(got.weight({"app;", "main;first_caller;heavy"}), 0.9 * got.weight({"app;"}));
  EXPECT_GT(got.weight({"app;"}), 0);
  got = record(contained +
               "contained 'touch ready heavy 60000' & await ready\n"
               "scorch record --duration 0.1 -p $(cat /proc/$!/task/$!/children)");
  EXPECT_GT(got.weight({"app;", "main;first_caller;heavy"}), 0.7 * got.weight());
}

class Events : public RecordTest {
 protected:
  static std::string with_tracefs(const std::string& command) {
    return "unshare --mount bash -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; " + command + "'";
  }
  bool has_tracepoint(const std::string& folder) const {
    return run(with_tracefs("test -d /sys/kernel/tracing/events/" + folder)).status == 0;
  }
};

TEST_F(Events, ModesSplitUserFromKernel) {
  SKIP_UNLESS_ROOT();
  const Recording got = record("scorch record -e cpu-clock:u,cpu-clock:k -- ./subject zeros 100 heavy 100");
  EXPECT_THAT(got.ms({}, 0), AboutMs(100));
  EXPECT_EQ(got.ms({"vfs_read"}, 0), 0);
  EXPECT_THAT(got.ms({"read_zeros"}, 1), AboutMs(100));
}

TEST_P(Sampling, OnlyAClockOfEveryModeIsMadeUpToTheCpuTime) {
  const Recording got = record("scorch record -e cpu-clock:u,task-clock -- ./subject zeros 200 heavy 100");
  EXPECT_THAT(got.ms({}, 0), AboutMs(100));
  EXPECT_THAT(got.ms({}, 1), AboutMs(300));
}

TEST_F(Events, ATracepointIsSampledEveryTime) {
  if (!has_tracepoint("sched/sched_process_fork")) GTEST_SKIP() << "needs root and tracefs";
  const Recording got =
      record(with_tracefs("scorch record -e sched:sched_process_fork -- ./subject spawn 7"));
  EXPECT_EQ(got.weight({"main", "fork"}), 7);
}

// This tracepoint counts nanoseconds, so each firing passes thousands of periods at once.
TEST_F(Events, ThrottlingIsCountedAndReported) {
  if (!has_tracepoint("sched/sched_stat_runtime")) GTEST_SKIP() << "needs root and tracefs";
  const Recording got = record(
      with_tracefs("scorch record -e sched:sched_stat_runtime -c 100 --call-graph fp ./subject heavy 50"));
  EXPECT_GT(got.profile.info.throttled_ns, 0U);
  EXPECT_THAT(messages_, HasSubstr("throttled"));
}

TEST_F(Events, ARateAboveTheMaximumIsClampedAndTheTotalStaysTrue) {
  const Recording got =
      record("scorch record --sampler perf -e cpu-clock -F 5000000 --call-graph fp -- ./subject heavy 50");
  EXPECT_THAT(messages_, HasSubstr("clamped"));
  EXPECT_LE(got.profile.events[EventId{}].frequency_hz, 100'000U);
  EXPECT_THAT(got.ms(), Within(0.15, got.total_ms("task-clock")));
}

TEST_F(Events, LostRecordsAreCountedAndTheirTimeIsKept) {
  const Recording got = record(
      "scorch record --sampler perf -e cpu-clock -m 512K -- ./subject nap 50 tell-parent 19 heavy 150 "
      "tell-parent 18 nap 50 "
      "light 20");
  EXPECT_THAT(static_cast<double>(got.profile.info.lost_records), testing::Gt(100));
  EXPECT_THAT(messages_, HasSubstr("records were lost"));
  EXPECT_THAT(got.ms(), Within(0.1, got.cpu_ms()));
}

TEST_F(Events, AProgramThatStartsWhileTheRingIsFullIsStillNamed) {
  const Recording got =
      record(R"(cp subject late; scorch record --sampler perf -e cpu-clock -m 128K -- sh -c '
    kill -STOP $PPID; ./subject heavy 20; exec ./late tell-parent 18 light 300')");
  EXPECT_GT(got.profile.info.lost_records, 0U);
  EXPECT_GT(got.weight({"late;", "main;second_caller;light"}), 0);
}

// These need no perf events, so they run everywhere.
class Fallback : public AnyUserTest {
  void SetUp() override { box_.copy_in(build_path("tests/record_cli/subject")); }
};
FOR_EACH_USER(Fallback);

TEST_P(Fallback, SamplesThreadsAndChildrenByTheirCpuTime) {
  const Recording got = record(
      "touch go; ./subject no-perf scorch record -- sh -c "
      "'./subject nap 100 light 100; ./subject thread-ms 150 threads 2'");
  EXPECT_THAT(messages_, testing::ContainsRegex("sampling with ptrace[^\n]*seccomp[^\n]*--cap-add"));
  EXPECT_THAT(got.ms({"subject;", "main;second_caller;light"}), AboutMs(100));
  EXPECT_THAT(got.ms({"gated_worker;heavy"}), AboutMs(300));
  EXPECT_LT(got.ms({"nap"}), 5);
  EXPECT_THAT(got.ms(), Within(0.1, got.cpu_ms()));
}

TEST_P(Fallback, PassesOnSignalsStopsAndTheExitStatus) {
  const std::string record = "./subject no-perf scorch record -q -- ";
  if (kHostArch == Arch::X86_64) {
    EXPECT_EQ(run(record + "./subject transparent").status, 0);
  }
  EXPECT_EQ(run(record + "./subject heavy 10 raise 11").status, 139);
  EXPECT_EQ(run(record + "./missing").status, 127);
  EXPECT_EQ(run(record + R"(sh -c 'echo $$ >p; mv p pid; kill -STOP $$; touch woke; exit 7' &
    await pid; sleep 0.2; [ -e woke ] && exit 1
    while kill -CONT $(cat pid); do sleep 0.02; done; wait $!)")
                .status,
            7);
}

// LeakSanitizer itself needs ptrace.
TEST_P(Fallback, SaysWhyWhenItCannotStandIn) {
  for (const char* script :
       {"./subject no-perf scorch record -p $$", "./subject no-perf scorch record -e page-faults touch ran",
        "LSAN_OPTIONS=detect_leaks=0 ./subject no-perf-or-ptrace scorch record touch ran"}) {
    const Result result = run(script);
    EXPECT_EQ(result.status, 125) << script;
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr("seccomp"), HasSubstr("--cap-add")));
    EXPECT_FALSE(box_.exists("ran") || box_.exists("scorch.data"));
  }
}

TEST_P(Fallback, DoctorFindsTheFilter) {
  const Result filtered = run("./subject no-perf scorch doctor");
  EXPECT_EQ(filtered.status, 0);
  EXPECT_THAT(filtered.out,
              testing::AllOf(testing::ContainsRegex("no +seccomp"), HasSubstr("docker run --cap-add"),
                             testing::ContainsRegex("ok +ptrace")));
  EXPECT_EQ(run("LSAN_OPTIONS=detect_leaks=0 ./subject no-perf-or-ptrace scorch doctor").status, 1);
}

TEST_P(Sampling, DoctorAndRecordAgreeOnTheWholeMachine) {
  const std::string report = run("scorch doctor").out;
  for (const char* topic :
       {"paranoid", "capabilities", "seccomp", "hardware counters", "kernel symbols", "mlock", "ptrace"})
    EXPECT_THAT(report, HasSubstr(topic));
  const Result whole = run("scorch record -a --raw true");
  if (whole.status == 0) {
    EXPECT_THAT(report, testing::ContainsRegex("ok +whole machine"));
    return;
  }
  EXPECT_EQ(whole.status, 125);
  for (const std::string& text : {report, whole.err})
    EXPECT_THAT(text, HasSubstr("kernel.perf_event_paranoid=0"));
}

}  // namespace
}  // namespace scorch::test
