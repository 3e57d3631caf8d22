#include <gmock/gmock.h>

#include <map>

#include "explorer/thinning.h"
#include "readers.h"
#include "scorch/exporters/explorer.h"

namespace scorch::test {
namespace {

// Two threads that spend a tenth of their samples in `rare`, with short waits and one long one.
Profile long_profile() {
  ProfileBuilder builder;
  builder.profile().events.add({.name = "cpu-clock", .unit = Unit::Nanoseconds});
  const auto stack = [&](const char* name) {
    return builder.intern({}, builder.intern(Frame{.function = builder.intern(name)}));
  };
  const StackId rare = stack("rare"), usual = stack("usual"), waiting = stack("waiting");
  const ThreadId threads[] = {builder.intern(Thread{1, 1}), builder.intern(Thread{1, 2})};
  auto& rows = builder.profile().samples;
  for (uint64_t row = 0; row < 200'000; ++row) {
    rows.push_back({row * 1000, 1000 + row % 7, threads[row % 2], row % 20 < 2 ? rare : usual});
    if (row % 4 == 0)
      rows.push_back(
          {.time_ns = row * 1000 + 1, .weight = 50, .stack = waiting, .count = 0, .duration_ns = 50});
  }
  rows.push_back(
      {.time_ns = 777, .weight = 1'000'000'000, .stack = waiting, .count = 0, .duration_ns = 1'000'000'000});
  return std::move(builder).finish();
}

TEST(Explorer, ThinningKeepsEachThreadsTotalsAndLongWaits) {
  const Profile profile = long_profile();
  const std::vector<Sample> kept = exporters::thinned(profile, 25'000);
  const auto totals = [](const std::vector<Sample>& rows) {
    std::map<std::pair<ThreadId, bool>, std::pair<uint64_t, uint64_t>> sums;
    for (const Sample& row : rows) {
      auto& [weight, count] = sums[{row.thread, row.duration_ns > 0}];
      weight += row.weight;
      count += row.count;
    }
    return sums;
  };
  EXPECT_EQ(totals(kept), totals(profile.samples));
  EXPECT_THAT(kept.size(), testing::AllOf(testing::Gt(12'500U), testing::Le(25'010U)));
  EXPECT_TRUE(
      std::is_sorted(kept.begin(), kept.end(), [](auto& a, auto& b) { return a.time_ns < b.time_ns; }));
  EXPECT_THAT(kept, testing::Contains(testing::AllOf(testing::Field(&Sample::time_ns, 777),
                                                     testing::Field(&Sample::weight, 1'000'000'000))));

  // `rare` comes in step with the groups, which would fool a fixed stride. The margin is five deviations.
  double rare = 0;
  for (const Sample& row : kept)
    rare += row.stack == profile.samples[0].stack ? static_cast<double>(row.weight) : 0;
  EXPECT_NEAR(rare / (200'000 * 1003.0), 0.1, 0.011);
}

TEST(Explorer, ThinsOnlyPastItsLimit) {
  const Selection selection = apply_filter(long_profile(), {});
  const auto size_with = [&](const ExplorerOptions& options) {
    Output out;
    const ExplorerRun runs[] = {{&selection}};
    write_explorer(runs, options, out);
    return out.text().size();
  };
  EXPECT_EQ(size_with({}), size_with({.max_rows = selection.profile.samples.size()}));
  EXPECT_NE(size_with({}), size_with({.max_rows = 1000}));
}

}  // namespace
}  // namespace scorch::test
