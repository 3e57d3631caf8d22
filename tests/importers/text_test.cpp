#include "scorch/importers/text.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <map>

#include "imported.h"
#include "scorch/base/error.h"
#include "scorch/profile/quality.h"
#include "scorch/profile/weight_text.h"
#include "text_pipeline.h"

namespace scorch::importers {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Folded, ReadsNamesSuffixesAndWeights) {
  const Imported folded(
      "main;f(int, char) const 2;sys_[k] 3\nmain;run_[j];get_[i]\t18000000000000000000\nmain;a[0]_[x] "
      "1\nmain;a[0]_[x] 1\n");
  EXPECT_EQ(folded.stacks(), (Lines{"main;f(int, char) const 2;sys/k 3",
                                    "main;run/j;get/i 18000000000000000000", "main;a[0]_[x] 2"}));
  EXPECT_FALSE(folded.profile.info.timed);
  EXPECT_THAT(folded.warnings, ElementsAre());
  EXPECT_EQ(Imported("a;b 0.1\na;b 0.2\na 1.5e3\nc 25e-6\nd 0\n").stacks(),
            (Lines{"a;b 0.3", "a 1500", "c 0.000025"}));
  EXPECT_EQ(Imported("a;b 1\na;bc 2\na;b;c 3\na 4\nab 5\n").stacks(),
            (Lines{"a;b 1", "a;bc 2", "a;b;c 3", "a 4", "ab 5"}));
  EXPECT_EQ(Imported("my func 7\nmain;a 1\n").stacks(), (Lines{"my func 7", "main;a 1"}));
}

TEST(Folded, KeepsScorchsOwnMarkers) {
  const Imported folded("app;[cut];f 2\napp;main 6\napp;[unsampled] 3\napp;main;[preempted]_[w] 5\n");
  EXPECT_EQ(folded.stacks(),
            (Lines{"app;[cut];f 2", "app;main 6", "app;[unsampled] 3", "app;main;[preempted] 5"}));
  const Quality quality = measure_quality(folded.profile);
  EXPECT_EQ(quality_line(quality),
            "8 samples, 25.0% cut stacks, the rest not known to be complete, 100% named frames");
  EXPECT_EQ(folded.profile.frames.back().kind, FrameKind::Waiting);
}

TEST(Folded, ReadsTheSameHoweverItWasSaved) { expect_same_however_saved("main;a 1\nmain;b c 2\nmain 3\n"); }

TEST(Folded, IndentedFramesAreTheSameFrames) {
  EXPECT_TRUE(Imported("  main; a ;\tb_[k]  1\n\tmain;a 2\n").profile ==
              Imported("main;a;b_[k] 1\nmain;a 2\n").profile);
}

TEST(Folded, KeepsTheOrderOfItsLines) {
  EXPECT_EQ(Imported("m;b 1\nm;a 2\nm;b 3\nm;b 1\n").stacks(), (Lines{"m;b 1", "m;a 2", "m;b 4"}));
}

TEST(Text, IsNeverAcceptedOnAMinorityOfItsLines) {
  for (const char* text : {"Dear all,\nwe meet in room 12\nBring lunch.\n",
                           "app 1 1.000000: e:\nno such thing, really\nnor is this a sample\n"})
    EXPECT_THAT([&] { Imported{text}; }, ThrowsMessage<Error>(HasSubstr("most lines are not"))) << text;
}

TEST(Folded, CountsLinesItCannotRead) {
  EXPECT_EQ(Imported("\x1B[1;31ma;b 1\x1B[0m\n").stacks(), Lines{"a;b 1"});
  const Imported folded("a 1\n\nb -2\nc 1,5\n# note 3\nd nan\na 1\na 1\n");
  EXPECT_EQ(folded.stacks(), Lines{"a 3"});
  EXPECT_THAT(folded.warnings,
              ElementsAre("skipped 4 lines that are not a folded stack; the first is line 3: b -2"));
  EXPECT_THAT(Imported("a;b 1 2\na;c 3 4\n").warnings, ElementsAre(HasSubstr("differential")));
}

