// Neither a store that fails nor a kill of scorch loses or doubles a slice.

#include <future>
#include <sstream>

#include "scorch/base/files.h"
#include "scorch/base/folder.h"
#include "scorch/base/text.h"
#include "scorch/profile/profile_file.h"
#include "server.h"

namespace scorch::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Outage : public StoreTest {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_PERF();
    StoreTest::SetUp();
  }

  // Of each finished file p.NNNNNN that has weight.
  std::multiset<uint64_t> totals_on_disk() const {
    std::multiset<uint64_t> totals;
    for (const std::string& name : folder_entries(box_.path())) {
      if (name.starts_with("p.") && name.size() == 8)
        totals.insert(total_of(read_profile(as_bytes(box_.read(name)))));
    }
    totals.erase(0);
    return totals;
  }

  std::multiset<uint64_t> totals_in_store(const std::string& label) const {
    std::istringstream lines(
        server_.sql("SELECT sum(arraySum(weights)) FROM profiles.scorch_samples FINAL "
                    "WHERE has(labels, '" +
                    label + "') GROUP BY slice"));
    return {std::istream_iterator<uint64_t>(lines), {}};
  }

  void await_slices(size_t more) const {
    const size_t wanted = totals_on_disk().size() + more;
    for (int tries = 0; tries < 3000 && totals_on_disk().size() < wanted; ++tries) ::usleep(10'000);
    ASSERT_GE(totals_on_disk().size(), wanted);
  }

  void send_what_waits() const { ASSERT_EQ(run("scorch record -q -o /dev/null --push $URL true").status, 0); }
};

TEST_F(Outage, KillingTheServerAndScorchInTheMiddleOfPushesLosesAndDoublesNothing) {
  constexpr size_t kKills = 3;
  server_.start();
  for (size_t round = 0; round < kKills; ++round) {
    auto recording = std::async(std::launch::async, [&] {
      return run(
          "rm -f stop; ./subject heavy 60000 & app=$!; "
          "scorch record -e cpu-clock -p $app --rotate 0.1 -o p --push $URL --label run=killed & "
          "until [ -e stop ]; do sleep 0.01; done; kill -9 $! $app; wait");
    });
    await_slices(3);
    server_.kill();
    await_slices(3);
    server_.start();
    await_slices(round);
    box_.write("stop", "");
    EXPECT_THAT(recording.get().err, HasSubstr("slices wait on disk"));
  }
  for (int tries = 0; tries < 10 && !run("find spool -name '*.slice'").out.empty(); ++tries)
    send_what_waits();

  // A kill can come after a slice is set aside for the store, and before its file is written.
  const auto on_disk = totals_on_disk(), in_store = totals_in_store("run=killed");
  EXPECT_TRUE(std::includes(in_store.begin(), in_store.end(), on_disk.begin(), on_disk.end()));
  EXPECT_LE(in_store.size(), on_disk.size() + kKills);
  const uint64_t total = total_of(read("?run=killed"));
  ASSERT_EQ(run("for slice in p.??????; do scorch push -i $slice --to $URL || exit; done").status, 0);
  EXPECT_EQ(total_of(read("?run=killed")), total);
}

TEST_F(Outage, TheSliceThatAKillInterruptsIsSentByTheNextRun) {
  server_.start();
  EXPECT_EQ(run("scorch record -e cpu-clock --rotate 60 --push $URL --label run=killed "
                "./subject heavy 100 nap 1500 tell-parent 9")
                .status,
            137);
  EXPECT_EQ(run("ls").out, "spool\nsubject\n");
  send_what_waits();
  EXPECT_THAT(run("scorch export --format folded -i $URL --where run=killed").out,
              HasSubstr("main;first_caller;heavy"));
  EXPECT_EQ(run("find spool -type f").out, "");
}

TEST_F(Outage, AStoreThatNeverAnswersHoldsUpNeitherSamplingNorTheEnd) {
  const SilentPort silent;
  const Result result =
      run(formatted("timeout -s KILL 25 scorch record -e cpu-clock --rotate 0.1 -o p --push "
                    "clickhouse://127.0.0.1:{}/p ./subject heavy 600 exit 7",
                    silent.number));
  EXPECT_EQ(result.status, 7);
  EXPECT_GE(totals_on_disk().size(), 5U);
  EXPECT_THAT(result.err, HasSubstr(formatted("{} slices not sent", trim(run("ls p.* | wc -l").out))));
}

TEST_F(Outage, PastTheBoundTheOldestAreDroppedAndReported) {
  const Result result =
      run("SCORCH_SPOOL_MB=0.02 scorch record -e cpu-clock --rotate 0.1 --push $URL ./subject heavy 1000");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, AllOf(HasSubstr("dropped the oldest"), HasSubstr("not sent")));
  EXPECT_LE(std::stoi(run("cat spool/*/* | wc -c").out), 0.02 * (1 << 20) + 8192);
}

TEST_F(Outage, TheServicesCommandWorksWithItsCapabilitiesAlone) {
  SKIP_UNLESS_ROOT();
  if (std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid").value()) > 2)
    GTEST_SKIP() << "kernel.perf_event_paranoid refuses all but CAP_SYS_ADMIN";
  server_.start();
  box_.copy_in(source_path("scripts/systemd/scorch.service"));
  const Result result = run(R"sh(setting() { sed -n "s/^$1=//p" scorch.service; }
    caps=$(setting AmbientCapabilities | sed 's/CAP_/+/g; s/ /,/g' | tr A-Z a-z)
    mkdir -m 700 private; cp subject private; private/subject zeros 60000 & reader=$!; private/subject heavy 60000 &
    export SCORCH_STORE=$URL SCORCH_OPTIONS='--duration 2 --label service=web'
    setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps "$caps" --ambient-caps "$caps" \
      bash -c "$(setting ExecStart)"; status=$?; kill $! $reader; exit $status)sh");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(run("scorch export --format folded -i $URL --where process=subject").out,
              AllOf(HasSubstr("main;first_caller;heavy"), HasSubstr("vfs_read")));
}

}  // namespace
}  // namespace scorch::test
