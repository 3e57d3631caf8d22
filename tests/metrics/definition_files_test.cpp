#include <cmath>

#include "metrics_fixture.h"
#include "support/error_of.h"

namespace scorch::metrics {
namespace {

using test::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Metrics, UseOtherMetricsWithoutTheirScale) {
  load_text(
      "\xef\xbb\xbf[\r\n"
      R"({"MetricName": "share of faults", "MetricExpr": "half * 3", "MetricGroup": "Mine; Other", "ScaleUnit": "100%"},
               {"MetricName": "Half", "MetricExpr": "faults / duration_time / 2", "ScaleUnit": "9.765625e-4KB"},
               {"MetricName": "cs", "MetricExpr": "cs + no.such_event", "MetricGroup": "Mine"}])");
  const auto values = evaluate("MINE,half", {{"faults", 8192}, {"duration_time", 2e9}, {"cs", 1}});
  ASSERT_EQ(values.size(), 3U);
  EXPECT_EQ(values[0].value, 614'400);
  EXPECT_THAT(values[1].lacking, ElementsAre("no.such_event"));
  EXPECT_EQ(values[2].value, 2);
  EXPECT_EQ(values[2].metric->unit, "KB");
  EXPECT_THAT(error_of([&] { definitions->select("Sumary"); }), HasSubstr("did you mean: Summary"));
}

TEST_F(Metrics, NameTheFileMetricAndPositionOfAFault) {
  const std::pair<const char*, const char*> expected[] = {
      {R"([{"MetricName": "a", "MetricExpr": "1 +* 2"}])", "m.json: metric a: position 4"},
      {"[\n{\"MetricName\" \"a\"}]", "m.json: line 2, column 15"},
      {R"([{"MetricName": "a"}])", "metric a: it has no MetricExpr"},
      {R"([{"MetricName": "a", "MetricExpr": "1", "ScaleUnit": "%"}])", "ScaleUnit"},
      {R"([{"MetricName": "a", "MetricExpr": "a + 1"}])", "cycle among metrics: a -> a"},
      {R"([{"MetricName": "a", "MetricExpr": "B"}, {"MetricName": "b", "MetricExpr": "1 if 1 else a"}])",
       "a -> b -> a"},
      {R"([{"EventName": "e", "EventCode": "0xZZ"}])", "event e: EventCode is '0xZZ'"},
      {R"({"Metrics": [{"MetricName": "a", "Formula": "a / b"}]})", "metrics/perf"},
      {"[1]", "not an object"},
      {"", "not valid JSON"},
      {"\xff\xfe[", "UTF-16"}};
  for (const auto& each : expected)
    EXPECT_THAT(error_of([&] { load_text(each.first); }), HasSubstr(each.second));
  EXPECT_THAT(error_of([&] { load({"/dev/zero"}); }), HasSubstr("larger than"));
  EXPECT_THAT(error_of([&] { load({files.root() + "none"}); }), HasSubstr("No such file"));
}

TEST_F(Metrics, EncodeEventsAsIntelPublishesThem) {
  sysfs.add_x86_core("cpu", "type=4");
  for (const char* box : {"0", "1", "2"})
    sysfs.add_pmu(formatted("uncore_cha_{}", box),
                  "type=20 cpumask=0 format/event=config:0-7 format/umask=config:8-15,32-57");
  load_text(R"json({"Header": {}, "Events": [
    {"EventName": "A.B", "EventCode": "0xA3", "UMask": "0x04", "CounterMask": "4", "Invert": "1", "EdgeDetect": "1", "AnyThread": "0"},
    {"EventName": "OCR.X", "EventCode": "0xB7, 0xBB", "UMask": "0x01", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10001"},
    {"EventName": "INST_RETIRED.ANY", "EventCode": "0x00", "UMask": "0x01"},
    {"EventName": "UNC_CHA.X", "Unit": "CHA", "EventCode": "0x35", "UMask": "0x01", "UMaskExt": "0xC817FE", "Filter": "na"},
    {"MetricName": "boxes", "MetricExpr": "source_count(UNC_CHA.X) + has_event(a.b) + has_event(a.c)"}]})json");
  EXPECT_EQ(attr("a.b").config, 0x48404a3U);
  EXPECT_EQ(attr("ocr.x").config, 0x1b7U);
  EXPECT_EQ(attr("ocr.x").config1, 0x10001U);
  EXPECT_EQ(attr("inst_retired.any").config, 0xc0U);
  EXPECT_EQ(attr("unc_cha.x").config, 0xc817fe00000135U);
  EXPECT_EQ(value("boxes", {}), 4);
}

