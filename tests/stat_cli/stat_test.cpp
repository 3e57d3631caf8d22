#include <gmock/gmock.h>

#include <algorithm>

#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// About 20,000 page faults and 300 sleeps, in a child process.
constexpr std::string_view kWork =
    "sh -c 'python3 -Sc \"import mmap, time\nm = mmap.mmap(-1, 20000 * "
    "mmap.PAGESIZE)\nm.madvise(mmap.MADV_NOHUGEPAGE)\n"
    "m[::mmap.PAGESIZE] = bytes(20000)\nsum(range(10**7))\nfor _ in range(300): time.sleep(0.0005)\"; true'";

class Stat : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_PERF(); }

  // The count of an event in the output of -x, with or without :u.
  static double count(std::string_view output, const std::string& event) {
    for (const std::string_view line : split(output, '\n')) {
      const auto cells = split(line, ',');
      if (cells.size() > 2 && (cells[2] == event || cells[2] == event + ":u"))
        return std::stod(std::string{cells[0]});
    }
    ADD_FAILURE() << event << " is not in:\n" << output;
    return 0;
  }
  static int paranoid() { return std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid").value()); }

  Sandbox box;
};

TEST_F(Stat, PrintsTheDefaultTableAndLeavesTheCommandsStreamsAndStatus) {
  const Result result = box.run("echo in | scorch stat sh -c 'cat; exit 7'");
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.out, "in\n");
  for (const char* part :
       {"stats for 'sh -c cat; exit 7'", "msec task-clock", "CPUs utilized", "context-switches",
        "cpu-migrations", "page-faults", "stalled-cycles-backend", "branch-misses", "seconds time elapsed",
        "seconds user", "seconds sys", "KiB peak RSS"})
    EXPECT_THAT(result.err, HasSubstr(part));
  EXPECT_EQ(box.run("scorch stat sh -c 'kill -9 $$'").status, 137);
  EXPECT_EQ(box.run("scorch stat ./missing").status, 127);
  EXPECT_EQ(box.run("scorch stat /").status, 126);
}

TEST_F(Stat, RefusesWrongUsageBeforeRunningAnything) {
  const std::pair<const char*, const char*> expected[] = {{"-e cycels", "did you mean: cycles"},
                                                          {"-M Sumary", "did you mean: Summary"},
                                                          {"-x, -j", "choose one"},
                                                          {"-r 2 -I 10", "combined"},
                                                          {"-I 0", "1 millisecond"},
                                                          {"-C 8000", "not online"},
                                                          {"-p 4194304", "no process"},
                                                          {"-o no/folder", "cannot write"},
                                                          {"--definitions none.json", "none.json"}};
  for (const auto& [options, message] : expected) {
    const Result result = box.run(formatted("scorch stat {} touch ran", options));
    EXPECT_EQ(result.status, 125) << options;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
  EXPECT_FALSE(box.exists("ran"));
}

// Both count the very same run, so load on the machine cannot part them.
TEST_F(Stat, AgreesWithPerf) {
  SKIP_WITHOUT_PROGRAM("perf");
  SKIP_WITHOUT_PROGRAM("python3");
  const Result result = box.run(formatted(R"(
      mkfifo go; (read <go; exec {}) & pid=$!
      counting() {{ until ls -l /proc/$1/fd | grep -q perf_event; do sleep 0.02; done; }}
      perf stat -x, -o perf.csv -e task-clock,faults,cs -p $pid & peer=$!
      scorch stat -x, -o scorch.csv -e task-clock,faults,cs -p $pid & ours=$!
      counting $peer; counting $ours; sleep 0.5; echo >go; wait $pid; kill -INT $peer; wait $peer; wait $ours)",
                                          kWork));
  ASSERT_EQ(result.status, 0) << result.err;
  for (const char* event : {"task-clock", "faults", "cs"}) {
    const double peer = count(box.read("perf.csv"), event);
    if (peer == 0) continue;  // perf's switches without privilege
    EXPECT_NEAR(count(box.read("scorch.csv"), event), peer, 0.03 * peer) << event;
  }
}

