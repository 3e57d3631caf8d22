#include <gmock/gmock.h>

#include <cmath>

#include "definition_sources.h"
#include "derived_columns.h"
#include "libpfm.h"
#include "scorch/base/arch.h"
#include "scorch/base/suggestion.h"
#include "scorch/metrics/stat_session.h"
#include "support/fake_sysfs.h"

namespace scorch::metrics {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Counts = std::map<std::string, double>;

std::string always_opens(const perf::Event&) { return ""; }

template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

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

class Metrics : public testing::Test {
 protected:
  Definitions& load(const std::vector<std::string>& paths,
                    const std::string& cpu_id = "GenuineIntel-6-55-4") {
    return definitions.emplace(paths, Machine{cpu_id, sysfs.root()});
  }
  Definitions& load_text(std::string_view json) { return load({files.write("m.json", json)}); }

  MetricPlan plan(std::string_view names) {
    return {*definitions, definitions->select(names), {.threads = {1}}, always_opens};
  }
  std::vector<MetricValue> evaluate(std::string_view names, const Counts& counts) {
    const MetricPlan planned = plan(names);
    std::vector<std::optional<double>> values;
    for (const perf::EventGroup& group : planned.groups()) {
      for (const perf::Event& event : group.events) {
        const auto count = counts.find(lower_case(event.name));
        values.push_back(count == counts.end() ? std::nullopt : std::optional{count->second});
      }
    }
    return planned.evaluate(values);
  }
  double value(std::string_view name, const Counts& counts) {
    return evaluate(name, counts).at(0).value.value_or(kUnknown);
  }
  std::vector<std::string> groups(std::string_view names) {
    std::vector<std::string> lists;
    const MetricPlan planned = plan(names);
    for (const perf::EventGroup& group : planned.groups()) {
      std::vector<std::string> members;
      for (const perf::Event& event : group.events) members.push_back(event.name);
      lists.push_back(comma_list(members));
    }
    return lists;
  }
  perf_event_attr attr(std::string_view name) {
    return definitions->parse_events(name).at(0).events.at(0).encodings.at(0).attr;
  }