TEST_F(Metrics, FollowAMapfileToThisCpusFiles) {
  const auto metric = [](int value) {
    return formatted(R"([{{"MetricName": "m", "MetricExpr": "{}"}}])", value);
  };
  files.write("linux/arch/x86/mapfile.csv",
              "Family-model,Version,Filename,EventType\r\nGenuineIntel-6-55-[56789ABCDEF],v1,clx,core\r\n"
              "GenuineIntel-6-(55|4E),v1,skx,core\r\nGenuineIntel-6-[[:xdigit:]]+,v1,clx,core\r\n");
  files.write("linux/arch/x86/clx/m.json", metric(1));
  files.write("linux/arch/x86/skx/m.json", metric(2));
  files.write("linux/arch/x86/skx/metricgroups.json", R"({"Group": "Its description"})");
  load({files.root() + "linux"});
  EXPECT_EQ(value("m", {}), 2);
  load({files.root() + "linux"}, "GenuineIntel-6-55-7");
  EXPECT_EQ(value("m", {}), 1);
  EXPECT_THAT(error_of([&] { load({files.root() + "linux"}, "AuthenticAMD-25-1-1"); }),
              HasSubstr("does not list this CPU"));

  files.write("intel/mapfile.csv",
              "GenuineIntel-6-55,V1,/SKX/events/core.json,core,,,\nGenuineIntel-6-55,V1,/SKX/metrics/"
              "m.json,metrics,,,\n");
  files.write("intel/SKX/events/core.json", R"({"Events": [{"EventName": "e", "EventCode": "1"}]})");
  files.write("intel/SKX/metrics/m.json", R"({"Metrics": [{"MetricName": "m", "Formula": "a"}]})");
  files.write("intel/SKX/metrics/perf/m_perf.json", metric(3));
  for (const char* folder : {"intel", "intel/SKX"}) {
    EXPECT_EQ(load({files.root() + folder}).find("e").size(), 1U);
    EXPECT_EQ(value("m", {}), 3);
  }

  files.write("arm64/mapfile.csv", "#MIDR\n0x00000000410fd0c0,v1,arm/n1,core\n");
  files.write("arm64/common.json", R"([{"EventName": "MEM_ACCESS", "EventCode": "0x13"}])");
  files.write("arm64/arm/n1/memory.json", R"([{"ArchStdEvent": "mem_access"}])");
  for (const char* path : {"arm64", "arm64/arm/n1", "arm64/arm/n1/memory.json"})
    EXPECT_EQ(load({files.root() + path}, "0x00000000413fd0c1").find("mem_access").at(0).terms, "event=0x13");
}

TEST_F(Metrics, OfIntelAllLoadAndGiveValuesWorkedOutSeparately) {
  const auto folder = test::corpus_path("intel-metrics");
  if (!folder) GTEST_SKIP() << "SCORCH_CORPUS is not set";
  SKIP_WITHOUT_PROGRAM("python3");
  sysfs.add_x86_core("cpu", "type=4");
  // Python shares this part of the language, so it is the oracle. Every event's count is made from its name.
  const test::Result oracle = test::Sandbox{}.run("python3 - " + test::shell_quoted(*folder) + R"sh( <<'END'
import glob, json, re, sys
for path in sorted(glob.glob(sys.argv[1] + '/*.json')):
    for metric in json.load(open(path)):
        formula = metric['MetricExpr']
        def count(match):
            name = match[0].replace('\\', '').replace('@', '/').lower()
            return '2.5' if name == 'duration_time' else str(1000 + sum(i * ord(c) for i, c in enumerate(name)))
        value = 'skip'
        if not re.search('#|source_count', formula):
            scale = float(re.match('[0-9.]+', metric.get('ScaleUnit', '1'))[0])
            value = scale * eval(re.sub(r'\b[A-Za-z](\\.|[\w.:@])*', count, formula))
        print(path, metric['MetricName'], value, sep='\t')
END)sh");
  ASSERT_EQ(oracle.status, 0) << oracle.err;
  size_t loaded = 0, compared = 0;
  std::string file;
  for (const std::string_view line : split(trim(oracle.out), '\n')) {
    const auto fields = split(line, '\t');
    if (std::exchange(file, std::string{fields[0]}) != fields[0]) load({file});
    ASSERT_EQ(definitions->select(fields[1]).at(0)->file, file);
    ++loaded;
    if (fields[2] == "skip") continue;
    Counts counts{{"duration_time", 2.5e9}};
    for (const Symbol& symbol : definitions->select(fields[1])[0]->expression.symbols()) {
      const std::string name = lower_case(symbol.text);
      double count = 1000;
      for (size_t i = 0; i < name.size(); ++i) count += static_cast<double>(i) * name[i];
      counts.emplace(name, count);
    }
    const double expected = std::stod(std::string{fields[2]});
    EXPECT_NEAR(value(fields[1], counts), expected, std::abs(expected) * 1e-12) << line;
    ++compared;
  }
  EXPECT_EQ(loaded, 196U);
  EXPECT_GT(compared, 160U);
}

}  // namespace
}  // namespace scorch::metrics
