#include "recording.h"
#include "scorch/base/format.h"

namespace scorch::test {
namespace {

struct Way {
  std::string sampler;
  User user;
};

class Places : public StackTest, public testing::WithParamInterface<Way> {
 protected:
  // The program prints the path of its perf map, if it writes one.
  Stacks record_program(const std::string& command) {
    return run_then_read(formatted("rm -f $(scorch record {} -- {})", GetParam().sampler, command),
                         GetParam().user);
  }
};

TEST_P(Places, AFiberThatReusesAnothersStackHasItsOwnRoot) {
  USE_FIXTURE("places");
  const Stacks stacks = record_program("./places fibers");
  EXPECT_NEAR(stacks.share("...;in_large_fiber;repeat;..."), 0.75, 0.05) << stacks;
  EXPECT_NEAR(stacks.share("...;in_small_fiber;repeat;..."), 0.25, 0.05) << stacks;
}

TEST_P(Places, AHandlerOnALocalArrayHasItsCallers) {
  USE_FIXTURE("places");
  const Stacks stacks = record_program("./places signal");
  EXPECT_SHARE(stacks, "...;main;local_signal_stack;...", 0.95);
  EXPECT_SHARE(stacks, "...;main;local_signal_stack;...;handler;repeat;...", 0.4);
}

TEST_P(Places, CodeMovedOntoAnonymousPagesKeepsItsNames) {
  USE_FIXTURE("places");
  EXPECT_SHARE(record_program("./places moved"), "...;main;moved;repeat;count_down;", 0.9);
}

TEST_P(Places, FunctionsThatShareAnAddressInAPerfMapEachGetTheirOwnTime) {
  USE_FIXTURE("places");
  const Stacks stacks = record_program("./places reused");
  EXPECT_NEAR(stacks.share("...;main;run_generated;...first_tenant;"), 0.75, 0.05) << stacks;
  EXPECT_NEAR(stacks.share("...;main;run_generated;...second_tenant;"), 0.25, 0.05) << stacks;
}

TEST_P(Places, GeneratedCodeInASharedFileIsNoMissingBinary) {
  USE_FIXTURE("places");
  for (const char* command : {"./places shared", "./places shared unlinked"})
    EXPECT_SHARE(record_program(command), "...;main;run_generated;...generated;", 0.9);
}

TEST_P(Places, ALibraryInAMemfdHasItsNamesAndCallers) {
  USE_FIXTURE("places");
  USE_FIXTURE("plugin.so");
  for (const char* command : {"./places memfd plugin.so", "./places memfd plugin.so closed"})
    EXPECT_SHARE(record_program(command), "...;main;from_memory;repeat;plugin_entry;plugin_loop;", 0.9);
}

INSTANTIATE_TEST_SUITE_P(, Places,
                         testing::Values(Way{"", User::Current}, Way{"--sampler perf", User::Ordinary},
                                         Way{"--sampler ptrace", User::Ordinary}),
                         [](const auto& test) {
                           return test.param.sampler.empty() ? "default" : test.param.sampler.substr(10);
                         });

TEST_F(StackTest, ABoostFiberReachesItsRoot) {
  USE_FIXTURE("boost-fiber");
  EXPECT_SHARE(record("./boost-fiber"), "...;in_fiber;...", 0.9);
}

TEST_F(StackTest, AnErlangProcessReachesItsRoot) {
  USE_FIXTURE("counting.beam");
  const Stacks stacks = run_then_read(
      "scorch record -- sh -c 'echo $$ >pid; exec erl +JPperf true -noshell -s counting main'; "
      "rm -f /tmp/perf-$(cat pid).map /tmp/jit-$(cat pid).dump");
  EXPECT_SHARE(stacks, "...;counting:main/0;counting:fibonacci/1...", 0.3);
}

}  // namespace
}  // namespace scorch::test
