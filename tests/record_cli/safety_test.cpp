// Whatever goes wrong, what was recorded, and what was there before, is kept.

#include <csignal>
#include <sstream>

#include "recording.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

class Safety : public RecordTest {};

TEST_F(Safety, BadInputNamesItsCauseAndLeavesThePreviousProfileAlone) {
  ASSERT_EQ(run("scorch record true").status, 0);
  const std::string previous = box_.read("scorch.data");
  box_.write("plain", "not executable");
  const struct {
    const char* arguments;
    int status;
    const char* message;
  } cases[] = {
      {"-- no-such-command", 127, "command not found"},
      {"-- subject", 127, "write ./subject"},
      {"-- ./plain", 126, "Permission denied"},
      {"", 125, "nothing to record"},
      {"-e cpu-clok touch ran", 125, "cpu-clock"},
      {"-e duration_time touch ran", 125, "not sampled"},
      {"-F 0 touch ran", 125, "at least 1"},
      {"-F 9 -c 9 touch ran", 125, "one of them"},
      {"-m 9X touch ran", 125, "512K"},
      {"--call-graph lbr touch ran", 125, "fp, dwarf"},
      {"--off-cpu -e page-faults touch ran", 125, "needs a clock"},
      {"-p 4194305", 125, "no process 4194305"},
      {"-p $$ -a", 125, "one kind of target"},
      {"--keep 2 touch ran", 125, "needs --rotate"},
      {"-o missing/out touch ran", 125, "No such file"},
      {"-o . touch ran", 125, "folder"},
      {"--flame missing/f.svg touch ran", 125, "No such file"},
      {"--flame ./scorch.data touch ran", 125, "same file"},
  };
  for (const auto& [arguments, status, message] : cases) {
    const Result result = run(std::string("scorch record ") + arguments);
    EXPECT_EQ(result.status, status) << arguments;
    EXPECT_THAT(result.err, HasSubstr(message)) << arguments;
  }
  EXPECT_EQ(run("ls").out, "plain\nscorch.data\nsubject\n");
  EXPECT_EQ(box_.read("scorch.data"), previous);
}

TEST_F(Safety, ARunWithNoSamplesHasTotalsAReasonAndTheCommandsStatus) {
  ASSERT_EQ(run("scorch record true").status, 0);
  const std::string previous = box_.read("scorch.data");
  const Result result = run("scorch record -e cpu-clock -F 1 -- ./subject exit 3");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("no samples"));
  EXPECT_GT(read().total("wall-time"), 0);
  EXPECT_EQ(box_.read("scorch.data.old"), previous);
}

TEST_F(Safety, TheCommandKeepsItsStreamsLimitsAndSignals) {
  const std::string show = "env --list-signal-handling bash -c 'cat; ls /proc/self/fd; ulimit -Sn' <<<input";
  const std::string setting = "ulimit -Sn 300; env --ignore-signal=HUP,INT --block-signal=CHLD ";
  const Result alone = run(setting + show), recorded = run(setting + "scorch record -q -- " + show);
  EXPECT_EQ(recorded.out, alone.out);
  EXPECT_THAT(alone.err, HasSubstr("BLOCK"));
  EXPECT_EQ(recorded.err, alone.err);
}

TEST_F(Safety, ACrashGivesAProfileAndItsStatus) {
  EXPECT_EQ(run("scorch record -e cpu-clock -- ./subject heavy 80 raise 11").status, 139);
  EXPECT_THAT(read().ms({"main;first_caller;heavy"}), AboutMs(80));
}

TEST_F(Safety, EachStopSignalGivesAFullProfile) {
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    const Result result =
        run("env --default-signal scorch record -e cpu-clock -- ./subject heavy 80 tell-parent " +
            std::to_string(signal) + " nap 60000");
    EXPECT_EQ(result.status, 128 + signal);
    const Recording got = read();
    EXPECT_THAT(got.ms({"heavy"}), AboutMs(80));
    EXPECT_THAT(got.warnings, testing::IsEmpty());
    EXPECT_GT(got.total("user-time"), 0);
  }
}