  test::FakeSysfs sysfs, files;
  std::optional<Definitions> definitions;
};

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

TEST_F(Metrics, BuiltInGiveValuesWorkedOutByHand) {
  sysfs.add_x86_core("cpu", "type=4");
  load({}, "GenuineIntel-6-3A-9");
  const std::string sse = "fp_comp_ops_exe.sse_";
  EXPECT_EQ(value("GFLOPs", {{sse + "scalar_single", 1e9},
                             {sse + "scalar_double", 2e9},
                             {sse + "packed_double", 3e9},
                             {sse + "packed_single", 4e9},
                             {"simd_fp_256.packed_double", 5e9},
                             {"simd_fp_256.packed_single", 6e9},
                             {"duration_time", 2e9}}),
            46.5);
  EXPECT_EQ(value("DSB", {{"idq.dsb_uops", 60}, {"lsd.uops", 10}, {"idq.mite_uops", 8}, {"idq.ms_uops", 2}}),
            0.75);
  EXPECT_EQ(value("MLP", {{"l1d_pend_miss.pending", 90}, {"l1d_pend_miss.pending_cycles", 20}}), 4.5);
  load({}, "GenuineIntel-6-3C-3");
  EXPECT_THAT(evaluate("GFLOPs", {{"duration_time", 1}})[0].lacking,
              testing::Contains("fp_arith_inst_retired.scalar_single"));

  load({}, "AuthenticAMD-26-2-1");
  const std::string empty = "de_no_dispatch_per_slot.";
  std::vector<double> shares;
  for (const MetricValue& share : evaluate("TopdownL1", {{"ls_not_halted_cyc", 100},
                                                         {empty + "no_ops_from_frontend", 100},
                                                         {"de_src_op_disp.all", 250},
                                                         {"ex_ret_ops", 200},
                                                         {empty + "backend_stalls", 400},
                                                         {empty + "smt_contention", 50}}))
    shares.push_back(share.value.value());
  EXPECT_THAT(shares, testing::UnorderedElementsAre(12.5, 6.25, 25, 50, 6.25));

  const Counts arm{{"cpu_cycles", 100}, {"stall_slot_frontend", 350}, {"br_mis_pred", 0}};
  load({}, "0x00000000410fd490");
  EXPECT_EQ(value("Frontend_Bound", arm), 50);
  load({}, "0x00000000410fd493");
  EXPECT_EQ(value("Frontend_Bound", arm), 70);
}

TEST_F(Metrics, ShareGroupsAndLeadTopdownWithSlots) {
  sysfs.add_x86_core("cpu", "type=4");
  sysfs.add_topdown("cpu");
  load({}, "GenuineIntel-6-8F-8");
  EXPECT_THAT(groups("Instructions,IPC,CPI,CPU_Utilization"),
              ElementsAre("instructions, cycles", "task-clock", "duration_time"));
  EXPECT_THAT(groups("TopdownL1"), ElementsAre(testing::MatchesRegex("slots(, topdown-[a-z-]+){4}")));
}

TEST_F(Metrics, AreWorkedOutForEachCoreOfAHybridCpu) {
  sysfs.add_hybrid_cores();
  load({}, "GenuineIntel-6-97-2");
  const auto values = evaluate("LLC_MPKI", {{"longest_lat_cache.miss [cpu_core]", 5},
                                            {"instructions [cpu_core]", 1000},
                                            {"longest_lat_cache.miss [cpu_atom]", 6},
                                            {"instructions [cpu_atom]", 500}});
  ASSERT_EQ(values.size(), 2U);
  EXPECT_EQ(values[0].metric->label(), "LLC_MPKI [cpu_core]");
  EXPECT_EQ(values[0].value, 5);
  EXPECT_EQ(values[1].value, 12);
  EXPECT_THAT(groups("Retiring"),
              ElementsAre(testing::StartsWith("slots"), testing::StartsWith("topdown-retiring [cpu_atom]")));
  // What exists on one kind of core is not mixed with counts from both.
  EXPECT_THAT(groups("FLOPc"), ElementsAre(HasSubstr("cycles [cpu_core]")));
  EXPECT_EQ(definitions->select("GFLOPs").at(0)->label(), "GFLOPs [cpu_core]");
}

struct Model {
  const char* cpu_id;
  const char* libpfm;  // empty if libpfm4 4.13 does not know it
};
constexpr Model kModels[] = {{"GenuineIntel-6-2A-7", "snb"},
                             {"GenuineIntel-6-3E-4", "ivb_ep"},
                             {"GenuineIntel-6-3C-3", "hsw"},
                             {"GenuineIntel-6-4F-1", "bdw_ep"},
                             {"GenuineIntel-6-9E-9", "skl"},
                             {"GenuineIntel-6-55-7", "clx"},
                             {"GenuineIntel-6-6A-6", "icx"},
                             {"GenuineIntel-6-8F-8", "spr"},
                             {"GenuineIntel-6-97-2", "spr"},
                             {"GenuineIntel-6-AA-4", ""},
                             {"GenuineIntel-6-96-1", "tmt"},
                             {"GenuineIntel-6-AF-3", ""},
                             {"GenuineIntel-19-1-0", ""},
                             {"AuthenticAMD-23-1-1", "amd64_fam17h_zen1"},
                             {"AuthenticAMD-23-31-0", "amd64_fam17h_zen2"},
                             {"AuthenticAMD-25-21-0", "amd64_fam19h_zen3"},
                             {"AuthenticAMD-25-61-2", "amd64_fam19h_zen4"},
                             {"AuthenticAMD-26-44-0", ""},
                             {"0x00000000413fd0c1", "arm_n1"},
                             {"0x00000000411fd401", "arm_v1"},
                             {"0x00000000410fd490", "arm_n2"},
                             {"0x00000000410fd841", ""}};

TEST_F(Metrics, BuiltInHaveEveryEventTheyNeedOnEveryModel) {
  sysfs.add_x86_core("cpu", "type=4");
  sysfs.add_topdown("cpu");
  sysfs.add_pmu("cpu", "format/event=config:0-7,32-39");  // wide enough for Arm's numbers
  std::set<std::string> files_used;
  for (const Model& model : kModels) {
    for (const Source& source : builtin_sources(model.cpu_id, true)) files_used.insert(source.path);
    for (const Metric* metric : load({}, model.cpu_id).metrics()) {
      for (const Symbol& symbol : metric->expression.symbols()) {
        if (metric->foreign || symbol.kind != Symbol::Kind::Name ||
            definitions->referred_to(*metric, symbol.text))
          continue;
        EXPECT_EQ(perf::parse_event(symbol.text, &*definitions, definitions->pmus()).unsupported, "")
            << model.cpu_id << ' ' << symbol.text;
      }
    }
    EXPECT_EQ(definitions->select("Summary").size(), 7U);
  }
  EXPECT_EQ(files_used.size(), builtin_files().size());
}

// Where libpfm4 spells an event differently.
std::string libpfm_spelling(const std::string& name, std::string_view pmu) {
  const std::map<std::string, std::string> spellings = {
      {"fp_comp_ops_exe.sse_scalar_single", "fp_comp_ops_exe.sse_fp_scalar_single"},
      {"fp_comp_ops_exe.sse_packed_double", "fp_comp_ops_exe.sse_fp_packed_double"},
      {"inst_retired.any", "instructions_retired"},
      // For Sandy Bridge it gives these names to the variants for precise sampling.
      {"br_inst_retired.all_branches", pmu == "snb" ? "none" : name},
      {"br_misp_retired.all_branches", pmu == "snb" ? "none" : name},
      {"l2_lines_in.all", pmu == "snb" ? "l2_lines_in.any" : name},
      {"cpu_clk_unhalted.ref_tsc", "unhalted_reference_cycles"},
      {"cpu_clk_unhalted.thread", "unhalted_core_cycles"},
      {"cpu_clk_unhalted.thread_any", "cpu_clk_unhalted.thread_p:t"},
      {"cpu_clk_unhalted.ref_xclk_any", "cpu_clk_unhalted.ref_xclk:t"},
      {"ls_not_halted_cyc", "cycles_not_in_halt"},
      {"ex_ret_instr", "retired_instructions"},
      {"ex_ret_ops", pmu < "amd64_fam19h" ? "retired_uops" : "retired_ops"},
      {"ex_ret_brn", "retired_branch_instructions"},
      {"ex_ret_brn_misp", "retired_branch_instructions_mispredicted"},
      {"fp_ret_sse_avx_ops.all",
       pmu == "amd64_fam17h_zen1"
           ? "retired_sse_avx_operations.sp_add_sub_flops.sp_mult_flops.sp_div_flops.sp_mult_add_flops"
             ".dp_add_sub_flops.dp_mult_flops.dp_div_flops.dp_mult_add_flops"
           : "retired_sse_avx_flops.any"},
      {"l2_cache_req_stat.ic_dc_miss_in_l2",
       "core_to_l2_cacheable_request_access_status.ic_fill_miss.ls_rd_blk_c"},
      {"de_dis_uops_from_decoder.decoder_dispatched",
       pmu < "amd64_fam19h" ? "uops_dispatched_from_decoder.decoder_dispatched"
                            : "ops_source_dispatched_from_decoder.x86decoder_dispatched"},
      {"de_dis_uops_from_decoder.opcache_dispatched",
       pmu < "amd64_fam19h" ? "uops_dispatched_from_decoder.opcache_dispatched"
                            : "ops_source_dispatched_from_decoder.opcache_dispatched"},
      {"ls_alloc_mab_count", "alloc_mab_count"},
      {"de_src_op_disp.op_cache", "ops_source_dispatched_from_decoder.opcache"},
      {"de_src_op_disp.all", "ops_source_dispatched_from_decoder.opcache.decoder.loop_buffer"},
      {"de_no_dispatch_per_slot.no_ops_from_frontend", "dispatch_stalls_1.fe_no_ops"},
      {"de_no_dispatch_per_slot.backend_stalls", "dispatch_stalls_1.be_stalls"},
      {"de_no_dispatch_per_slot.smt_contention", "dispatch_stalls_1.smt_contention"}};
  return spellings.contains(name) ? spellings.at(name) : name;
}

// libpfm4 can be forced to a model only once in a process, and has only its own architecture's tables.
// Death tests fork, and run before any other test has started it.
using MetricsDeathTest = Metrics;
TEST_F(MetricsDeathTest, BuiltInEventsEncodeAsLibpfmEncodesThem) {
  sysfs.add_x86_core("cpu", "type=4");
  if (kHostArch == Arch::Aarch64) sysfs.add_pmu("cpu", "format/event=config:0-15");
  const auto compare = [&](const Model& model) {
    ::setenv("LIBPFM_FORCE_PMU", model.libpfm, 1);
    int same = 0, different = 0;
    for (const EventDefinition* event : load({}, model.cpu_id).events()) {
      const auto terms = libpfm_terms(libpfm_spelling(event->name, model.libpfm));
      if (!terms) continue;
      constexpr uint64_t kSetByTheKernel = 0x530000;  // user, kernel, interrupt and enable
      const uint64_t theirs = attr("cpu/" + *terms + "/").config & ~kSetByTheKernel,
                     ours = attr(event->name).config;
      if (theirs != ours) std::fprintf(stderr, "%s: %#lx, not %#lx\n", event->name.c_str(), theirs, ours);
      ++(theirs == ours ? same : different);
    }
    std::fprintf(stderr, "%d of %zu agree\n", same, definitions->events().size());
    ::_exit(different == 0 && 2 * static_cast<size_t>(same) >= definitions->events().size() ? 0 : 1);
  };
  for (const Model& model : kModels) {
    if (*model.libpfm == '\0' || (*model.cpu_id == '0') != (kHostArch == Arch::Aarch64)) continue;
    EXPECT_EXIT(compare(model), testing::ExitedWithCode(0), "") << model.cpu_id;
  }
}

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
