#include <gmock/gmock.h>

#include "scorch/analysis/comparison.h"
#include "scorch/analysis/function_costs.h"
#include "scorch/analysis/hot_table.h"
#include "scorch/analysis/names.h"
#include "scorch/analysis/problems.h"
#include "scorch/base/format.h"
#include "test_profile.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

std::string listed(const std::vector<HotRow>& rows) {
  std::string text;
  for (const HotRow& row : rows) text += formatted("{} {}/{}, ", row.name, row.self, row.total);
  return text;
}

TEST(HotRows, CountRecursionOnceUnderEachGrouping) {
  const Profile profile = make_profile({{"main@1;f@5;g@9;f@6", 4, "a", 1, 1},
                                        {"main@1;f@5;g@9", 2, "a", 1, 2},
                                        {"start", 8, "b", 3, 3},
                                        {"", 1, "b", 3, 3}});
  const auto rows = [&](Grouping by) { return listed(hot_rows(profile, {}, by)); };
  EXPECT_EQ(rows(Grouping::Function), "start 8/8, f 4/6, g 2/6, [no stack] 1/1, main 0/6, ");
  EXPECT_EQ(rows(Grouping::Line),
            "start:? 8/8, app.c:6 4/4, app.c:9 2/6, [no stack] 1/1, app.c:1 0/6, app.c:5 0/6, ");
  EXPECT_EQ(rows(Grouping::Module), "app 14/14, [no stack] 1/1, ");
  EXPECT_EQ(rows(Grouping::Thread), "b 9/9, a 4/4, a 2/2, ");
  EXPECT_EQ(rows(Grouping::Process), "process3 9/9, process1 6/6, ");
}

TEST(HotRows, SpellPathsByTheShortestTailThatTellsThemApart) {
  Profile profile = make_profile({{"a@1", 5}, {"b@1", 4}, {"c@1", 3}, {"d@1", 2}, {"e@1", 1}});
  const char* const paths[] = {"/x/core/src/m.c", "/x/std/src/m.c", "/x/mysrc/m.c", "src/m.c", "/x/src/am.c"};
  for (size_t i = 0; i < std::size(paths); ++i) profile.frames.at(i).file = profile.strings.add(paths[i]);
  EXPECT_EQ(listed(hot_rows(profile, {}, Grouping::Line)),
            "core/src/m.c:1 5/5, std/src/m.c:1 4/4, mysrc/m.c:1 3/3, src/m.c:1 2/2, am.c:1 1/1, ");
}

TEST(Neighbours, CountEachCallOncePerSample) {
  const Profile profile = make_profile({{"main;a;f;f;f;x", 4}, {"main;b;f", 2}, {"main;b;y", 8}});
  const Neighbours found = find_neighbours(profile, {}, find_function(profile, "f"));
  EXPECT_EQ(listed({found.function}), "f 2/6, ");
  EXPECT_EQ(listed(found.callers), "a 0/4, f 0/4, b 2/2, ");
  EXPECT_EQ(listed(found.callees), "f 0/4, x 4/4, ");
}

