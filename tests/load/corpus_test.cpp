// Real files from other projects, under SCORCH_CORPUS.

#include <glob.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "scorch/base/files.h"
#include "scorch/base/text.h"
#include "scorch/load/load.h"
#include "support/run.h"

namespace scorch {
namespace {

struct Corpus : testing::Test {
  void SetUp() override {
    if (!test::corpus_path("")) GTEST_SKIP() << "SCORCH_CORPUS is not set";
  }

  static std::vector<std::string> files(std::string_view pattern) {
    glob_t found{};
    EXPECT_EQ(glob(test::corpus_path(pattern)->c_str(), 0, nullptr, &found), 0) << pattern;
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
  }
};

// Weights by call structure: for each frame from the leaf, whether it is user, kernel or JIT code.
std::map<std::string, uint64_t> shapes(const Profile& profile, bool has_thread_frame) {
  std::map<std::string, uint64_t> weights;
  for (const Sample& sample : profile.samples) {
    if (sample.event != EventId{}) continue;
    std::string shape;
    for (StackId id = sample.stack; id != StackId::Empty; id = profile.stacks[id].caller) {
      const Frame& frame = profile.frames[profile.stacks[id].frame];
      // The reference takes the vDSO for the kernel.
      if (profile.strings[frame.function].starts_with("__vdso_"))
        shape += 'u';
      else
        shape += "ukj"[index_of(frame.kind)];
    }
    if (has_thread_frame) shape.pop_back();
    weights[shape] += sample.weight;
  }
  return weights;
}

TEST_F(Corpus, PerfScriptHasASampleForEachHeaderLine) {
  for (const std::string& path : files("perf-script/*.txt")) {
    const std::string text = read_file(path).value();
    const auto lines = split(text, '\n');
    const Loaded loaded = load_profile(path);
    EXPECT_EQ(
        loaded.profile.samples.size(),
        std::count_if(lines.begin(), lines.end(),
                      [](std::string_view line) { return line.find_first_of("# \t") != 0 && !line.empty(); }))
        << path;
    EXPECT_THAT(loaded.warnings, testing::IsEmpty()) << path;
  }
}

TEST_F(Corpus, PerfScriptHasTheTotalsAndStructureOfTheReference) {
  for (const std::string& path : files("perf-script/perf-*.txt")) {
    const std::string_view name = base_name(path);
    const Loaded reference =
        load_profile(*test::corpus_path("folded/" + std::string(name.substr(0, name.size() - 3)) + "folded"));
    // The reference loses a last sample that no blank line follows.
    const std::string text = read_file(path).value();
    const test::Sandbox box;
    const Loaded loaded = load_profile(box.write("script", text.substr(0, text.rfind("\n\n") + 2)));
    EXPECT_EQ(shapes(loaded.profile, false), shapes(reference.profile, true)) << path;
  }
}

TEST_F(Corpus, FoldedTextKeepsEachLinesWeight) {
  for (const std::string& path : files("folded/*.folded")) {
    const std::string text = read_file(path).value();
    uint64_t expected = 0, found = 0;
    for (const std::string_view line : split(text, '\n'))
      expected += parse_integer<uint64_t>(trim(line.substr(line.rfind(' ') + 1))).value_or(0);
    const Loaded loaded = load_profile(path);
    for (const Sample& sample : loaded.profile.samples) found += sample.weight;
    EXPECT_EQ(found, expected) << path;
    EXPECT_EQ(loaded.warnings.size(), path.find("invalids") != path.npos) << path;
  }
}

TEST_F(Corpus, PerfDataKeepsEverySample) {
  const std::pair<std::string, uint64_t> counts[] = {{"branch-4.14", 13},
                                                     {"callgraph-3.8", 1768},
                                                     {"ctx_switch_namespaces-4.14", 2},
                                                     {"group_desc-4.14", 13},
                                                     {"hw_and_sw-3.4", 4941},
                                                     {"hybrid_topology", 7},
                                                     {"lost_samples-4.4", 191},
                                                     {"piped.header_features_aligned-6.12", 9},
                                                     {"piped.target-3.4", 1414},
                                                     {"piped.target.throttled-3.4", 228},
                                                     {"remmap-3.2", 198},
                                                     {"singleprocess-3.8", 13}};
  for (const auto& [name, expected] : counts) {
    const Loaded loaded = load_profile(*test::corpus_path("perf-data/" + name + ".data"));
    uint64_t found = 0;
    for (const Sample& sample : loaded.profile.samples) found += sample.count;
    EXPECT_EQ(found, expected) << name;
    EXPECT_THAT(loaded.warnings, testing::IsEmpty()) << name;
    for (const Frame& frame : loaded.profile.frames)
      EXPECT_TRUE(frame.unnamed || frame.kind >= FrameKind::Cut) << name << " took a name from this machine";
  }
}

}  // namespace
}  // namespace scorch
