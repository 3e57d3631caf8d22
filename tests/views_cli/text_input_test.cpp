#include <gmock/gmock.h>

#include "support/run.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class ViewsOfText : public testing::Test {
 protected:
  void SetUp() override {
    box.write("a.folded", "main;parse;lex 600\nmain;parse 100\nmain;eval;eval;lex 200\nmain;eval 100\n");
    box.write("b.folded", "main;parse;lex 1000\nmain;parse 104\nmain;print 200\n");
    box.write("two.txt",
              "ui 10/10 [000] 5.000000: 100 cycles: \n\t1 draw (/bin/ui)\n\t2 main (/bin/ui)\n\n"
              "ui 10/10 [000] 5.500000: 7 page-faults: \n\t3 touch (/lib/libc.so)\n\t2 main (/bin/ui)\n\n"
              "db 20/21 [001] 6.000000: 300 cycles: \n\t4 query (/bin/db)\n\n");
  }

  std::string output(const std::string& command) const {
    const Result result = box.run("set -o pipefail; " + command);
    EXPECT_EQ(result.status, 0) << command << '\n' << result.err;
    return result.out;
  }

  void expect_refusal(const std::string& command, int status, const char* message) const {
    const Result result = box.run(command);
    EXPECT_EQ(result.status, status) << command;
    EXPECT_THAT(result.err, HasSubstr(message)) << command;
  }

  Sandbox box;
};

TEST_F(ViewsOfText, JsonHasEveryEventAndTheRowsOfOne) {
  const Result result = box.run("scorch report -i two.txt --json");
  EXPECT_THAT(result.out, HasSubstr(R"("events":[{"name":"cycles","unit":"cycles","samples":2,"total":400},)"
                                    R"({"name":"page-faults","unit":"page-faults","samples":1,"total":7}])"));
  EXPECT_THAT(result.out, HasSubstr(R"("totals":{},"quality":{"samples":2,)"));
  EXPECT_THAT(result.out, HasSubstr(R"("rows":[{"name":"query","self":300,"total":300,)"));
  EXPECT_EQ(result.err, "scorch: showing cycles; choose another with --event: page-faults\n");
  EXPECT_EQ(box.run("scorch report -i a.folded --json").err, "");
}

TEST_F(ViewsOfText, FiltersReachEveryReader) {
  for (const char* reader : {"report", "export --format folded", "script", "flame -o -"}) {
    const std::string text = output(std::string("scorch ") + reader + " -i two.txt --time 0.9, --pid 10,20");
    EXPECT_THAT(text, HasSubstr("query")) << reader;
    EXPECT_THAT(text, Not(HasSubstr(";draw"))) << reader;
    expect_refusal(std::string("scorch ") + reader + " -i two.txt --comm nobody", 1,
                   "--comm nobody matches no samples");
  }
  EXPECT_THAT(output("scorch report -i two.txt --event page-faults --by module"), HasSubstr("7  libc.so\n"));
}

TEST_F(ViewsOfText, UsualMistakesGetTheirRemedy) {
  expect_refusal("scorch report", 1, "make one with: scorch record");
  expect_refusal("touch perf.data; scorch flame", 1, "add: -i perf.data");
  expect_refusal("scorch report 'my file'", 2, "use: -i 'my file'");
  expect_refusal("scorch report --caller f", 2, "did you mean: --callers");
  expect_refusal("scorch report --sort dso", 2, "unknown option --sort");
  expect_refusal("scorch diff a.folded", 2, "usage: scorch diff [OPTIONS] BEFORE AFTER");
  expect_refusal("scorch export -i a.folded", 2, "one of folded, speedscope");
  expect_refusal("scorch flame -i a.folded -o flame.PNG", 2, "end the name in .svg");
  expect_refusal("scorch report -i /bin/sh", 1, "scorch record -- PROGRAM");
}