TEST_F(Safety, AfterAKillAllButTheLastSecondReadsWithEveryReader) {
  EXPECT_EQ(run("scorch record -e cpu-clock -- ./subject zeros 100 heavy 200 nap 1000 tell-parent 9").status,
            137);
  const Recording got = read();
  EXPECT_THAT(got.ms({"main;first_caller;heavy"}), AboutMs(200));
  EXPECT_THAT(got.ms(), AboutMs(300));
  if (sees_kernel()) {
    EXPECT_GT(got.ms({"vfs_read"}), 50);
  }
  EXPECT_EQ(run("stat -c %a scorch.data").out, "600\n");
  for (const char* reader : {"report", "script", "export --format folded", "annotate heavy",
                             "flame -o - | grep -o '<svg' && echo heavy"}) {
    const Result result = run(std::string("scorch ") + reader);
    EXPECT_THAT(result.out, HasSubstr("heavy")) << reader;
    EXPECT_NE(result.err, "") << reader;
  }
}

TEST_F(Safety, AFileSizeLimitKeepsWhatWasWrittenAndLetsTheCommandFinish) {
  // The first second fits, and the thousands of samples after it do not.
  const Result result =
      run("ulimit -f 20; scorch record -e cpu-clock -F 9999 -- ./subject heavy 10 nap 1100 spawn 150 touch "
          "finished");
  EXPECT_EQ(result.status, 125);
  EXPECT_THAT(result.err, testing::AllOf(HasSubstr("File too large"), HasSubstr("is kept")));
  EXPECT_TRUE(box_.exists("finished"));
  EXPECT_GT(read().ms({"heavy"}), 5);
}

