#include <gmock/gmock.h>

#include "scorch/base/format.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class ViewsOfARecording : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_PERF();
    box.copy_in(source_path("tests/views_cli/programs/two_loops.c"));
    ASSERT_EQ(box.run("cc -O2 -g -Wl,--build-id two_loops.c -o app").status, 0);
  }

  void record(const std::string& file, int varying_ms, int steady_ms) const {
    const Result result = box.run(formatted("scorch record -q -e task-clock -F 3000 -o {} -- ./app {} {}",
                                            file, varying_ms, steady_ms));
    ASSERT_EQ(result.status, 0) << result.err;
  }

  Sandbox box;
};

TEST_F(ViewsOfARecording, AnnotateFindsTheHotLineAndItsInstruction) {
  record("scorch.data", 200, 20);
  const std::string source = box.run("scorch annotate varying").out;
  EXPECT_THAT(source, ContainsRegex("\n *([89][0-9]\\.[0-9]|100|>99.9)%[^\n]*// the hot line\n"));
  EXPECT_THAT(source, ContainsRegex("inlined divide at two_loops.c:15: +for "));
  EXPECT_THAT(source, Not(HasSubstr("warning")));
  EXPECT_THAT(box.run("scorch annotate varying --asm --all").out,
              ContainsRegex("two_loops.c:15 +for [^\n]*\n([^:\n]*\n)*[^\n]* u?div "));
  EXPECT_THAT(box.run("scorch annotate divide").out, ContainsRegex("% +15 +for "));
  EXPECT_THAT(box.run("scorch report --by line --no-inline -n 1").out, HasSubstr("two_loops.c:21  varying"));
}

TEST_F(ViewsOfARecording, AnnotateSaysWhatHasChanged) {
  record("scorch.data", 100, 0);
  box.run("mkdir old; cp -p app two_loops.c old; sed -i s/100000/99999/ two_loops.c");
  EXPECT_THAT(box.run("scorch annotate varying").out,
              HasSubstr("two_loops.c is newer than the build that ran"));

  box.run("cc -O2 -g -Wl,--build-id two_loops.c -o app");
  Result result = box.run("scorch annotate varying --asm");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("app has changed since the recording"));

  box.run("rm app two_loops.c");
  EXPECT_THAT(box.run("scorch annotate varying").out,
              testing::AllOf(HasSubstr("app is missing"), HasSubstr("two_loops.c is missing")));
  result = box.run("scorch annotate varying --asm --symfs old --source old");
  EXPECT_THAT(result.out, HasSubstr("// the inlined line"));
  EXPECT_THAT(result.out, Not(HasSubstr("warning")));
}

TEST_F(ViewsOfARecording, AnnotateTrustsALaterCheckoutThatGivesTheSameBuild) {
  record("scorch.data", 100, 0);
  const Result result =
      box.run("touch two_loops.c; cc -O2 -g -Wl,--build-id two_loops.c -o app; scorch annotate varying");
  EXPECT_THAT(result.out, HasSubstr("// the hot line"));
  EXPECT_THAT(result.out, Not(HasSubstr("warning")));
}

TEST_F(ViewsOfARecording, TheGatePassesTwentyUnchangedPairsAndFailsEverySlowdown) {
  constexpr int kPairs = 20, kSlowRuns = 4;
  for (int run = 0; run <= kPairs; ++run) record(formatted("same{}", run), 120, 80);
  for (int run = 0; run < kSlowRuns; ++run) record(formatted("slow{}", run), 180, 80);
  for (int pair = 0; pair < kPairs; ++pair) {
    const Result same = box.run(formatted("scorch diff same{} same{} --fail-above 10", pair, pair + 1));
    EXPECT_EQ(same.status, 0) << same.out << same.err;
    const Result slow =
        box.run(formatted("scorch diff same{} slow{} --fail-above 10", pair, pair % kSlowRuns));
    EXPECT_EQ(slow.status, 3) << slow.out << slow.err;
  }
}

TEST_F(ViewsOfARecording, StaticFunctionsOfOneNameAreTwoRows) {
  const Result result = box.run(R"(for name in first second; do
      echo "static __attribute__((noinline)) void helper(void) { for (volatile int i = 0; i < 30000000; ++i) {} }
            void $name(void) { helper(); }" > $name.c
    done
    echo 'void first(void), second(void); int main(void) { first(); second(); }' > main.c
    cc -O1 -g main.c first.c second.c -o twins && scorch record -q -F 999 -- ./twins &&
      scorch report && scorch report --callers 'helper (second.c)')");
  EXPECT_THAT(result.out,
              testing::AllOf(HasSubstr("helper (first.c)\n"), ContainsRegex("callers:\n[^\n]* second\n\n")))
      << result.err;
}

TEST_F(ViewsOfARecording, ASleepIsAWaitInEveryPartOfItsTime) {
  const Result recorded = box.run("scorch record --off-cpu -- sleep 1");
  EXPECT_THAT(recorded.err, ContainsRegex("Waits[^\n]*: sleep "));
  // A busy machine may start the program late, but not this late.
  EXPECT_THAT(box.run("scorch report --time 0.6,0.8").out,
              HasSubstr("event:    200.0 ms of wall-clock time"));
}

}  // namespace
}  // namespace scorch::test
