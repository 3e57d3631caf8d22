#include "recording.h"

namespace scorch::test {
namespace {

class DeepStacks : public StackTest,
                   public testing::WithParamInterface<std::pair<std::string, std::string>> {};

TEST_P(DeepStacks, ReachMainWithEveryFrame) {
  USE_FIXTURE("deep");
  for (const User user : {User::Ordinary, User::Current}) {
    const Stacks stacks = record("./deep " + GetParam().first, user);
    EXPECT_SHARE(stacks, GetParam().second, 0.9);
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

TEST_F(StackTest, CallersThatTakeTurnsAboveADeepStackAreToldApart) {
  USE_FIXTURE("deep");
  const Stacks stacks = record("./deep turns 30000");
  EXPECT_LE(share_under_wrong_caller(stacks), 0.01) << stacks;
  EXPECT_GE(stacks.share("...;main;caller_a;recurse*20000;leaf_a;...") +
                stacks.share("...;main;caller_b;recurse*20000;leaf_b;..."),
            0.9)
      << stacks;
}

// A turn lasts just two periods. Once in step, many samples catch the recursion part of the way up or down,
// and some are cut because the change is too near to place: up to a third on a slow machine.
TEST_F(StackTest, CallersThatTakeTurnsInStepWithTheSamplesAreToldApart) {
  USE_FIXTURE("deep");
  const Stacks stacks = record("-F 99 ./deep turns 20000");
  EXPECT_LE(share_under_wrong_caller(stacks), 0.01) << stacks;
  EXPECT_GE(stacks.share("...;main;caller_a;...") + stacks.share("...;main;caller_b;..."), 0.5) << stacks;
}

TEST_F(StackTest, CallersThatChangeTooFastToTellAreLeftCut) {
  USE_FIXTURE("deep");
  const Stacks stacks = record("./deep turns 300");
  EXPECT_LE(share_under_wrong_caller(stacks), 0.01) << stacks;
}

TEST_F(StackTest, ABriefCallDoesNotTakeTheCallersOfTheNextOne) {
  USE_FIXTURE("deep");
  const Stacks stacks = record("-F 4000 ./deep brief");
  EXPECT_EQ(stacks.share("...;calls_lasting;brief;..."), 0) << stacks;
  EXPECT_SHARE(stacks, "...;main;calls_lasting;lasting;...", 0.3);
}

TEST_F(StackTest, OnlyFramesReadAfterTheSampleAreMarkedInferred) {
  USE_FIXTURE("deep");
  const Stacks stacks = record("./deep touched");
  std::map<std::string_view, bool> inferred;
  for (const Sample& sample : stacks.profile.samples) {
    if (sample.end != StackEnd::Inferred) continue;
    for (StackId stack = sample.stack; stack != StackId::Empty; stack = stacks.profile.stacks[stack].caller) {
      const Frame& frame = stacks.profile.frames[stacks.profile.stacks[stack].frame];
      inferred[stacks.profile.strings[frame.function]] = frame.inferred;
    }
  }
  EXPECT_THAT(inferred, testing::IsSupersetOf({testing::Pair("main", true), testing::Pair("leaf", false)}));
  EXPECT_THAT(last.err, testing::HasSubstr("infer"));
}

}  // namespace
}  // namespace scorch::test