TEST_F(Stat, CountsChildrenAndTrueSwitchesWithOrWithoutPrivilege) {
  SKIP_WITHOUT_PROGRAM("python3");
  if (paranoid() > 2) GTEST_SKIP() << "ordinary users may not count here";
  for (const User user : {User::Current, User::Ordinary}) {
    const std::string counts =
        box.run(formatted("scorch stat -x, -e faults,cs,cs:u,migrations {}", kWork), user).err;
    EXPECT_THAT(count(counts, "faults"), AllOf(testing::Gt(20'000), testing::Lt(40'000)));
    EXPECT_GE(count(counts, "cs"), 300);
    EXPECT_EQ(count(counts, "cs:u"), count(counts, "cs"));
    EXPECT_LE(count(counts, "migrations"), count(counts, "cs") + 5);
  }
  EXPECT_LT(count(box.run(formatted("scorch stat -x, -i -e faults {}", kWork)).err, "faults"), 1000);
}

TEST_F(Stat, ExplainsWhatAnOrdinaryUserMayNotCount) {
  if (paranoid() != 2) GTEST_SKIP() << "needs kernel.perf_event_paranoid at 2";
  const Result all = box.run("scorch stat -a touch ran", User::Ordinary);
  EXPECT_EQ(all.status, 125);
  EXPECT_THAT(all.err, HasSubstr("perf_event_paranoid is 2"));
  EXPECT_FALSE(box.exists("ran"));
  EXPECT_THAT(box.run("scorch stat -e faults,minor-faults:k true", User::Ordinary).err,
              AllOf(ContainsRegex("[0-9] +faults:u"), ContainsRegex("<not supported> +minor-faults:k"),
                    HasSubstr("leave out the kernel")));
}

TEST_F(Stat, EndsWithTheAttachedTaskWhoseIdlenessIsATrueZero) {
  for (const char* option : {"--pid", "-t"}) {
    const Result result = box.run(formatted("sleep 0.6 & scorch stat -e major-faults {} $!", option));
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, ContainsRegex("id '[0-9]+':\n\n +0 +major-faults"));
  }
}

TEST_F(Stat, CountsTheWholeSystemUntilInterrupted) {
  if (!is_root() && paranoid() > 0) GTEST_SKIP() << "needs root";
  const Result bare = box.run(
      "scorch stat & until ls -l /proc/$!/fd | grep -q perf_event; do sleep 0.02; done; sleep 0.1; kill -INT "
      "$!; wait $!");
  EXPECT_EQ(bare.status, 0);
  EXPECT_THAT(bare.err, AllOf(HasSubstr("'system wide'"), HasSubstr("cpu-clock")));
  const std::string one = box.run("scorch stat -x, -C 0 -e cpu-clock,duration_time sleep 0.5").err;
  EXPECT_NEAR(count(one, "cpu-clock"), count(one, "duration_time") / 1e6, 100);
  EXPECT_THAT(box.run("scorch stat -M Summary --metric-only -a sleep 0.1").err,
              ContainsRegex("Instructions +CLKS +IPC +CPU_Utilization .*[01]\\.[0-9]{3}"));
}

TEST_F(Stat, RepeatsWithPerfsColumnsAndKeysInAnyLocale) {
  const Result csv = box.run(
      "LC_ALL=de_DE.UTF-8 scorch stat -r 3 -B -x, -e task-clock,software/config=999/, -o out sh -c 'echo "
      ">>runs'");
  EXPECT_EQ(box.read("runs"), "\n\n\n");
  EXPECT_THAT(box.read("out"),
              testing::MatchesRegex(
                  "[0-9]+\\.[0-9]{2},msec,task-clock(:u)?,[0-9.]+%,[0-9]+,100.00,[0-9.]+,CPUs utilized\n"
                  "<not supported>,,software/config=999/,0.00%,0,100.00,,\n"));
  EXPECT_THAT(csv.err, HasSubstr("software/config=999/: not supported: this kernel has no such event"));
  EXPECT_THAT(box.run("scorch stat -r 3 -e faults true").err,
              AllOf(HasSubstr("(3 runs)"), ContainsRegex("faults.*\\( \\+- +[0-9.]+% \\)")));

  SKIP_WITHOUT_PROGRAM("python3");
  EXPECT_EQ(box.run("scorch stat -j -r 2 true 2>&1 | python3 -c 'import json, sys; print(*[json.loads(l) for "
                    "l in sys.stdin][0])'")
                .out,
            "counter-value unit event variance event-runtime pcnt-running metric-value metric-unit\n");
}

