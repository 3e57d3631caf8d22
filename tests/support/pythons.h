#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "support/runtimes.h"

namespace scorch::test {

// A test for each interpreter: the system's, and those of scripts/setup-runtimes.
class EachPython : public ::testing::TestWithParam<std::string> {
 public:
  // All of them only if SCORCH_ALL_RUNTIMES is set, as scripts/test-runtimes does.
  static std::vector<std::string> names() {
    if (std::getenv("SCORCH_ALL_RUNTIMES") == nullptr) return {"system", "3.9", "3.14t"};
    return {"system", "3.8",   "3.9",  "3.10",  "3.11", "3.12",
            "3.13",   "3.13t", "3.14", "3.14t", "3.15", "3.15t"};
  }
  static std::string label(const ::testing::TestParamInfo<std::string>& info) {
    std::string name = info.param;
    std::ranges::replace(name, '.', '_');
    return name;
  }

 protected:
  void SetUp() override {
    python = GetParam() == "system" ? "/usr/bin/python3"
                                    : installed_runtime("python" + GetParam(), "python3").value_or("");
    if (::access(python.c_str(), X_OK) != 0)
      GTEST_SKIP() << "Python " << GetParam() << " is not installed: see scripts/setup-runtimes";
  }

  std::string python;
  Sandbox box;
};

}  // namespace scorch::test

#define FOR_EACH_PYTHON(suite) \
  INSTANTIATE_TEST_SUITE_P(Python, suite, ::testing::ValuesIn(suite::names()), suite::label)