TEST_F(ViewsOfText, NoReaderDestroysARecording) {
  output("scorch resolve -i a.folded; cp scorch.data first");
  for (const std::string writer : {"flame -i b.folded", "script -i b.folded", "diff a.folded b.folded"})
    expect_refusal("scorch " + writer + " -o scorch.data", 2, "would destroy the recording");
  expect_refusal("echo PERFILE2 > perf.data; scorch merge a.folded -o perf.data", 2,
                 "would destroy the recording");
  output("! scorch resolve -i absent && cmp first scorch.data");
  output("scorch resolve -i b.folded && cmp first scorch.data.old");
  output("rm scorch.data; mkfifo scorch.data; cat scorch.data > piped & scorch resolve -i a.folded; wait");
  output("test -p scorch.data && cmp first piped");
}

TEST_F(ViewsOfText, TreesPutTheHeaviestFirst) {
  EXPECT_THAT(output("scorch report -i a.folded --tree"), HasSubstr("  100%  1,000               main\n"
                                                                    " 70.0%    700  10.0%   100    parse\n"
                                                                    " 60.0%    600  60.0%   600      lex\n"
                                                                    " 30.0%    300  10.0%   100    eval\n"));
  EXPECT_THAT(
      output("scorch report -i a.folded --inverted --min-percent 50"),
      HasSubstr(" 80.0%    800  lex\n 60.0%    600    parse\n 60.0%    600      main\n(paths under 50%"));
}

TEST_F(ViewsOfText, CallersAndLimits) {
  EXPECT_THAT(
      output("scorch report -i a.folded --callers lex"),
      HasSubstr("callers:\n 60.0%    600  75.0%  parse\n 20.0%    200  25.0%  eval\n\ncallees: none\n"));
  EXPECT_THAT(output("scorch report -i a.folded --tree --json"),
              HasSubstr(R"({"name":"main","self":0,"total":1000}],"tree":[{"name":"main","depth":0,)"));
  EXPECT_THAT(output("scorch report -i a.folded -n 1"), HasSubstr("lex\n(3 more"));
  EXPECT_THAT(output("scorch report -i a.folded --min-percent 10"), HasSubstr("eval\n(1 more"));
}

TEST_F(ViewsOfText, MistakesAreNamed) {
  expect_refusal("scorch report -i a.folded --callers prase", 1, "did you mean:\n  parse");
  expect_refusal("scorch annotate -i a.folded lex", 1, "no source lines");
  expect_refusal("scorch report -i a.folded --time 1,2", 1, "this profile has none");
  expect_refusal("scorch report -i a.folded --time 2,1", 2, "a start and a later end");
  expect_refusal("scorch report -i a.folded --focus '('", 2, "regular expression");
  expect_refusal("scorch report -i a.folded --tree --by line", 2, "choose one");
  expect_refusal("scorch diff a.folded two.txt", 1, "--normalize");
  expect_refusal("scorch diff a.folded b.folded --focus absent", 1,
                 "b.folded: --focus absent matches no samples");
  expect_refusal("scorch merge a.folded b.folded -o ./a.folded", 2, "is the input");
  expect_refusal("scorch merge a.folded absent -o sum.data", 1, "absent");
  EXPECT_FALSE(box.exists("sum.data"));
}

TEST_F(ViewsOfText, DiffMarksNoiseAndVanishedFunctions) {
  const std::string text = output("scorch diff a.folded b.folded -o diff.svg");
  EXPECT_THAT(text, HasSubstr("        800  1,000    +200  +25.0%        +200  lex\n"));
  EXPECT_THAT(text, HasSubstr("        100      0    -100    gone        -300  eval\n"));
  EXPECT_THAT(text, HasSubstr("        100    104     ~+4   +4.0%        +404  parse\n"));
  EXPECT_THAT(box.read("diff.svg"), HasSubstr("eval"));
  EXPECT_THAT(output("scorch diff a.folded b.folded --focus eval"), HasSubstr("gone"));
}

TEST_F(ViewsOfText, TheGateCatchesOneFunctionUnderALevelTotal) {
  box.write("c.folded", "main;parse;lex 500\nmain;eval 500\n");
  expect_refusal("scorch diff a.folded c.folded --fail-above 10", 3, "eval: +400");
  output("scorch diff a.folded c.folded --fail-above 40");
  output("scorch diff a.folded a.folded --fail-above 0");
}

