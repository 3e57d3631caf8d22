#include "recording.h"

namespace scorch::test {
namespace {

class DeepStacks : public StackTest,
                   public testing::WithParamInterface<std::pair<std::string, std::string>> {};

TEST_P(DeepStacks, ReachMainWithEveryFrame) {
  USE_FIXTURE("deep");
  for (const auto& [options, user] : {std::pair("", User::Current), std::pair("", User::Ordinary),
                                      std::pair("--sampler ptrace", User::Ordinary)}) {
    const Stacks stacks = record(options + (" ./deep " + GetParam().first), user);
    EXPECT_SHARE(stacks, GetParam().second, 0.9) << options;
  }
}

INSTANTIATE_TEST_SUITE_P(, DeepStacks,
                         testing::Values(std::pair("recursion", "...;main;recurse*20000;leaf;"),
                                         std::pair("touched", "...;main;large;leaf;"),
                                         std::pair("untouched", "...;main;large;leaf;"),
                                         std::pair("altstack", "...;main;interrupted;...;handler;leaf;")),
                         [](const auto& test) { return test.param.first; });

double share_under_wrong_caller(const Stacks& stacks) {
  return stacks.share("...;caller_a;...;leaf_b;...") + stacks.share("...;caller_b;...;leaf_a;...");
}

TEST_F(StackTest, CallersThatTakeTurnsInStepWithTheSamplesAreToldApart) {
  USE_FIXTURE("deep");
  for (const User user : {User::Ordinary, User::Current}) {
    const Stacks stacks = record("-F 99 ./deep turns 20000", user);
    EXPECT_EQ(share_under_wrong_caller(stacks), 0) << stacks;
    EXPECT_GE(stacks.share("...;main;caller_a;...") + stacks.share("...;main;caller_b;..."), 0.9) << stacks;
  }
}

TEST_F(StackTest, ABriefCallDoesNotTakeTheCallersOfTheNextOne) {
  USE_FIXTURE("deep");
  const Stacks stacks = record("-F 4000 ./deep brief");
  EXPECT_EQ(stacks.share("...;calls_lasting;brief;..."), 0) << stacks;
  EXPECT_SHARE(stacks, "...;main;calls_lasting;lasting;...", 0.3);
}

}  // namespace
}  // namespace scorch::test
