#pragma once

#include <gmock/gmock.h>

#include <map>

#include "scorch/profile/profile.h"
#include "support/run.h"

namespace scorch::test {

// The stacks of a profile as "thread;root;...;leaf;", without kernel frames, and with a run of n > 2 calls of
// one function written "name*n".
class Stacks {
 public:
  explicit Stacks(const std::string& profile_path);

  // The share of sampled weight on complete stacks that match. In the pattern, "..." stands for any text.
  double share(std::string_view pattern) const { return share_among(false, pattern); }
  double cut_share(std::string_view pattern) const { return share_among(true, pattern); }
  double complete_share() const { return share("..."); }
  // The problem that the profile gives for the module with this base name.
  std::string problem_of(std::string_view module) const;

  Profile profile;
  friend std::ostream& operator<<(std::ostream& out, const Stacks& stacks);

 private:
  double share_among(bool cut, std::string_view pattern) const;

  std::map<std::string, double> shares_;
};

class StackTest : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_PERF(); }

  // Runs `scorch record ARGUMENTS` in the sandbox.
  Stacks record(const std::string& arguments, User user = User::Current);
  Stacks run_then_read(const std::string& script, User user = User::Current);

  Sandbox box;
  Result last;
};

std::string fixture_path(const std::string& name);
// Empty if the fixture was built.
std::string why_not_built(const std::string& name);

// For naming the cases of a parameterised test.
inline std::string identifier(std::string text) {
  for (char& c : text) c = std::isalnum(c) != 0 ? c : '_';
  return text;
}

}  // namespace scorch::test

#define USE_FIXTURE(name)                                                             \
  if (const std::string why = why_not_built(name); !why.empty()) GTEST_SKIP() << why; \
  box.copy_in(fixture_path(name))
#define EXPECT_SHARE(stacks, pattern, least) EXPECT_GE((stacks).share(pattern), least) << (stacks)