TEST_F(Safety, AFullDiskKeepsWhatWasWritten) {
  SKIP_UNLESS_ROOT();
  if (run("unshare --mount true").status != 0) GTEST_SKIP() << "cannot make a mount namespace";
  const Result result = run(R"(mkdir disk; unshare --mount bash -c 'mount -t tmpfs -o size=256k none disk
    scorch record -e cpu-clock -o disk/out -- sh -c "./subject heavy 50 nap 1100; cat /dev/zero >disk/fill; ./subject spawn 100"
    status=$?; cp disk/out scorch.data; exit $status')");
  EXPECT_EQ(result.status, 125);
  EXPECT_THAT(result.err, HasSubstr("is kept"));
  EXPECT_THAT(read().ms({"heavy"}), AboutMs(50));
}

TEST_F(Safety, ASecondRecorderOnTheSameOutputIsTurnedAway) {
  const Recording got =
      record(R"(scorch record -e cpu-clock -- ./subject heavy 50 touch ready await go & await ready
    scorch record -o ./scorch.data touch ran; [ $? = 125 ] && scorch record -q -o other touch go && wait $!)");
  EXPECT_THAT(messages_, HasSubstr("another scorch is recording"));
  EXPECT_FALSE(box_.exists("ran"));
  EXPECT_THAT(got.ms({"heavy"}), AboutMs(50));
}

TEST_F(Safety, ACommandThatDeletesTheOutputStillGetsItsProfile) {
  EXPECT_THAT(record("scorch record -e cpu-clock ./subject await scorch.data unlink scorch.data heavy 50")
                  .ms({"heavy"}),
              AboutMs(50));
}

TEST_F(Safety, RootFollowsNoSymlinkOfAnotherUser) {
  SKIP_UNLESS_ROOT();
  box_.write("precious", "untouched");
  ASSERT_EQ(box_.run("for name in scorch.data scorch.data.old f.svg r.000001; do ln -s precious $name; done",
                     User::Ordinary)
                .status,
            0);
  EXPECT_GT(record("scorch record --flame f.svg ./subject heavy 20 && scorch record --rotate 9 -o r true")
                .samples(),
            0U);
  EXPECT_EQ(box_.read("precious"), "untouched");
}

TEST_F(Safety, RootReadsNoJitMapThroughAnotherUsersSymlink) {
  SKIP_UNLESS_ROOT();
  const auto weight_named_after = [this](const std::string& planting) {
    return record("scorch record sh -c './subject jit 40 & wait; map=/tmp/perf-$!.map; echo $map >where; " +
                  planting + "' && rm $(cat where)")
        .weight({"count_down"});
  };
  EXPECT_GT(weight_named_after("cp jit.map $map"), 0);
  EXPECT_EQ(weight_named_after("ln -s $PWD/jit.map $map; chown -h 65534 $map"), 0);
}

TEST_F(Safety, AnotherUsersProcessIsRefusedByName) {
  SKIP_UNLESS_ROOT();
  const Result result = box_.run("scorch record -p " + std::to_string(::getpid()), User::Ordinary);
  EXPECT_EQ(result.status, 125);
  EXPECT_THAT(result.err, testing::ContainsRegex("(belongs to user 0|paranoid).*\n.*run as root"));
}

TEST_F(Safety, AStreamGetsTheProfileAndNotTheCommandsOutput) {
  for (const std::string raw : {"", "--raw"}) {
    const Recording got =
        record("scorch record -o - " + raw + " sh -c 'echo chatter; ./subject heavy 30' | cat >scorch.data");
    EXPECT_GT(got.weight({"heavy"}), 0);
    EXPECT_THAT(messages_, HasSubstr("chatter"));
  }
  EXPECT_EQ(run("scorch record -o /dev/null true && test -c /dev/null").status, 0);
}

class Rotating : public RecordTest {
 protected:
  std::vector<Recording> slices() const {
    std::vector<Recording> all;
    std::istringstream names(run("ls out/*").out);
    for (std::string name; names >> name;) {
      EXPECT_THAT(name, testing::MatchesRegex("out/p\\.[0-9]{6}"));
      all.push_back(read(name));
    }
    return all;
  }
};

TEST_F(Rotating, SlicesStandAloneWithNoGapAndNoDoubleCount) {
  ASSERT_EQ(
      run("mkdir out; scorch record --off-cpu --rotate 0.2 -o out/p ./subject heavy 450 nap 450; rm subject")
          .status,
      0);
  const std::vector<Recording> all = slices();
  ASSERT_GE(all.size(), 4U);
  double heavy_ms = 0, nap_ms = 0, all_ms = 0, wall_ms = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    heavy_ms += all[i].ms({"subject;", "main;first_caller;heavy"}) - all[i].ms({"heavy", "[preempted]"});
    nap_ms += all[i].ms({sees_kernel() ? "main;nap" : "subject;", "[waiting]"});
    all_ms += all[i].ms();
    wall_ms += all[i].total_ms("wall-time");
    if (i == 0) continue;
    const RunInfo& before = all[i - 1].profile.info;
    EXPECT_EQ(all[i].profile.info.start_clock_ns, before.start_clock_ns + before.duration_ns);
  }
  EXPECT_THAT(heavy_ms, AboutMs(450));
  EXPECT_THAT(nap_ms, AboutMs(450));
  EXPECT_THAT(all_ms, Within(0.05, wall_ms));
}

TEST_F(Rotating, KeepsOnlyTheNewestAndGoesOnFromAnEarlierRun) {
  ASSERT_EQ(run("mkdir out; scorch record --rotate 0.1 --keep 2 -o out/p ./subject nap 450").status, 0);
  EXPECT_EQ(slices().size(), 2U);
  EXPECT_FALSE(box_.exists("out/p.000001"));
  const std::string before = run("cksum out/*").out;
  ASSERT_EQ(run("scorch record --rotate 9 -o out/p true").status, 0);
  EXPECT_EQ(slices().size(), 3U);
  EXPECT_THAT(run("cksum out/*").out, testing::StartsWith(before));
}

}  // namespace
}  // namespace scorch::test
