#include <functional>

#include "capped.h"
#include "scorch/base/format.h"

namespace scorch::test {
namespace {

constexpr int kStatFailed = 125;

std::string joined(int count, std::string_view between, const std::function<std::string(int)>& item) {
  std::string text = item(0);
  for (int index = 1; index < count; ++index) text.append(between).append(item(index));
  return text;
}

std::string metric(int number, const std::string& formula) {
  return formatted(R"({{"MetricName": "m{}", "MetricGroup": "All", "MetricExpr": "{}"}})", number, formula);
}

std::string event(int number) { return formatted(R"({{"EventName": "e{}", "EventCode": "1"}})", number); }

class DefinitionLimits : public Capped {
 protected:
  void expect_list_refused(const std::string& entries, const char* limit) const {
    box.write("list.json", "[" + entries + "]");
    expect_refusal("scorch stat --definitions list.json -M All true", limit, kStatFailed);
  }
};

TEST_F(DefinitionLimits, EventLists) {
  expect_refusal("scorch stat -e " + repeated("cs,", 4096) + "cs true", "more than 4096 events", kStatFailed);
  expect_refusal("scorch stat -e " + repeated("e", 1025) + " true", "longer than 1024 bytes", kStatFailed);
  expect_refusal("scorch record -e " + repeated("cs,", 64) + "cs true", "64", kStatFailed);
}

TEST_F(DefinitionLimits, Files) {
  expect_list_refused(std::string((size_t{16} << 20) - 1, ' '), "larger than 16 MiB");
  expect_list_refused(joined(100'001, ",", event), "more than 100000 entries");
  expect_list_refused(repeated("0,", 8'000'000) + "0", "more than 100000 entries");
  expect_list_refused(repeated("[", 8'000'000) + repeated("]", 8'000'000), "list.json");
  expect_list_refused(joined(10'001, ",", [](int number) { return metric(number, "1"); }),
                      "more than 10000 metrics");
}

TEST_F(DefinitionLimits, Folders) {
  box.run("mkdir events names; cd names; seq 10001 | xargs touch");
  expect_refusal("scorch stat --definitions names true", "more than 10000 files", kStatFailed);
  for (int file = 0; file < 3; ++file) {
    box.write(formatted("events/{}.json", file),
              "[" + joined(66'667, ",", [&](int number) { return event(file * 66'667 + number); }) + "]");
  }
  expect_refusal("scorch stat --definitions events true", "more than 200000 events", kStatFailed);
}

TEST_F(DefinitionLimits, Formulas) {
  expect_list_refused(metric(0, repeated("1+", 1 << 17) + "1"), "longer than 262144 bytes");
  expect_list_refused(metric(0, repeated("(", 257) + "1" + repeated(")", 257)), "more than 256 deep");
  expect_list_refused(metric(0, joined(4097, "+", [](int number) { return formatted("r{:x}", number); })),
                      "more than 4096 events");
}

TEST_F(DefinitionLimits, MetricsThatUseMetrics) {
  const auto link = [](int number) {
    return metric(number, number == 0 ? "1" : formatted("m{}", number - 1));
  };
  expect_list_refused(joined(258, ",", link), "more than 256 deep");
  const std::string sum = joined(1000, "+", [](int number) { return formatted("r{:x}", number); });
  expect_list_refused(joined(1001, ",", [&](int number) { return metric(number, sum); }),
                      "more than 1000000 names");
}

}  // namespace
}  // namespace scorch::test