TEST_F(Stat, PrintsIntervalsAsTheyPassAndTheyAddUp) {
  const Result result = box.run(
      "scorch stat -I 50 -x, -e duration_time -o out sh -c 'until [ $(wc -l <out) -ge 3 ]; do sleep 0.02; "
      "done'");
  EXPECT_EQ(result.status, 0);
  const std::string lines = box.read("out");
  double sum_seconds = 0;
  for (const std::string_view line : split(trim(lines), '\n')) {
    sum_seconds += std::stod(std::string{split(line, ',').at(1)}) / 1e9;
    EXPECT_NEAR(std::stod(std::string{line}), sum_seconds, 1e-6);
  }
  EXPECT_GE(sum_seconds, 0.15);
  EXPECT_EQ(box.run("scorch stat --timeout 50 sleep 100").status, 0);
}

TEST_F(Stat, ShowsTheRestOfAGroupWhenOneMetricLacksAnEvent) {
  box.write("mine.json", R"([
      {"MetricName": "doubled", "MetricExpr": "page\\-faults / 50", "MetricGroup": "Mine", "ScaleUnit": "100%", "BriefDescription": "Twice"},
      {"MetricName": "hopeless", "MetricExpr": "faults / no.such", "MetricGroup": "Mine"}])");
  const Result result = box.run("scorch stat --definitions mine.json -M mine -x, true");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr(formatted(",{:.3f},%  doubled\n", 2 * count(result.err, "page-faults"))));
  EXPECT_THAT(result.err, HasSubstr(",,hopeless (lacks no.such)\n"));
  EXPECT_THAT(box.run("scorch list metricgroup --definitions mine.json").out,
              HasSubstr("Mine:\n  doubled\n       [Twice]\n  hopeless  <not supported> lacks no.such\n"));
}

TEST_F(Stat, KnowsModelSpecificNamesAndMetricsOnAnyMachine) {
  const Result result = box.run("scorch stat -e fp_comp_ops_exe.sse_scalar_single,faults -M GFLOPs true");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, AllOf(HasSubstr("GFLOPs"), ContainsRegex("[0-9] +faults")));
  const std::string groups = box.run("scorch list metricgroup").out;
  for (const char* name :
       {"Summary:", "FLOPS:", "DSB:", "Frontend:", "Frontend_Bandwidth:", "Memory_BW:", "Branches:",
        "Caches:", "TopdownL1:", "IFetch_Line_Utilization", "  Page_Fault_Rate\n"})
    EXPECT_THAT(groups, HasSubstr(name));
  EXPECT_THAT(box.run("scorch list sw").out,
              AllOf(HasSubstr("page-faults OR faults"), Not(HasSubstr("cycles"))));
  EXPECT_EQ(box.run("scorch list nothing-like-it").status, 2);
}

TEST_F(Stat, CountsTracepoints) {
  SKIP_UNLESS_ROOT();
  if (box.run("unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; test -d "
              "/sys/kernel/tracing/events/sched'")
          .status != 0)
    GTEST_SKIP() << "cannot mount tracefs";
  const Result result = box.run(
      "unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; scorch list tracepoint; "
      "scorch stat -x, -e sched:sched_process_fork sh -c \"(:); (:); (:); :\"'");
  EXPECT_THAT(result.out, HasSubstr("sched:sched_switch"));
  EXPECT_EQ(count(result.err, "sched:sched_process_fork"), 3);
}

}  // namespace
}  // namespace scorch::test
