#include <gmock/gmock.h>

#include "scorch/analysis/comparison.h"
#include "scorch/analysis/function_costs.h"
#include "scorch/analysis/hot_table.h"
#include "scorch/analysis/merge.h"
#include "scorch/analysis/names.h"
#include "scorch/analysis/problems.h"
#include "scorch/base/error.h"
#include "test_profile.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

template <class Call>
std::string error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string listed(const std::vector<HotRow>& rows) {
  std::string text;
  for (const HotRow& row : rows) text += formatted("{} {}/{}, ", row.name, row.self, row.total);
  return text;
}

Folded filtered(const Profile& profile, const Filter& filter) {
  const Selection selection = apply_filter(profile, filter);
  return folded(selection.profile, {}, selection.event);
}

Comparison compare(const Profile& before, const Profile& after, bool normalize = false) {
  return {apply_filter(before, {.keep_other_events = true}), apply_filter(after, {.keep_other_events = true}),
          normalize};
}

Profile two_processes() {
  return make_profile({{"main;parse", 1, "ui", 10, 10},
                       {"run;draw;+blend", 2, "render", 10, 11},
                       {"run;sort;sort;sort", 4, "worker", 20, 21},
                       {"main;touch", 8, "ui", 10, 10, 1}});
}

TEST(Filter, KeepsWhatEachTestNames) {
  const Profile profile = two_processes();
  const Folded::value_type ui{"ui;main;parse", 1}, render{"render;run;draw;blend", 2},
      worker{"worker;run;sort;sort;sort", 4};
  EXPECT_EQ(filtered(profile, {}), (Folded{ui, render, worker}));
  EXPECT_EQ(filtered(profile, {.event = "PAGE-FAULTS"}), (Folded{{"ui;main;touch", 8}}));
  EXPECT_EQ(filtered(profile, {.event = "cycles", .pids = {10}}), (Folded{ui, render}));
  EXPECT_EQ(filtered(profile, {.tids = {11, 21}}), (Folded{render, worker}));
  EXPECT_EQ(filtered(profile, {.comms = {"ui", "process20"}}), (Folded{ui, worker}));
  EXPECT_EQ(filtered(profile, {.from_ns = 1'000'000'000, .until_ns = 2'000'000'000}), (Folded{render}));
  EXPECT_EQ(filtered(profile, {.focus = {"^ru"}, .ignore = {"s.rt"}}), (Folded{render}));
  EXPECT_EQ(filtered(profile, {.hide_inlined = true, .collapse_recursion = true, .merge_threads = true}),
            (Folded{{"process10;main;parse", 1}, {"process10;run;draw", 2}, {"process20;run;sort", 4}}));
}

TEST(Filter, TakesAPastedNameAsItStands) {
  const Profile profile =
      make_profile({{"main;f(int*)", 1}, {"[cut];g", 2}, {"main;cat", 4}, {"operator+(\xff", 8}});
  EXPECT_EQ(filtered(profile, {.focus = {"f(int*)"}}), (Folded{{"main;f(int*)", 1}}));
  EXPECT_EQ(filtered(profile, {.focus = {"[cut]"}}), (Folded{{"[cut];g", 2}}));
  EXPECT_EQ(filtered(profile, {.focus = {"operator+(\xff"}}).size(), 1);
}