TEST(DeepStacks, NeedNoRecursion) {
  std::string stack = "main";
  for (int depth = 0; depth < 20'000; ++depth) stack += ";f";
  const Profile profile = make_profile({{stack, 3}});
  EXPECT_EQ(listed(hot_rows(profile, {}, Grouping::Function)), "f 3/3, main 0/3, ");
  EXPECT_EQ(build_call_tree(profile, {}, {.reversed = true}).back().depth, 20'001);
  EXPECT_EQ(folded(apply_filter(profile, {.collapse_recursion = true}).profile), (Folded{{"main;f", 3}}));
  EXPECT_EQ(Comparison(apply_filter(profile, {}), apply_filter(profile, {}), false).tree().nodes.size(),
            20'002);
}

TEST(CallTree, PrunesSmallNodesAndKeepsTheirWeightInTheParent) {
  const Profile profile = make_profile({{"main@1;big", 90}, {"main@2;small;deep", 4}, {"main@2", 6}});
  const CallTree tree = build_call_tree(profile, {}, {.min_share = 0.05});
  ASSERT_EQ(tree.size(), 3);
  EXPECT_EQ(tree[1].total, 100);
  EXPECT_EQ(tree[1].self, 6);
  EXPECT_EQ(profile.frames[tree[1].frame].line, 1);
}

TEST(CallTree, ANodeIsOnItsHeaviestLineThoughNoPathThereIsTheHeaviest) {
  const Profile profile = make_profile({{"main@1;f@10", 4}, {"main@2;f@20", 3}, {"main@3;f@20", 3}});
  const auto lines = [&](bool reversed) {
    std::string text;
    for (const CallNode& node : build_call_tree(profile, {}, {.reversed = reversed})) {
      if (node.depth > 0)
        text += formatted("{}:{} ", profile.strings[node.name], profile.frames[node.frame].line);
    }
    return text;
  };
  EXPECT_EQ(lines(false), "main:1 f:20 ");
  EXPECT_EQ(lines(true), "f:20 main:1 ");
}

TEST(FunctionCosts, GiveInlinedCodeToTheLineOfItsCall) {
  const Profile profile = make_profile(
      {{"main;f@10", 1}, {"main;f@11;+g@3", 2}, {"main;f@11;+g@3;h", 4}, {"main;f@12;f@12;f@10", 8}});
  const FunctionCosts costs = function_costs(profile, {}, find_function(profile, "f"));
  std::string lines;
  for (const SiteCost& site : costs.lines)
    lines += formatted("{} {}/{}, ", site.frame.line, site.cost.self, site.cost.total);
  EXPECT_EQ(lines, "10 9/9, 11 2/6, 12 0/8, ");
  EXPECT_EQ(costs.whole.self, 11);
  EXPECT_EQ(costs.whole.total, 15);
  ASSERT_EQ(costs.lines[1].inlined.size(), 1);
  EXPECT_EQ(costs.lines[1].inlined[0].frame.line, 3);
  EXPECT_EQ(costs.lines[1].inlined[0].self, 2);
}

TEST(Problems, BlameTheModuleWhereStacksEndOrNamesAreMissing) {
  Profile profile = make_profile({{"[cut];f", 1}, {"main;0x40", 3}});
  const ModuleId broken = profile.modules.add(
      {.path = profile.strings.add("libz.so"), .problem = profile.strings.add("corrupt")});
  profile.frames.front().kind = FrameKind::Cut;
  profile.frames.front().module = broken;
  profile.frames.back().unnamed = true;
  profile.samples[0].end = StackEnd::BadRule;

  const auto problems = find_problems(profile, {});
  ASSERT_EQ(problems.size(), 2);
  EXPECT_DOUBLE_EQ(problems[0].unnamed_frames, 3.0 / 7);
  EXPECT_THAT(problems[0].remedy, HasSubstr("debug symbols"));
  EXPECT_EQ(problems[1].module, broken);
  EXPECT_EQ(problems[1].cut_stacks, 0.25);
  EXPECT_EQ(problems[1].reason, StackEnd::BadRule);
  EXPECT_THAT(problems[1].remedy, testing::StartsWith("corrupt\nbuild the code with"));
  EXPECT_EQ(problems[0].unnamed_leaves, 0.75);
}

TEST(Problems, ARuntimesUsersGetNoCompilerFlags) {
  const auto remedy = [](const char* module, FrameKind kind, StackEnd end) {
    Profile profile = make_profile({{"f"}});
    profile.modules.back().path = profile.strings.add(module);
    profile.frames.back().kind = kind;
    profile.samples.back().end = end;
    return find_problems(profile, {}).at(0).remedy;
  };
  for (const StackEnd end : {StackEnd::NoMapping, StackEnd::NoUnwindInfo, StackEnd::SnapshotExhausted}) {
    EXPECT_THAT(remedy("/tmp/perf-1.map", FrameKind::Jit, end), testing::Not(HasSubstr(" -f")));
    EXPECT_THAT(remedy("/usr/bin/python3.11", FrameKind::User, end), testing::Not(HasSubstr(" -f")));
  }
  EXPECT_THAT(remedy("/bin/nodelist", FrameKind::User, StackEnd::NoUnwindInfo), HasSubstr(" -f"));
}

}  // namespace
}  // namespace scorch::test
