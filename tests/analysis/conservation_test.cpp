#include <algorithm>
#include <set>

#include "scorch/analysis/comparison.h"
#include "scorch/analysis/hot_table.h"
#include "scorch/analysis/merge.h"
#include "scorch/base/clock.h"
#include "scorch/base/format.h"
#include "support/property.h"
#include "test_profile.h"

namespace scorch::test {
namespace {

using Samples = std::vector<TestSample>;

// Few names, so that stacks often share prefixes and recurse.
Samples any_samples() {
  Samples samples(1 + below(25));
  for (TestSample& sample : samples) {
    for (uint32_t depth = below(7); depth > 0; --depth) {
      sample.stack += formatted("{}{}@{};", below(4) == 0 ? "+" : "", "abcd"[below(4)], 1 + below(2));
    }
    sample.weight = 1 + below(1000);
    sample.tid = static_cast<int32_t>(below(4));
    sample.pid = sample.tid / 2;
    sample.thread = std::vector<std::string>{"", "t", "t", "u"}[sample.tid];
  }
  return samples;
}

std::vector<std::string> names_in(const TestSample& sample) {
  std::vector<std::string> names;
  for (const char c : sample.stack) {
    if (c >= 'a' && c <= 'z') names.emplace_back(1, c);
  }
  return names;
}

Folded naive_folded(const Samples& samples, bool reversed = false) {
  Folded lines;
  for (const TestSample& sample : samples) {
    auto names = names_in(sample);
    if (!sample.thread.empty()) names.insert(names.begin(), sample.thread);
    if (reversed) std::reverse(names.begin(), names.end());
    std::string path;
    for (const std::string& name : names) path += (path.empty() ? "" : ";") + name;
    lines[path] += sample.weight;
  }
  return lines;
}

uint64_t weight_of(const Samples& samples) {
  uint64_t sum = 0;
  for (const TestSample& sample : samples) sum += sample.weight;
  return sum;
}

Profile merge_all(const std::vector<Profile>& profiles) {
  ProfileMerger merger;
  for (const Profile& profile : profiles) merger.add(profile);
  return std::move(merger).finish();
}

TEST(Conservation, CallTreesEqualTheStacksFoldedOneByOne) {
  check_property([] {
    const Samples samples = any_samples();
    const bool reversed = below(2) == 0;
    RC_ASSERT(folded(make_profile(samples), {.reversed = reversed}) == naive_folded(samples, reversed));
  });
}

TEST(Conservation, AFilterAndItsOppositeMergeToTheWhole) {
  check_property([] {
    const Profile whole = make_profile(any_samples());
    const std::string name(1, "abcd"[below(4)]);
    const uint64_t moment_ns = 1 + below(25) * kNsPerSecond;
    std::pair<Filter, Filter> opposites[] = {{{.pids = {0}}, {.pids = {1}}},
                                             {{.tids = {0, 3}}, {.tids = {1, 2}}},
                                             {{.comms = {"t"}}, {.comms = {"", "u"}}},
                                             {{.until_ns = moment_ns}, {.from_ns = moment_ns}},
                                             {{.focus = {name}}, {.ignore = {name}}}};
    for (auto& [one, other] : opposites) {
      one.may_leave_nothing = other.may_leave_nothing = true;
      RC_ASSERT(folded(merge_all({apply_filter(whole, one).profile, apply_filter(whole, other).profile})) ==
                folded(whole));
    }
  });
}

TEST(Conservation, FiltersTogetherKeepExactlyTheSamplesThatPassThemAll) {
  check_property([] {
    Samples samples = any_samples();
    for (TestSample& sample : samples) sample.event = below(4) == 0;
    const uint8_t event = below(4) == 0;
    const auto either = [](auto value) {
      return below(3) == 0 ? std::vector{value} : std::vector<decltype(value)>{};
    };
    const uint32_t first = below(2) * below(10), end = first + 1 + below(40);
    const Filter filter{.event = event == 0 ? "cycles" : "page-faults",
                        .may_leave_nothing = true,
                        .pids = either(0),
                        .tids = either(1),
                        .comms = either(std::string("t")),
                        .from_ns = first * kNsPerSecond,
                        .until_ns = end * kNsPerSecond,
                        .focus = either(std::string("[ab]")),
                        .ignore = either(std::string("c"))};
    Samples passing;
    for (size_t second = first; second < std::min<size_t>(end, samples.size()); ++second) {
      const TestSample& sample = samples[second];
      const auto has = [&](const char* names) {
        return sample.stack.find_first_of(names) != std::string::npos;
      };
      if (sample.event == event && (filter.pids.empty() || sample.pid == 0) &&
          (filter.tids.empty() || sample.tid == 1) && (filter.comms.empty() || sample.thread == "t") &&
          (filter.focus.empty() || has("ab")) && (filter.ignore.empty() || !has("c"))) {
        passing.push_back(sample);
      }
    }
    const Selection selection = apply_filter(make_profile(samples), filter);
    RC_ASSERT(folded(selection.profile, {}, selection.event) == naive_folded(passing));
    RC_ASSERT(selection.kept.weight == weight_of(passing));
  });
}

TEST(Conservation, ReshapingMovesEachWeightToItsShorterStack) {
  check_property([] {
    Samples samples = any_samples();
    const Filter filter{
        .hide_inlined = below(2) == 0, .collapse_recursion = below(2) == 0, .merge_threads = below(2) == 0};
    const Selection selection = apply_filter(make_profile(samples), filter);
    for (TestSample& sample : samples) {
      std::string letters;
      for (const std::string_view frame : split(sample.stack, ';')) {
        const bool inlined = frame.starts_with('+');
        if (frame.empty() || (filter.hide_inlined && inlined && !letters.empty())) continue;
        const char name = frame[inlined ? 1 : 0];
        if (!filter.collapse_recursion || !letters.ends_with(name)) letters += name;
      }
      sample.stack = letters;
      if (filter.merge_threads) sample.thread = formatted("process{}", sample.pid);
    }
    RC_ASSERT(folded(selection.profile) == naive_folded(samples));
  });
}

TEST(Conservation, ReshapingKeepsTheWeightUnderEveryGrouping) {
  check_property([] {
    const Samples samples = any_samples();
    const Selection selection = apply_filter(
        make_profile(samples),
        {.hide_inlined = below(2) == 0, .collapse_recursion = below(2) == 0, .merge_threads = below(2) == 0});
    RC_ASSERT(build_call_tree(selection.profile, {})[0].total == weight_of(samples));
    for (size_t by = 0; by < kGroupingNames.size(); ++by) {
      uint64_t self = 0;
      for (const HotRow& row : hot_rows(selection.profile, {}, static_cast<Grouping>(by))) self += row.self;
      RC_ASSERT(self == weight_of(samples));
    }
  });
}

TEST(Conservation, AFunctionsTotalIsTheWeightOfTheSamplesThatHaveIt) {
  check_property([] {
    const Samples samples = any_samples();
    Folded expected, found;
    for (const TestSample& sample : samples) {
      const auto names = names_in(sample);
      for (const std::string& name : std::set(names.begin(), names.end())) expected[name] += sample.weight;
    }
    const Selection selection = apply_filter(make_profile(samples), {.collapse_recursion = below(2) == 0});
    for (const HotRow& row : hot_rows(selection.profile, {}, Grouping::Function)) {
      if (row.name != kNoStackName) found[row.name] = row.total;
    }
    RC_ASSERT(found == expected);
  });
}

TEST(Conservation, MergingIsConcatenation) {
  check_property([] {
    Samples first = any_samples();
    const Samples second = any_samples();
    const Profile merged = merge_all({make_profile(first), make_profile(second)});
    first.insert(first.end(), second.begin(), second.end());
    RC_ASSERT(folded(merged) == naive_folded(first));
    RC_ASSERT(sum_events(merged).front().samples == weight_of(first));
  });
}

TEST(Conservation, TheDiffTreeHoldsBothProfilesOnce) {
  check_property([] {
    Samples before = any_samples(), after = any_samples();
    for (Samples* samples : {&before, &after}) {
      for (TestSample& sample : *samples) sample.thread = "t";
    }
    const DiffTree tree =
        Comparison(apply_filter(make_profile(before), {}), apply_filter(make_profile(after), {}), false)
            .tree();
    Folded was, now;
    std::vector<std::string> paths;
    for (const DiffNode& node : tree.nodes) {
      paths.push_back((node.depth > 1 ? paths[node.parent] + ';' : "").append(tree.strings[node.name]));
      if (node.self.before > 0) was[paths.back()] = static_cast<uint64_t>(node.self.before);
      if (node.self.after > 0) now[paths.back()] = static_cast<uint64_t>(node.self.after);
    }
    RC_ASSERT(was == naive_folded(before));
    RC_ASSERT(now == naive_folded(after));
    RC_ASSERT(std::set(paths.begin(), paths.end()).size() == paths.size());
  });
}

}  // namespace
}  // namespace scorch::test
