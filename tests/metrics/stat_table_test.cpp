#include <gmock/gmock.h>

#include "derived_columns.h"
#include "scorch/metrics/stat_session.h"

namespace scorch::metrics {
namespace {

using testing::HasSubstr;

std::string printed(const std::string& events, const std::vector<double>& values, StatStyle style) {
  StatTable table{.elapsed_seconds = 4};
  std::vector<counters::Counter> counters;
  for (const perf::EventGroup& group : perf::parse_events(events)) {
    counters.push_back({group.events[0]});
    table.rows.push_back({.name = group.events[0].name, .value = values[table.rows.size()]});
  }
  table.rows.back().running_share = 0.25;
  add_derived_columns(table.rows, counters, table.elapsed_seconds);
  Output out;
  StatPrinter{out, std::move(style)}.print_summary(table, "'app'");
  return out.text();
}

TEST(StatTable, DerivesPerfsColumns) {
  const std::string events =
      "task-clock,cycles,stalled-cycles-frontend,instructions,instructions:u,branches,branch-misses,LLC-"
      "loads,LLC-load-misses";
  const std::vector<double> values{2000, 6e9, 3e9, 12e9, 4e9, 1e6, 25e3, 10, 1};
  EXPECT_EQ(printed(events, values, {StatStyle::Format::Separated, ";"}),
            "2000;;task-clock;0;100.00;0.500;CPUs utilized\n"
            "6000000000;;cycles;0;100.00;3.000;GHz\n"
            "3000000000;;stalled-cycles-frontend;0;100.00;50.00;frontend cycles idle\n"
            "12000000000;;instructions;0;100.00;2.00;insn per cycle\n"
            ";;;;;0.25;stalled cycles per insn\n"
            "4000000000;;instructions:u;0;100.00;2.000;G/sec\n"
            "1000000;;branches;0;100.00;500.000;K/sec\n"
            "25000;;branch-misses;0;100.00;2.50;of all branches\n"
            "10;;LLC-loads;0;100.00;5.000;/sec\n"
            "1;;LLC-load-misses;0;25.00;10.00;of all LL-cache accesses\n");
  EXPECT_THAT(printed(events, values, {}),
              testing::AllOf(HasSubstr(" 12,000,000,000      instructions  "),
                             testing::ContainsRegex("10.00% of all LL-cache accesses +\\(25.00%\\)")));
}

TEST(StatTable, KeepsNamesAsText) {
  const std::string event = "software/config=2,name=a\"\x1b;b/";
  EXPECT_THAT(printed(event, {1}, {StatStyle::Format::Separated, ";"}), HasSubstr(R"(1;;"a""\x1b;b";0)"));
  EXPECT_THAT(printed(event, {1}, {StatStyle::Format::Json}), HasSubstr(R"("event" : "a\"\u001B;b")"));
}

TEST(Tally, GivesTheStandardErrorOfTheMean) {
  Tally tally;
  for (const double value : {2, 4, 4, 4, 5, 5, 7, 9}) tally.add(value);
  EXPECT_DOUBLE_EQ(tally.mean(), 5);
  EXPECT_NEAR(tally.spread(), 0.755929 / 5, 1e-6);
}

}  // namespace
}  // namespace scorch::metrics
