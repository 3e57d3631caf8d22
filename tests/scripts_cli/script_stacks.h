#pragma once

#include <gmock/gmock.h>

#include <map>

#include "scorch/profile/profile.h"
#include "support/run.h"

namespace scorch::test {

// A profile as lines of "thread;root;...;leaf;". A script's frame reads "name (file):line", and the runtime's
// machinery beneath one is left out.
class ScriptStacks {
 public:
  explicit ScriptStacks(const std::string& path, size_t event = 0);

  // Both take parts to be found in that order, with "..." between them.
  size_t samples(std::string_view pattern) const;
  // Of the weight that matches `among`, the share that matches `pattern`; 0 if there is none.
  double share(std::string_view pattern, std::string_view among) const;

  // How many samples have each chain of the script's function names, as "outer;inner;", of those below
  // `root`.
  std::map<std::string, size_t> chains_below(std::string_view root) const;

  // The heaviest lines that match, for a failure's message.
  std::string heaviest(std::string_view pattern) const;

  Profile profile;

 private:
  struct Line {
    size_t samples = 0;
    double weight = 0;
  };
  std::map<std::string, Line> lines_;
};

// How a test records.
struct Way {
  std::string name;
  User user;
  std::string options;
  // The least share of samples that have an interpreter's frames. Holding a thread fails on a crowded CPU.
  double least_read = 0.9;
};
// With each sampler that can run here; the perf sampler as an ordinary user.
std::vector<Way> ways_to_record();

// Runs the script, which must succeed, and reads scorch.data. It may use `await FILE`.
ScriptStacks record(const Sandbox& box, const std::string& script, User user = User::Current,
                    size_t event = 0);

// "function (file):N;" for the line of the fixture that ends in "line: MARK".
std::string marked(const std::string& function, const std::string& fixture, const std::string& mark);

}  // namespace scorch::test

#define EXPECT_MOSTLY(stacks, among, pattern) \
  EXPECT_GE((stacks).share(pattern, among), 0.95) << (pattern) << "\n" << (stacks).heaviest(among)
