#pragma once

#include "../stacks/recording.h"

namespace scorch::test {

// Records with the sampler that is its parameter, as the least user who may use that one.
class EachSampler : public StackTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    const Result tried = box.run(record_command() + "true", user());
    if (tried.status != 0) GTEST_SKIP() << tried.err;
    for (const char* fixture : {"calls", "shapes", "libapple.so", "libmelon.so"})
      box.copy_in(build_path(std::string("tests/samplers/") + fixture));
  }

  static User user() { return GetParam() == "bpf" ? User::Current : User::Ordinary; }
  static std::string record_command() { return "scorch record --sampler " + GetParam() + " "; }
  Stacks record(const std::string& arguments) { return run_then_read(record_command() + arguments, user()); }
};

}  // namespace scorch::test

#define FOR_SAMPLERS(suite, ...)                                      \
  INSTANTIATE_TEST_SUITE_P(With, suite, testing::Values(__VA_ARGS__), \
                           [](const auto& info) { return info.param; })