TEST(Filter, NamesTheTestThatLeftNothing) {
  const auto refusal = [](const Filter& filter) {
    return error_of([&] { apply_filter(two_processes(), filter); });
  };
  EXPECT_EQ(refusal({.pids = {7}}), "--pid 7 matches no samples\nthere are samples of: 10, 20");
  EXPECT_THAT(refusal({.pids = {20}, .comms = {"ui"}}),
              HasSubstr("--comm ui matches no samples left by --pid 20"));
  EXPECT_THAT(refusal({.event = "cache-misses"}), HasSubstr("cycles:u, page-faults"));
  EXPECT_THAT(refusal({.focus = {"blnd"}}), HasSubstr("similar names: blend"));
  EXPECT_THAT(refusal({.ignore = {"."}}), HasSubstr("leaves no samples"));
  EXPECT_THAT(refusal({.from_ns = 9'000'000'000}), HasSubstr("from 0.000 to 2.000 seconds"));
  EXPECT_THROW(apply_filter(two_processes(), {.focus = {"("}}), UsageError);
  EXPECT_THAT(apply_filter(two_processes(), {.ignore = {"absent"}}).warnings,
              testing::ElementsAre("--ignore absent matches no samples"));
}

TEST(Filter, RefusesWeightsThatOverflow) {
  EXPECT_THAT(error_of([] {
                apply_filter(make_profile({{"a", UINT64_MAX}, {"b", 1}}), {});
              }),
              HasSubstr("64 bits"));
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

TEST(HotRows, SpellOutPathsThatShareABaseName) {
  Profile profile = make_profile({{"f@1", 2}, {"g@1", 1}});
  profile.frames.back().file = profile.strings.add("/lib/app.c");
  EXPECT_EQ(listed(hot_rows(profile, {}, Grouping::Line)), "/src/app.c:1 2/2, /lib/app.c:1 1/1, ");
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
  EXPECT_EQ(filtered(profile, {.collapse_recursion = true}), (Folded{{"main;f", 3}}));
  EXPECT_EQ(compare(profile, profile).tree().nodes.size(), 20'002);
}

TEST(CallTree, PrunesSmallNodesAndKeepsTheirWeightInTheParent) {
  const Profile profile = make_profile({{"main@1;big", 90}, {"main@2;small;deep", 4}, {"main@2", 6}});
  const CallTree tree = build_call_tree(profile, {}, {.min_share = 0.05});
  ASSERT_EQ(tree.size(), 3);
  EXPECT_EQ(tree[1].total, 100);
  EXPECT_EQ(tree[1].self, 6);
  EXPECT_EQ(profile.frames[tree[1].frame].line, 1);
}

TEST(Names, LoseTheirParametersAndTemplateArguments) {
  EXPECT_EQ(without_parameters("a::f<int (*)(int)>(void (*)(int)) const &"), "a::f<int (*)(int)>");
  EXPECT_EQ(without_parameters("A::operator()(int)"), "A::operator()");
  for (const char* whole :
       {"A::operator()", "(anonymous namespace)::f", "main.(*T).Run", "f()::{lambda()#1}"}) {
    EXPECT_EQ(without_parameters(whole), whole);
  }
  EXPECT_EQ(replace_template_arguments("v<p<a, b>, c>::operator<<(s<d>)", 2, "<>"),
            "v<p<>, c>::operator<<(s<d>)");
  EXPECT_EQ(replace_template_arguments("p<a>::operator->()", 1, ""), "p::operator->()");
  EXPECT_EQ(replace_template_arguments("<Vec<u8> as Drop>::drop", 1, ""), "<Vec as Drop>::drop");
}

TEST(Names, FindTheFunctionThatWasMeant) {
  const Profile profile = make_profile(
      {{"main;ns::Table<int>::find(int) const;ns::add(int);ns::add(long);add_all();str[abi:cxx11]()"}});
  const auto found = [&](const char* name) { return profile.strings[find_function(profile, name)]; };
  for (const char* name : {"ns::Table<int>::find", "ns::Table::find", "Table::find", "find"}) {
    EXPECT_EQ(found(name), "ns::Table<int>::find(int) const");
  }
  EXPECT_EQ(found("add(long)"), "ns::add(long)");
  EXPECT_EQ(found("str"), "str[abi:cxx11]()");
  EXPECT_EQ(error_of([&] { found("ns::add"); }),
            "'ns::add' is ambiguous; name one of:\nns::add(int)\nns::add(long)");
  EXPECT_THAT(error_of([&] { found("fnid"); }), HasSubstr("did you mean:\nns::Table::find"));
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

TEST(Comparison, AnUnchangedFunctionGrowsOnlyAsAShare) {
  const Profile before = make_profile({{"main;fixed", 3000}, {"main;same", 1000}});
  const Profile after = make_profile({{"main;fixed", 1000}, {"main;same", 1000}});
  const auto rows = compare(before, after).rows();
  EXPECT_EQ(rows[0].name, "fixed");
  EXPECT_EQ(rows[0].self.growth(), -2000);
  EXPECT_EQ(rows[2].name, "same");
  EXPECT_EQ(rows[2].self.growth(), 0);
  EXPECT_EQ(compare(before, after, true).rows()[1].self.growth(), 1000);
}

TEST(Comparison, ARegressionMustClearNoiseAndThreshold) {
  const auto regresses = [](uint64_t before, uint64_t after) {
    const Comparison comparison = compare(make_profile({{"f", before}}), make_profile({{"f", after}}));
    return comparison.regresses(comparison.total(), 10);
  };
  EXPECT_TRUE(regresses(1000, 1300));
  EXPECT_TRUE(regresses(1'000'000, 1'110'000));
  EXPECT_FALSE(regresses(1'000'000, 1'090'000));
  EXPECT_FALSE(regresses(10, 13));
  EXPECT_FALSE(regresses(1300, 1000));
}

TEST(Comparison, AShortRunsLengthIsKnownBetterThanItsParts) {
  const auto run = [](size_t ticks) {
    Profile profile = make_profile(std::vector<TestSample>(ticks, {"f"}));
    profile.events.front().unit = Unit::Nanoseconds;
    return profile;
  };
  const Comparison slower = compare(run(100), run(130));
  EXPECT_TRUE(slower.regresses(slower.total(), 10));
  EXPECT_TRUE(slower.rows()[0].self.within_noise());
  EXPECT_TRUE(compare(run(100), run(111)).total().within_noise());
}

TEST(Comparison, TheTreeHasVanishedAndNewPathsUnderARenamedProgram) {
  const DiffTree tree = compare(make_profile({{"main;a;x", 100, "v1"}, {"main;c", 50, "v1"}}),
                                make_profile({{"main;b", 30, "v2"}, {"main;c", 52, "v2"}}))
                            .tree();
  std::string text;
  for (const DiffNode& node : tree.nodes) {
    text += formatted("{}<{} {}>{}{}, ", tree.strings[node.name], node.parent, node.total.before,
                      node.total.after, node.total.within_noise() ? "~" : "");
  }
  EXPECT_EQ(text, "<0 150>82, main<0 150>82, a<1 100>0, x<2 100>0, b<1 0>30, c<1 50>52~, ");
}

TEST(Comparison, MatchesFramesAcrossARebuild) {
  const auto build = [](const char* stack, const char* build_id) {
    Profile profile = make_profile({{stack, 100}});
    profile.frames.back().unnamed = true;
    profile.modules.back().build_id = profile.strings.add(build_id);
    return profile;
  };
  const auto rows = compare(build("f(int)@1;$_0::run();g(char);g(int);app+0x10", "aa"),
                            build("f(long)@2;$_1::run();g(char);g(int);app+0x20", "bb"))
                        .rows();
  EXPECT_EQ(rows.size(), 5);
  for (const DiffRow& row : rows) EXPECT_EQ(row.total.growth(), 0) << row.name;
}

TEST(Comparison, RefusesUnlikeEventsAndEmptyProfiles) {
  const Profile cycles = make_profile({{"f", 5}});
  const Profile faults = make_profile({{.stack = "f", .event = 1}});
  EXPECT_THAT(error_of([&] { compare(cycles, faults); }), HasSubstr("--normalize"));
  EXPECT_EQ(compare(cycles, faults, true).total().growth(), 0);
  EXPECT_THAT(error_of([&] { compare(cycles, make_profile({})); }),
              HasSubstr("later profile has no samples"));
  EXPECT_EQ(compare(two_processes(), faults).total().before, 8);
}

TEST(Merge, SumsTotalsAndFractionsExactly) {
  Profile whole = make_profile({{"f", 2}}), tenths = make_profile({{"f", 15}});
  tenths.events.front().decimals = 1;
  whole.totals = {{"user-time", 5}, {"peak-rss", 70}, {"cycles", 1}};
  tenths.totals = {{"peak-rss", 30}, {"user-time", 6}};
  ProfileMerger merger;
  for (const Profile* profile : {&whole, &tenths, &whole}) merger.add(*profile);
  const Profile merged = std::move(merger).finish();
  EXPECT_EQ(merged.events.front().decimals, 1);
  EXPECT_EQ(folded(merged), (Folded{{"f", 55}}));
  EXPECT_EQ(merged.totals, (std::vector<Total>{{"user-time", 16}, {"peak-rss", 70}}));
}

TEST(Merge, LeavesOutNamesThatWereFilteredAway) {
  ProfileMerger merger;
  merger.add(apply_filter(make_profile({{"main;secret"}, {"main;open"}}), {.ignore = {"secret"}}).profile);
  const Profile merged = std::move(merger).finish();
  for (uint32_t id = 0; id < merged.strings.size(); ++id) EXPECT_NE(merged.strings[StringId{id}], "secret");
}

}  // namespace
}  // namespace scorch::test