TEST_F(ViewsOfText, MergeSumsExactly) {
  box.write("half.folded", "main;eval 0.5\n");
  EXPECT_EQ(output("scorch merge a.folded b.folded half.folded -o sum.data && scorch export -i sum.data "
                   "--format folded"),
            "main;eval 100.5\nmain;eval;eval;lex 200\nmain;parse 204\nmain;parse;lex 1600\nmain;print 200\n");
}

TEST_F(ViewsOfText, AClosedPipeIsNoErrorAndHidesNoRegression) {
  output("seq -f 'main;function_%g 1' 20000 > wide.folded");
  EXPECT_EQ(box.run("scorch report -i wide.folded | head -1 >/dev/null; exit ${PIPESTATUS[0]}").status, 0);
  EXPECT_EQ(
      box.run("scorch diff a.folded wide.folded --fail-above 1 | head -1; exit ${PIPESTATUS[0]}").status, 3);
}

TEST_F(ViewsOfText, HostileNamesStayText) {
  SKIP_WITHOUT_PROGRAM("python3");
  box.write("odd.folded", "main;</script>]]>\"'\\;\x1b[31mred\x07;bad\xff\xc3 500\n");
  for (const char* view : {"report -i odd.folded", "report -i odd.folded --tree",
                           "report -i odd.folded --callers main", "diff a.folded odd.folded"}) {
    const std::string command = std::string("scorch ") + view;
    const std::string text = output(command);
    EXPECT_EQ(text.find_first_of("\x1b\x07\xff"), std::string::npos) << view;
    EXPECT_THAT(text, HasSubstr("</script>]]>\"'\\\n")) << view;
    output(command + " --json | python3 -c 'import json, sys; json.loads(sys.stdin.buffer.read().decode())'");
  }
}

TEST_F(ViewsOfText, TheGateAlwaysGivesItsVerdict) {
  const Result pass = box.run("scorch diff a.folded a.folded --fail-above 5 --json");
  EXPECT_EQ(pass.status, 0);
  EXPECT_EQ(
      pass.err,
      "scorch: no regression above 5%\n  the smallest that could have been seen: 9.1% of the earlier total "
      "overall, or 12.5% of the earlier total in the hottest function\n");
  EXPECT_THAT(pass.out, HasSubstr(R"("passed":true,"regressions":[],)"));
}

TEST_F(ViewsOfText, AMovedOrEditedScriptIsNoRegression) {
  box.write("old.folded", "node;JS:~run /a/shop.js:1:1;JS:*total /a/shop.js:3:15_[j] 900\n");
  box.write("new.folded", "node;JS:^run /b/shop.js:2:1;JS:*total /b/shop.js:4:15_[j] 900\n");
  EXPECT_THAT(output("scorch diff old.folded new.folded --fail-above 1"),
              HasSubstr("900    900       0  0%           0  total (shop.js)\n"));
  EXPECT_THAT(output("scorch report -i old.folded --callers total"), HasSubstr("run (shop.js)"));
}

TEST_F(ViewsOfText, AHybridCpusEventsAreOne) {
  box.write("hybrid.txt",
            "a 1 1.000000: 10 cpu_atom/cycles/P:\n\t1 f (/a)\n\na 1 1.100000: 500 cpu_core/cycles/P:\n\t2 g "
            "(/a)\n");
  for (const std::string choice : {"", "-e cycles"})
    EXPECT_EQ(output("scorch export -i hybrid.txt --format folded " + choice), "a;f 10\na;g 500\n");
  EXPECT_EQ(box.run("scorch report -i hybrid.txt").err, "");
  EXPECT_EQ(output("scorch merge hybrid.txt -o m && scorch export -i m -f folded -e cpu_atom/cycles/P"),
            "a;f 10\n");
}

TEST_F(ViewsOfText, WaitsAreClippedAndNotCalledCpuTime) {
  box.write("waits.txt",
            "a 1 1.000000: 2000000000 cpu-clock:\n\t0 [waiting] ([unknown])\n\t1 nap (/a)\n\n"
            "a 1 3.000000: 500000000 cpu-clock:\n\t2 work (/a)\n");
  EXPECT_THAT(output("scorch report -i waits.txt"),
              HasSubstr("2.50 s of wall-clock time, of which 500.0 ms on a CPU"));
  for (const std::string range : {"0,0.5", "0.5,1"})
    EXPECT_EQ(output("scorch export -i waits.txt -f folded --time " + range), "a;nap;[waiting] 500000000\n");
  EXPECT_EQ(output("scorch export -i waits.txt -f folded --time 1.75,"),
            "a;nap;[waiting] 250000000\na;work 500000000\n");
}

