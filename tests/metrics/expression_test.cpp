#include <gmock/gmock.h>

#include <cmath>

#include "machine_facts.h"
#include "scorch/metrics/expression.h"
#include "support/error_of.h"

namespace scorch::metrics {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

double value_of(std::string_view formula) {
  const Expression expression = Expression::parse(formula);
  return expression.evaluate(std::vector<double>(expression.symbols().size(), kUnknown));
}

TEST(Expression, FollowsPerfsPrecedence) {
  const std::pair<const char*, double> expected[] = {{"1 + 2 * 3", 7},
                                                     {"(1 + 2) * 3", 9},
                                                     {"10 - 4 - 3", 3},
                                                     {"100 / 10 / 5", 2},
                                                     {"2 * 7 % 4", 2},
                                                     {"-2 * --3", -6},
                                                     {"7.9 % 3", 1},
                                                     {"1e3 + .5 + 2.5E-1", 1000.75},
                                                     {"0x10", 16},
                                                     {"1 | 2 ^ 3 & 6", 1},
                                                     {"6 & 3", 2},
                                                     {"1 + 1 < 3", 1},
                                                     {"2 & 3 > 1", 0},
                                                     {"1 + 1 if 0 else 2 + 3", 5},
                                                     {"1 if 0 else 2 if 0 else 3", 3},
                                                     {"1 if 0 | 1 else x", 1},
                                                     {"min(3, max(1, 2))", 2},
                                                     {"d_ratio(1, 4)", 0.25},
                                                     {"d_ratio(5, 0)", 0},
                                                     {"min(1 if 0 else 7, 9)", 7}};
  for (const auto& [formula, value] : expected) EXPECT_EQ(value_of(formula), value) << formula;
  for (const char* undefined :
       {"1 / 0", "1 % 0", "min(x, 1)", "x < 1", "0 * x", "1e308 * 1e308", "1e300 | 1"})
    EXPECT_TRUE(std::isnan(value_of(undefined))) << undefined;
}

TEST(Expression, ReadsNames) {
  std::vector<std::string> names;
  const auto parsed = Expression::parse(
      R"(INST.ANY:k + cha@event\=0x35\,umask\=1@ + task\-clock - page-faults-cs + 4k_miss + iffy + #SMT_on + a?)");
  for (const Symbol& symbol : parsed.symbols()) names.push_back(symbol.text);
  EXPECT_THAT(names, ElementsAre("INST.ANY:k", "cha/event=0x35,umask=1/", "task-clock", "page-faults", "cs",
                                 "4k_miss", "iffy", "smt_on", "a0"));
}

TEST(Expression, DropsTheBranchThatAConstantRulesOut) {
  const auto parsed = Expression::parse("a if #smt_on else b");
  EXPECT_THAT(parsed.needed(std::vector{kUnknown, 0.0, kUnknown}), ElementsAre(false, false, true));
  EXPECT_THAT(parsed.needed(std::vector(3, kUnknown)), ElementsAre(true, true, true));
}

TEST(Expression, NamesThePositionOfAFault) {
  const std::pair<std::string, const char*> expected[] = {{"1 + * 2", "position 5"},
                                                          {"(a + b", "position 7: expected ')'"},
                                                          {"a b", "position 3: expected an operator"},
                                                          {"a if b", "'else'"},
                                                          {"sqrt(2)", "position 1: expected min"},
                                                          {"#cores", "a literal"},
                                                          {"min(1)", "','"},
                                                          {std::string(100'000, '('), "nests"}};
  for (const auto& each : expected)
    EXPECT_THAT(error_of([&] { Expression::parse(each.first); }), HasSubstr(each.second));
  std::string sum = "1";
  while (sum.size() < 200'000) sum += "+1";
  EXPECT_EQ(value_of(sum), 100'001);
}

TEST(CpuPattern, MatchesAWholeIdWithOrWithoutItsStepping) {
  const std::string id = "GenuineIntel-6-55-4";
  for (const char* pattern :
       {"GenuineIntel-6-55", "genuineintel-6-(4E|55)-[0-4]", "GenuineIntel-6-[[:xdigit:]]{2}"})
    EXPECT_TRUE(cpu_matches(pattern, id)) << pattern;
  for (const char* pattern :
       {"GenuineIntel-6-5", "Intel-6-55", "GenuineIntel-6-55-[5-9]", "(", "((.{99}){99}){99}"})
    EXPECT_FALSE(cpu_matches(pattern, id)) << pattern;
}

}  // namespace
}  // namespace scorch::metrics
