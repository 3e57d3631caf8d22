#pragma once

#include <gmock/gmock.h>

#include "support/run.h"

namespace scorch::test {

// Runs scorch with 1 GB of address space.
class Capped : public testing::Test {
 protected:
  Result run(const std::string& script) const {
    // A sanitizer reserves terabytes.
    return box.run((*SCORCH_SANITIZE == '\0' ? "ulimit -v 1048576\n" : "") + script);
  }

  void expect_refusal(const std::string& script, const char* limit, int status = 1) const {
    const Result result = run(script);
    EXPECT_EQ(result.status, status) << limit;
    EXPECT_THAT(result.err, testing::HasSubstr(limit));
    EXPECT_EQ(result.out, "") << limit;
  }

  void expect_file_refused(const std::string& content, const char* limit) const {
    box.write("input", content);
    expect_refusal("scorch report -i input", limit);
  }

  Sandbox box;
};

inline std::string repeated(std::string_view piece, size_t times) {
  std::string text(piece);
  while (text.size() < piece.size() * times) text += text;
  text.resize(piece.size() * times);
  return text;
}

}  // namespace scorch::test
