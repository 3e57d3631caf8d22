#pragma once

#include <gmock/gmock.h>

#include "scorch/profile/profile.h"
#include "scorch/profile/quality.h"
#include "support/run.h"

namespace scorch::test {

// A profile as lines of "thread;root;...;leaf", which tests search by substring.
class Recording {
 public:
  explicit Recording(const std::string& path);

  // The weight on the lines that contain all the parts.
  double weight(const std::vector<std::string>& parts = {}, size_t event = 0) const;
  double ms(const std::vector<std::string>& parts = {}, size_t event = 0) const {
    return weight(parts, event) / 1e6;
  }
  uint64_t samples() const { return measure_quality(profile).samples; }
  // Fails the test if the profile lacks it.
  double total(std::string_view name) const;
  double total_ms(std::string_view name) const { return total(name) / 1e6; }
  double cpu_ms() const { return total_ms("user-time") + total_ms("system-time"); }

  Profile profile;
  std::vector<std::string> warnings;

 private:
  std::vector<std::string> lines_;  // by sample
};

// A sandbox with ./subject in it, and the shell function `await FILE`.
class RecordTest : public testing::Test {
 protected:
  void SetUp() override;
  virtual User user() const { return User::Current; }
  bool sees_kernel() const;

  Result run(const std::string& script) const;
  // Runs the script, which must succeed, and reads scorch.data.
  Recording record(const std::string& script);
  Recording read(std::string_view name = "scorch.data") const { return Recording(box_.path(name)); }

  Sandbox box_;
  std::string messages_;  // of the last record()
};

// Runs as the current user and, when that is root, as an ordinary one too.
class AnyUserTest : public RecordTest, public testing::WithParamInterface<User> {
 protected:
  User user() const override { return GetParam(); }
};

std::vector<User> distinct_users();

inline auto Within(double share, double expected) { return testing::DoubleNear(expected, share * expected); }

// Clocks go on while a virtual machine is off its CPU, and a thread's own CPU time does not. So a busy host
// can only add to a sampled figure.
inline auto AboutMs(double expected) {
  return testing::AllOf(testing::Ge(0.85 * expected), testing::Le(1.25 * expected));
}

}  // namespace scorch::test

#define FOR_EACH_USER(suite)                                                                      \
  INSTANTIATE_TEST_SUITE_P(As, suite, testing::ValuesIn(distinct_users()), [](const auto& info) { \
    return info.param == User::Current ? "Current" : "Ordinary";                                  \
  })