TEST_F(ViewsOfText, ItsOwnPprofExportReadsBack) {
  const std::string folded = output("scorch export -i two.txt -f folded");
  EXPECT_EQ(output("scorch export -i two.txt -f pprof | scorch export -i - -f folded"), folded);
}

TEST_F(ViewsOfText, WaitsAreListedByPlace) {
  box.write("waits.txt",
            "a 1 1.000000: 900000000 cpu-clock:\n\t0 [waiting] ([unknown])\n\t1 __lll_lock_wait "
            "(/lib/libc.so.6)\n\t2 take (/a)\n\t3 main (/a)\n\n"
            "a 1 1.900000: 100000000 cpu-clock:\n\t4 work (/a)\n\n"
            "b 2 1.000000: 1000000000 cpu-clock:\n\t0 [waiting] ([unknown])\n\t5 epoll_wait "
            "(/lib/libc.so.6)\n\t6 listen (/a)\n");
  const std::string text = output("scorch report -i waits.txt --waits");
  EXPECT_THAT(text, HasSubstr(" 100%  900.0 ms      1  900.0 ms  lock  take\n     100% from main\n"));
  EXPECT_THAT(text, HasSubstr("0.000 s  900.0 ms  lock    1  a       take\n"));
  EXPECT_THAT(text, testing::ContainsRegex("1 thread only sat idle, for 1.00 s in all:\n.*poll  listen"));
  EXPECT_THAT(
      output("scorch report -i waits.txt --waits --json"),
      HasSubstr(
          R"({"kind":"lock","function":"take","total":900000000,"count":1,"longest":900000000,"wakers":[],"idle":0}])"));
  expect_refusal("scorch report -i two.txt --waits", 1, "scorch record --off-cpu");
}

TEST_F(ViewsOfText, AHeapIsReadInBytesAndExportedWhole) {
  const auto heap = [](int allocated, int live) {
    return "a 1 1.000000: " + std::to_string(allocated) + " alloc-bytes:\n\t1 churn (/a)\n\n" +
           "a 1 1.000000: 9 alloc-count:\n\t1 churn (/a)\n\na 1 1.000000: " + std::to_string(live) +
           " live-bytes:\n\t2 leak (/a)\n\n";
  };
  std::string before, after;
  for (int sample = 0; sample < 400; ++sample)
    before += heap(50'000, 10'000), after += heap(50'000, 10'000) + heap(1, 10'000);
  box.write("before.txt", before);
  box.write("after.txt", after);
  EXPECT_THAT(output("scorch report -i before.txt -e live-bytes"),
              testing::ContainsRegex("100% +[34]\\.. MB .* leak"));
  output("scorch diff before.txt after.txt -e alloc-bytes --fail-above 10");
  expect_refusal("scorch diff before.txt after.txt -e live-bytes --fail-above 10", 3, " MB (+100.0%");
  output("scorch export -i before.txt -e live-bytes -f pprof -o heap.pb.gz");
  EXPECT_EQ(output("scorch export -i heap.pb.gz -f folded"), "a;leak 4000000\n");
  EXPECT_EQ(output("scorch export -i heap.pb.gz -f folded -e alloc-count"), "a;churn 3600\n");
  EXPECT_EQ(output("zcat heap.pb.gz | grep -aoE '(alloc|inuse)_(space|objects)' | xargs"),
            "alloc_space alloc_objects inuse_space\n");
}

TEST_F(ViewsOfText, ALargePprofExportIsWhole) {
  output("seq -f 'main;a_function_with_a_long_name_%g 3' 30000 > wide.folded");
  EXPECT_EQ(output("scorch export -i wide.folded -f pprof | zcat | scorch export -i - -f folded | cksum"),
            output("scorch export -i wide.folded -f folded | cksum"));
}

}  // namespace
}  // namespace scorch::test
