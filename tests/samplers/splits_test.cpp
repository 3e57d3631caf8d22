// Time goes to the code that used it.
#include "each_sampler.h"

namespace scorch::test {
namespace {

using Splits = EachSampler;
FOR_SAMPLERS(Splits, "bpf", "ptrace");

// With 2,000 samples, 5 points are over four standard errors.
TEST_P(Splits, WorkJustAfterAWakeUpGetsItsShare) {
  const Stacks stacks = record("-F 2000 ./shapes timer 1000 1100");
  const double early = stacks.share("...;just_woken;..."), late = stacks.share("...;later_on;...");
  EXPECT_NEAR(early / (early + late), 0.25, 0.05) << stacks;
  EXPECT_GE(early + late, 0.8) << stacks;
}

TEST_P(Splits, ALoopInStepWithTheRateIsSplitRightly) {
  const Stacks stacks = record("-F 1000 ./shapes busy 1000 2200");
  EXPECT_NEAR(stacks.share("...;first_tenth;..."), 0.1, 0.05) << stacks;
  EXPECT_NEAR(stacks.share("...;next_three_tenths;..."), 0.3, 0.05) << stacks;
  EXPECT_NEAR(stacks.share("...;last_six_tenths;..."), 0.6, 0.05) << stacks;
}

TEST_P(Splits, ALibraryThatTakesAnothersPlaceHasItsOwnNames) {
  const Stacks stacks = record("./shapes plugins 0 600");
  EXPECT_EQ(stacks.share("...;use_apple;...;melon;...") + stacks.share("...;use_melon;...;apple;..."), 0)
      << stacks;
  EXPECT_SHARE(stacks, "...;use_apple;...;apple;...", 0.3);
  EXPECT_SHARE(stacks, "...;use_melon;...;melon;...", 0.3);
}

}  // namespace
}  // namespace scorch::test
