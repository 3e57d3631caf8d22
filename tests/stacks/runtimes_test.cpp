#include "recording.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

class Runtimes : public StackTest, public testing::WithParamInterface<std::pair<std::string, std::string>> {};

TEST_P(Runtimes, GiveTheWholeStack) {
  USE_FIXTURE(GetParam().first);
  const Stacks stacks = record("./" + GetParam().first);
  EXPECT_SHARE(stacks, GetParam().second, 0.95);
}

constexpr const char* kRust = "...;main;...;chain::main;chain::outer;...Counter...::middle;chain::leaf;...";
constexpr const char* kGo =
    "...;runtime.goexit;runtime.main;main.main;main.outer;main.pass;main.relay;main.leaf;main.mix;";
constexpr const char* kAda = "...;main;ledger;ledger.books.total;ledger.books.add;";
INSTANTIATE_TEST_SUITE_P(
    , Runtimes,
    testing::Values(std::pair("rust-default", kRust), std::pair("rust-v0", kRust), std::pair("go-plain", kGo),
                    std::pair("go-stripped", kGo), std::pair("go-external", kGo),
                    std::pair("go-lld-pie", kGo), std::pair("i386-tables", "...;main;outer;...qsort..."),
                    std::pair("i386-frame-pointers", "...;main;outer;...qsort..."),
                    std::pair("d-plain",
                              "...;D main;shapes.refine(ref shapes.Curve);shapes.Curve.bend(int);"),
                    std::pair("fortran-plain", "...;main;MAIN__;step;heat::relax;sweep;"),
                    std::pair("fortran-dwarf", "...;main;simulate;step;heat::relax;heat::relax::sweep;"),
                    std::pair("ada-plain", kAda), std::pair("ada-dwarf", kAda),
                    std::pair("pascal-plain", "...;main;ORBIT.SIMULATE;ORBIT.TBODY.ADVANCE;"),
                    std::pair("pascal-dwarf", "...;main;orbit.Simulate;orbit.TBody.Advance;"),
                    std::pair("no-sections", "...;main;outer;no-sections+0x...;leaf;")),
    [](const auto& test) { return identifier(test.param.first); });

using OCaml = StackTest;

// From version 5 its code is on a stack of its own, and the C code that started it on another.
TEST_F(OCaml, GivesEveryFrameOfTheProgram) {
  USE_FIXTURE("ocaml-plain");
  const Stacks stacks = record("./ocaml-plain");
  const char* frames = "...;caml_program;Primes.entry;Primes.search;Primes.mix;";
  if (box.run("grep -q caml_runstack ocaml-plain").status != 0) {
    EXPECT_SHARE(stacks, frames, 0.95);
  } else {
    EXPECT_GE(stacks.cut_share(frames), 0.95) << stacks;
  }
}

class GoSwitches : public StackTest, public testing::WithParamInterface<std::string> {
 protected:
  // Of the samples that have `inner`, the complete ones have `outer` before it.
  void expect_callers(const std::string& work, const std::string& outer, const std::string& inner) {
    const Stacks stacks = record("--sampler " + GetParam() + " ./go-switches " + work);
    const double right = stacks.share("...;runtime.goexit;" + outer + inner + "...");
    EXPECT_GE(right, least_share) << stacks;
    EXPECT_LE(stacks.share("...;" + inner + "...") - right, 0.01) << stacks;
  }
  double least_share = 0.5;
};

TEST_P(GoSwitches, StacksGoOnIntoTheGoroutine) {
  USE_FIXTURE("go-switches");
  if (kHostArch != Arch::X86_64) GTEST_SKIP() << "a thread's second stack is read only on x86-64";
  if (box.run("scorch record --sampler " + GetParam() + " true").status != 0)
    GTEST_SKIP() << "that sampler cannot be used here";
  expect_callers(
      "callback",
      "runtime.main;main.main;main.viaCallback;main._Cfunc_relay;runtime.cgocall;runtime.asmcgocall;"
      "...;crosscall2;runtime.cgocallback;...;",
      "main.calledBack;");
  if (GetParam() == "perf") return;
  least_share = 0.2;
  expect_callers("growth", "main.viaGrowth.func1;main.descend...;runtime.morestack;",
                 "runtime.newstack;runtime.copystack;");
}

INSTANTIATE_TEST_SUITE_P(, GoSwitches, testing::Values("bpf", "perf", "ptrace"),
                         [](const auto& test) { return test.param; });

// A runtime's start-up and its compiler threads are not the fixture's, so shares are of the time in `leaf`.
class JitTest : public StackTest {
 protected:
  Stacks record_and_clean_up(const std::string& command) {
    return run_then_read("scorch record -- sh -c 'echo $$ > pid; exec " + command +
                         "' && rm -f /tmp/perf-$(cat pid).map");
  }

  static void expect_leaf_under(const Stacks& stacks, const std::string& leaf, const std::string& callers) {
    EXPECT_SHARE(stacks, "..." + leaf + "...", 0.5);
    EXPECT_SHARE(stacks, callers + leaf + "...", 0.95 * stacks.share("..." + leaf + "..."));
    EXPECT_GE(stacks.complete_share(), 0.95) << stacks;
  }
};

TEST_F(JitTest, NodeIsNamedByPerfMapAndByJitdump) {
  SKIP_WITHOUT_PROGRAM("node");
  box.copy_in(source_path("tests/stacks/fixtures/chain.js"));
  for (const std::string flag : {"--perf-basic-prof", "--perf-prof"}) {
    const Stacks stacks = record_and_clean_up(
        "node " + flag + " --interpreted-frames-native-stack --no-turbo-inlining chain.js");
    expect_leaf_under(stacks, "leaf (chain.js)", "...;node::Start(int, char**);...;outer (chain.js);...");
  }
}

TEST_F(JitTest, UnnamedCodeGetsTheFlagThatNamesIt) {
  SKIP_WITHOUT_PROGRAM("node");
  box.copy_in(source_path("tests/stacks/fixtures/chain.js"));
  record("node chain.js");
  EXPECT_EQ(last.err.find("--perf-basic-prof") != std::string::npos, kHostArch != Arch::X86_64);
}

}  // namespace
}  // namespace scorch::test
