#include <gmock/gmock.h>

#include <algorithm>

#include "readers.h"
#include "scorch/analysis/comparison.h"
#include "scorch/base/text.h"
#include "support/property.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;
using testing::Not;

enum class Shape : uint8_t { Frames, UnderThread, Reversed };

Weights true_weights(const Profile& profile, Shape shape = Shape::Frames, bool by_count = false) {
  Weights weights;
  for (const Sample& sample : profile.samples) {
    std::vector<StringId> names;
    for (StackId id = sample.stack; id != StackId::Empty; id = profile.stacks[id].caller) {
      names.push_back(profile.frames[profile.stacks[id].frame].function);
    }
    const StringId thread = profile.threads[sample.thread].name;
    if (shape != Shape::Frames && thread != StringId::Empty) names.push_back(thread);
    if (shape != Shape::Reversed) std::reverse(names.begin(), names.end());
    std::string path;
    for (const StringId name : names) path.append(profile.strings[name]) += ';';
    const uint64_t weight = by_count ? sample.count : sample.weight;
    if (sample.event == EventId{} && weight > 0) weights[path] += weight;
  }
  return weights;
}

uint64_t sum_of(const Weights& weights) {
  uint64_t sum = 0;
  for (const auto& entry : weights) sum += entry.second;
  return sum;
}

// With what recordings have beside plain stacks. Weights are close enough that no picture leaves one out.
Profile any_profile() {
  ProfileBuilder builder(random_profile(below, {"a", "ns::b<int, char>(long) const", "c d"}));
  for (Sample& sample : builder.profile().samples) {
    sample.weight = (10 + uint64_t{below(1000)}) * 1'000'003;
    sample.count = 1 + below(2) * below(5);
    if (below(6) == 0) sample.thread = builder.intern(Thread{});
    if (below(6) == 0) sample.stack = StackId::Empty;
    if (below(6) == 0) {
      sample.stack = builder.intern(
          sample.stack,
          builder.marker(sample.stack == StackId::Empty ? FrameKind::Unsampled : FrameKind::Waiting));
      sample.count = 0;
    }
  }
  return std::move(builder).finish();
}

TEST(Exporters, KeepTheWeightOfEveryStack) {
  check_property([] {
    Profile profile = any_profile();
    const bool by_count = below(2) == 0;
    const Weights weights = true_weights(profile, Shape::Frames, by_count);
    const Weights under_threads = true_weights(profile, Shape::UnderThread, by_count);
    if (by_count) weigh_by_samples(profile, {});
    RC_ASSERT(read_folded(exported(plain_folded, profile)) == under_threads);
    RC_ASSERT(read_perf_script(exported(write_perf_script, profile)) == weights);
    RC_ASSERT(read_speedscope(exported(write_speedscope, profile)) == weights);
    RC_ASSERT(read_firefox(exported(write_firefox, profile)) == weights);
    RC_ASSERT(read_pprof(exported(write_pprof, profile)) == weights);
    Output marked;
    write_folded(profile, {}, marked, /*mark_kinds=*/true);
    RC_ASSERT(sum_of(read_folded(marked.text())) == sum_of(weights));
  });
}

TEST(FlameGraph, KeepsTheWeightOfEveryStack) {
  check_property([] {
    const Profile profile = any_profile();
    RC_ASSERT(read_svg(svg_of(profile)) == true_weights(profile, Shape::UnderThread));
    RC_ASSERT(read_svg(svg_of(profile, {.chart = true})) == true_weights(profile, Shape::UnderThread));
    RC_ASSERT(read_svg(svg_of(profile, {.reversed = true})) == true_weights(profile, Shape::Reversed));
  });
}

TEST(FlameGraph, DiffGivesEveryStackTheSumOfItsWeights) {
  check_property([] {
    Profile before = any_profile(), after = any_profile();
    for (Profile* side : {&before, &after}) {
      for (Thread& thread : side->threads) thread.name = StringId::Empty;
      weigh_by_samples(*side, {});
      RC_PRE(!true_weights(*side).empty());
    }
    Weights sums = true_weights(before);
    for (const auto& [path, weight] : true_weights(after)) sums[path] += weight;
    for (auto& entry : sums) entry.second *= 1000;  // the picture keeps three decimals
    Output out;
    write_diff_flame_graph(Comparison(apply_filter(before, {}), apply_filter(after, {}), false).tree(), {},
                           {}, out);
    RC_ASSERT(read_svg(out.text()) == sums);
  });
}

TEST(Exporters, KeepHostileNamesAsText) {
  const Profile profile = hostile_profile();
  Weights valid;
  for (const auto& [path, weight] : true_weights(profile)) valid[valid_utf8(path)] += weight;
  EXPECT_EQ(read_speedscope(exported(write_speedscope, profile)), valid);
  EXPECT_EQ(read_firefox(exported(write_firefox, profile)), valid);

  const std::string folded = exported(plain_folded, profile), script = exported(write_perf_script, profile);
  for (const Weights& weights :
       {read_folded(folded), read_perf_script(script), read_pprof(exported(write_pprof, profile))}) {
    EXPECT_EQ(sum_of(weights), sum_of(valid));
    for (const auto& entry : weights) EXPECT_EQ(entry.first, printable(entry.first));
  }
  EXPECT_THAT(folded, HasSubstr("semi:colon"));
  EXPECT_THAT(script, testing::AllOf(Not(HasSubstr("\n#")), Not(HasSubstr("\n ")), Not(HasSubstr("\x1b"))));
}

}  // namespace
}  // namespace scorch::test