TEST(Folded, RefusesWhatIsPastItsLimits) {
  const auto refuses = [](const std::string& text, const char* cause) {
    EXPECT_THAT([&] { Imported{text}; }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  refuses("a 18000000000000000000\nb 1e18\n", "more than 64 bits");
  refuses("a 1e400\n", "more than 64 bits");
  refuses("a 1\n" + std::string(kMaxLineBytes * 2, 'x'), "line is longer");
  refuses(std::string(kMaxStackDepth + 1, ';') + "a 1\n", "deeper");
  refuses("a 1\n" + replaced(std::string(50, '\n'), "\n", "prose\n"), "most lines are not");
}

TEST(Text, KeepsEveryWeightAcrossChunksInBothForms) {
  setenv("RC_PARAMS", "seed=1 max_success=12", 0);
  EXPECT_TRUE(rc::check([] {
    const auto below = [](size_t limit) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, limit)); };
    const Lines names = {"a", "ab", "a b", "operator->(int) const", "v<1, 2>", std::string(20'000, 'n')};
    std::string folded, script;
    std::map<std::string, uint64_t> expected;
    for (size_t left = 1 + below(200); left > 0; --left) {
      std::string stack, frames;
      for (size_t depth = 1 + below(5); depth > 0; --depth) {
        const std::string& name = names[below(names.size())];
        stack += name + (depth > 1 ? ";" : "");
        frames.insert(0, formatted("\t{:16x} {}+0x1 ([unknown])\n", below(4), name));
      }
      const uint64_t weight = 1 + below(1'000'000'000'000);
      expected[stack] += weight;
      folded += formatted("{} {}\n", stack, weight);
      script += formatted("app {} 1.{:06}: {} cycles:\n{}\n", below(3), left, weight, frames);
    }
    for (const std::string& text : {folded, script}) {
      std::map<std::string, uint64_t> found;
      for (const std::string& line : Imported(text).stacks())
        found[line.substr(0, line.rfind(' '))] += std::stoull(line.substr(line.rfind(' ')));
      RC_ASSERT(found == expected);
    }
  }));
}

TEST(Text, NumbersLinesAcrossChunks) {
  std::string text;
  for (int line = 1; line < 200'000; ++line) text += "main;a 1\n";
  EXPECT_THAT(Imported(text + "oops\n").warnings, ElementsAre(HasSubstr("line 200000: oops")));
}

TEST(PerfScript, ReadsEveryChoiceOfColumns) {
  const std::pair<std::string, std::string> cases[] = {
      {"app 12 5.000001: cycles: ", "app|-1/12|-1|cycles|1"},
      {"app 11/12 [003] 5.000000001:     250000 cpu-clock:pppH: ", "app|11/12|3|cpu-clock:pppH|250000"},
      {"  Worker [2] 7 12 [001] 5.000001: 3 cpu_core/cycles/u:", "Worker [2] 7|-1/12|1|cpu_core/cycles/u|3"},
      {"kworker/0:1-ev 9 5.000001: cycles:", "kworker/0:1-ev|-1/9|-1|cycles|1"},
      {"v 1.2: x 9 5.000001: cycles:", "v 1.2: x|-1/9|-1|cycles|1"},
      {"1234 12 5.000001: cycles:", "1234|-1/12|-1|cycles|1"},
      {"# 1 12 5.000001: cycles:", "# 1|-1/12|-1|cycles|1"},
      {":-1 -1/-1 [-01] 5.000001: cycles:", ":-1|-1/-1|-1|cycles|1"},
      {"app 12 [000] 5.000001: sched:sched_switch: prev_comm=a prev_pid=1 ==> at 7.000001: next_prio=120 3",
       "app|-1/12|0|sched:sched_switch|1"},
      {"app 12 [000] U 2024-01-02 10:11:12.000001 5.000001: cycles:", "app|-1/12|0|cycles|1"},
      {"app 12 5.000001:       1000 ", "app|-1/12|-1|events|1000"},
      {"w 2: x 12 cycles: ", "w 2: x|-1/12|-1|cycles|1"},
      {"pool 1 12 cycles: ", "pool 1|-1/12|-1|cycles|1"},
      {"app    12       1000 cycles: ", "app|-1/12|-1|cycles|1000"},
      {"app 11/12 ", "app|11/12|-1|samples|1"},
      {"app ", "app|-1/-1|-1|samples|1"},
      {"", "|-1/-1|-1|samples|1"}};
  for (const auto& [line, expected] : cases) {
    const Imported script(line + "\n\t            12ab f (/m)\n\n" + line + "\n\t            12ab f (/m)\n");
    EXPECT_EQ(script.header(), expected) << line;
    EXPECT_EQ(script.profile.samples.size(), 2) << line;
    EXPECT_THAT(script.warnings, ElementsAre()) << line;
  }
}

TEST(PerfScript, ReadsEveryFormOfFrame) {
  const std::pair<std::string, std::string> cases[] = {
      {"1a f+0x1f (/my dir (old)/lib a.so)", "f@/my dir (old)/lib a.so"},
      {"1a f (/a (deleted))", "f@/a (deleted)"},
      {"1a (anonymous namespace)::A<int (*)(char)>::operator->() const+0x2 (/m)",
       "(anonymous namespace)::A<int (*)(char)>::operator->() const@/m"},
      {"1a f(int)", "f(int)"},
      {"1a std::function<void ()>::operator()()", "std::function<void ()>::operator()()"},
      {"1a _ZN1a1bEi.cold+0x2 (/m+0x1a)", "a::b(int)@/m"},
      {"1a _$LT$a..B$u20$as$u20$c..D$GT$::f::h0123456789abcdef+0x1 (/m)", "<a::B as c::D>::f@/m"},
      {"1a a::B<T>::f::h0123456789abcdef (/m)", "a::B<T>::f@/m"},
      {"1a [unknown] (/lib/libz.so.1)", "[libz.so.1]@/lib/libz.so.1"},
      {"0 [unknown] ([unknown])", "[unknown]"},
      {"1a JS:*f /a.js:1 (x) (/tmp/perf-7.map)", "JS:*f /a.js:1 (x)@/tmp/perf-7.map/j"},
      {"ffffffffc0000010 nf_hook ([nf_tables])", "nf_hook@[nf_tables]/k"},
      {"1a in+0x1 (inlined)\n\t1a host+0x1 (/m)", "host@/m;in@/m/i"},
      {"1a alias+0x1 (inlined)\n\t2b main (/m)", "main@/m;alias"},
      {"1a in+0x1\n  a.h:3 (inlined)\n\t1a host+0x1 (/m)\n  a.c:9\n\t2b main (/m)\n  m[2b]\n\t3c start "
       "(/m)\n  ??:0",
       "start@/m;main@/m;host@/m@a.c:9;in@/m@a.h:3/i"}};
  for (const auto& [frames, expected] : cases) {
    const Imported script("app 1 1.000000: e:\n\t" + frames + "\n");
    EXPECT_EQ(script.stacks(), Lines{expected + " 1"});
    EXPECT_THAT(script.warnings, ElementsAre()) << frames;
  }
}

TEST(PerfScript, TellsAFramesUsualCallerFromLinesThatAreNearlyIt) {
  std::string text;
  for (const char* caller : {"main", "main", "main2", "mai", "maid", "main"})
    text += formatted("app 1 1.000: 1 cycles:\n\t10 leaf\n\t20 {}\n\t30 root\n\n", caller);
  const Imported got(text + "stray words\n");
  EXPECT_THAT(got.stacks(), ElementsAre("root;main;leaf 1", "root;main;leaf 1", "root;main2;leaf 1",
                                        "root;mai;leaf 1", "root;maid;leaf 1", "root;main;leaf 1"));
  EXPECT_THAT(got.warnings, ElementsAre(HasSubstr("line 31")));
}

TEST(PerfScript, ReadsSamplesWithoutStacks) {
  const Imported script(
      "             app  12 1.000001:          5 cycles:            400577 f(int, long)+0x1 (/m)\n"
      "             app  12 1.000002:          6 cycles:      7ffd00001000           40057a g (/m)\n"
      "             app  12 1.000003:           400577 h (/m)\n"
      "             app  12 1.000004: PERF_RECORD_LOST lost 9\n"
      "             app  12 1.000005: syscalls:sys_enter_read: fd: 0x00000003, count: 0x00000340\n");
  EXPECT_EQ(script.stacks(), (Lines{"f(int, long)@/m 5", "g@/m 6", "h@/m 1", " 1"}));
  EXPECT_EQ(script.profile.events.size(), 3);
  EXPECT_EQ(script.profile.info.lost_records, 9);
  EXPECT_EQ(script.profile.info.duration_ns, 4000);
  EXPECT_EQ(Imported("           400577 f\n           400578 g\n").stacks(), (Lines{"f 1", "g 1"}));
  const Imported detailed(
      "app 1 1.000001: e:            400577 f (/m) ilen: 1 insn: c3\n ABI:2 AX:0x1\n|7  return;\n");
  EXPECT_EQ(detailed.stacks(), Lines{"f@/m 1"});
  EXPECT_THAT(detailed.warnings, ElementsAre());
}

TEST(PerfScript, ReadsSamplesWithNeitherStacksNorTimes) {
  // The name "a" and the id are both hexadecimal numbers, and the second address is a decimal one.
  const std::pair<std::string, std::string> cases[] = {{"               a 16771 ", "a|-1/16771|-1|samples|1"},
                                                       {"          my app ", "my app|-1/-1|-1|samples|1"},
                                                       {"16771 ", "|-1/16771|-1|samples|1"},
                                                       {"    250000 ", "|-1/-1|-1|events|250000"},
                                                       {"               a cycles: ", "a|-1/-1|-1|cycles|1"},
                                                       {"", "|-1/-1|-1|samples|1"}};
  for (const auto& [columns, expected] : cases) {
    for (const char* end : {"\n", " f\n", " f (/m)\n", " f\n  a.c:3\n"}) {
      std::string text;
      for (const char* address : {"ffffffff8137c572", "401126", "56476b4cd1c8"})
        text += formatted("{} {:>16}{}", columns, address, end);
      const Imported script(text);
      ASSERT_EQ(script.profile.samples.size(), 3) << text;
      EXPECT_EQ(script.header(), expected) << text;
      EXPECT_EQ(script.profile.stacks.size(), 4) << text;
      EXPECT_THAT(script.warnings, ElementsAre()) << text;
    }
  }
}

const std::string kTwoSamples =
    "app 12 1.000001:    250000 cpu-clock: \n\t            11aa leaf+0x1 (/m)\n\t            22bb main(int) "
    "(/m)\n\n"
    "app 12 1.000002:    250000 cpu-clock: \n\t            22bb main(int) (/m)\n\n";

TEST(PerfScript, ReadsTheSameHoweverItWasSaved) { expect_same_however_saved(kTwoSamples); }

TEST(PerfScript, RejoinsALineThatPerfsWarningsSplitAtAnyByte) {
  const Profile clean = Imported(kTwoSamples).profile;
  for (const char* message :
       {"Warning:\nProcessed 12 events and lost 3 chunks!\n\nCheck IO/CPU overload!\n\n",
        "Warning:\n4 out of order events recorded.\n",
        "Failed to open /tmp/perf-1.map, continuing without symbols\n"}) {
    for (size_t at = 0; at <= kTwoSamples.size(); ++at) {
      const Imported script(std::string(kTwoSamples).insert(at, message));
      EXPECT_TRUE(script.profile == clean) << std::string(kTwoSamples).insert(at, message);
      EXPECT_EQ(script.warnings.size(), 1);
    }
  }
}

TEST(PerfScript, GivesTheFramesOfADamagedHeaderToNoOtherSample) {
  const Imported script(replaced(kTwoSamples, "1.000002:", "garbled"));
  EXPECT_EQ(script.stacks(), Lines{"main(int)@/m;leaf@/m 250000"});
  EXPECT_THAT(script.warnings,
              ElementsAre(HasSubstr("2 lines that are not perf script output; the first is line 5")));
}

TEST(PerfScript, KeepsScorchsOwnMarkers) {
  const Imported script(
      "app 1 1.000001: 5 cpu-clock:\n\t1 f (/m)\n\t0 [cut] (/m)\n\napp 1 1.000002: 7 cpu-clock:\n\t0 "
      "[unsampled] ([unknown])\n");
  EXPECT_TRUE(is_cut(script.profile.samples.at(0).end));
  EXPECT_EQ(script.profile.samples.at(1).count, 0);
  EXPECT_EQ(script.profile.events.at(0).unit, Unit::Nanoseconds);
}

TEST(Text, TellsOtherContentFromBothKinds) {
  for (const std::string_view other :
       {"", "just prose\n", "{\n  \"endValue\": 14\n}", "<?xml version 1\n",
        "\xEF\xBB\xBF{\r\n \"n\": 12\r\n}", "\n  {\n \"n\": 12\n}", "[\n {\n  \"dur\": 12\n }\n]\n"})
    EXPECT_EQ(text_kind(other), TextKind::Unknown) << other;
  for (const std::string_view folded : {"[unknown];f 1\n", "{main};f 1\n"})
    EXPECT_EQ(text_kind(folded), TextKind::Folded) << folded;
  EXPECT_EQ(text_kind("add 1\ndead;beef 2\nface (/a.py:1) 3\n"), TextKind::Folded);
}

}  // namespace
}  // namespace scorch::importers
