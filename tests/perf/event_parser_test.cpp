#include <gmock/gmock.h>

#include "scorch/base/error.h"
#include "scorch/perf/event.h"
#include "scorch/perf/pmus.h"
#include "scorch/perf/targets.h"
#include "support/fake_sysfs.h"

namespace scorch::perf {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class OneModel : public ModelEvents {
  std::vector<ModelEvent> find(const std::string& name) override {
    if (name == "idq.dsb_uops") return {{"cpu", "event=0x79,umask=8"}};
    if (name == "unc_m_cas_count.rd") return {{"imc", "event=4,umask=3"}};
    if (name == "br_retired") return {{"cpu", "event=0x21"}};
    return {};
  }
  std::vector<std::string> names() override { return {"idq.dsb_uops"}; }
};

class EventParser : public testing::Test {
 protected:
  std::vector<EventGroup> parse(std::string_view text) {
    Pmus pmus{sysfs.root()};
    return parse_events(text, &model, pmus);
  }
  Event one(std::string_view text) { return parse(text).at(0).events.at(0); }
  // "type:config" for each PMU.
  std::string codes(std::string_view text) {
    std::string codes;
    for (const Encoding& encoding : one(text).encodings)
      codes += formatted("{}{}:{:x}", codes.empty() ? "" : " ", encoding.attr.type, encoding.attr.config);
    return codes;
  }
  std::string error(std::string_view text) {
    try {
      parse(text);
    } catch (const UsageError& error) {
      return error.what();
    }
    return "accepted";
  }

  test::FakeSysfs sysfs;
  OneModel model;
};

TEST_F(EventParser, KnowsGenericNamesAndAliasesInAnyCase) {
  const std::pair<const char*, const char*> expected[] = {{"cycles", "0:0"},
                                                          {"CPU-Cycles", "0:0"},
                                                          {"branches", "0:4"},
                                                          {"branch-misses", "0:5"},
                                                          {"idle-cycles-backend", "0:8"},
                                                          {"ref-cycles", "0:9"},
                                                          {"task-clock", "1:1"},
                                                          {"faults", "1:2"},
                                                          {"CS", "1:3"},
                                                          {"major-faults", "1:6"},
                                                          {"L1-dcache-loads", "3:0"},
                                                          {"l1-dcache-load-misses", "3:10000"},
                                                          {"LLC-store-misses", "3:10102"},
                                                          {"dTLB-prefetches", "3:203"},
                                                          {"branch-load-misses", "3:10005"},
                                                          {"l1i-misses", "3:10001"},
                                                          {"r1a8", "4:1a8"},
                                                          {"R0x1A8", "4:1a8"}};
  for (const auto& [name, code] : expected) EXPECT_EQ(codes(name), code) << name;
  EXPECT_EQ(one("Duration_Time").tool, ToolEvent::Duration);
}

TEST_F(EventParser, SplitsListsAndGroups) {
  const auto groups = parse(" cycles:u, {instructions,branches:k}:Wp ,,{cs,faults},");
  ASSERT_EQ(groups.size(), 3U);
  EXPECT_EQ(groups[0].events[0].name, "cycles:u");
  EXPECT_TRUE(groups[1].weak);
  EXPECT_FALSE(groups[2].weak);
  ASSERT_EQ(groups[1].events.size(), 2U);
  const perf_event_attr& branches = groups[1].events[1].encodings[0].attr;
  EXPECT_TRUE(branches.exclude_user && !branches.exclude_kernel && branches.precise_ip == 1);
  EXPECT_FALSE(groups[1].events[0].modes_chosen);
}

TEST_F(EventParser, AppliesModifiers) {
  const auto attr = [&](const char* text) { return one(text).encodings.at(0).attr; };
  EXPECT_TRUE(attr("CYCLES:U").exclude_kernel && attr("cycles:u").exclude_hv &&
              !attr("cycles:u").exclude_user);
  EXPECT_FALSE(attr("cycles:uk").exclude_kernel || attr("cycles").exclude_kernel);
  EXPECT_TRUE(attr("cycles:G").exclude_host && attr("cycles:H").exclude_guest && attr("cycles:D").pinned);
  EXPECT_TRUE(attr("cycles:ppp").precise_ip == 3 && one("cycles:P").most_precise);
  EXPECT_EQ(user_mode_name(one("cycles")), "cycles:u");
  EXPECT_EQ(user_mode_name(one("cycles:p")), "cycles:pu");
}

TEST_F(EventParser, EncodesTermsByTheFormatsInSysfs) {
  sysfs.add_x86_core("cpu", "type=4 events/mem-loads=event=0xcd,umask=0x1,ldlat=3");
  EXPECT_EQ(codes("cpu/event=0x3c,umask=1,inv,cmask=2/"), "4:280013c");
  EXPECT_EQ(codes("CPU/Event=0x1a0/"), "4:1000000a0");  // split over two ranges
  EXPECT_EQ(codes("cpu/r1a8/"), "4:1a8");
  EXPECT_EQ(codes("mem-loads"), "4:1cd");
  EXPECT_EQ(one("cpu/ldlat=30,mem-loads/u").encodings[0].attr.config1, 30U);
  EXPECT_EQ(codes("IDQ.DSB_UOPS:u"), "4:879");
  EXPECT_EQ(codes("cpu/idq.dsb_uops,cmask=1/"), "4:1000879");
  EXPECT_EQ(one("cpu/event=1,name=Mine/").name, "Mine");
  EXPECT_EQ(one("cycles/period=1000/").encodings[0].attr.sample_period, 1000U);
  EXPECT_THAT(error("cpu/umask=0x100/"), HasSubstr("does not fit in 8 bits"));
  EXPECT_THAT(error("cpu/umsk=1/"), HasSubstr("did you mean: umask"));
}

TEST_F(EventParser, CountsOnEveryBoxOfAnUncorePmu) {
  for (const char* box : {"0", "1"}) {
    sysfs.add_pmu(
        formatted("uncore_imc_{}", box),
        formatted(
            "type=2{} cpumask=0,8 format/event=config:0-7 format/umask=config:8-15 events/reads=event=4 "
            "events/reads.scale=6.103515625e-5 events/reads.unit=MiB",
            box));
  }
  sysfs.add_pmu("uncore_imc_free_running_0", "type=30 cpumask=0");
  EXPECT_EQ(codes("unc_m_cas_count.rd"), "20:304 21:304");
  EXPECT_EQ(codes("uncore_imc_1/event=2/"), "21:2");
  const Event reads = one("imc/reads/");
  EXPECT_EQ(reads.scale, 64.0 / (1 << 20));
  EXPECT_EQ(reads.unit, "MiB");
  EXPECT_TRUE(reads.encodings[0].cpu_wide_only);
  EXPECT_THAT(reads.encodings[0].cpus, ElementsAre(0, 8));
}

TEST_F(EventParser, CountsOnEachCoreOfAHybridCpu) {
  sysfs.add_hybrid_cores();
  EXPECT_EQ(codes("instructions"), "0:a00000001 0:400000001");
  EXPECT_EQ(codes("r3c"), "10:3c 4:3c");
  EXPECT_EQ(codes("faults"), "1:2");
  EXPECT_EQ(codes("cpu_atom/cycles/"), "0:a00000000");
  EXPECT_TRUE(one("cpu_atom/cycles/").some_cores_only);
  EXPECT_FALSE(one("cycles").some_cores_only);
  EXPECT_THAT(one("cycles").encodings[0].cpus, ElementsAre(4, 5, 6, 7));
}

TEST_F(EventParser, RefusesACommonArmEventThatTheCoreLacks) {
  sysfs.add_pmu("armv8_pmuv3_0", "type=8 cpus=0-3 format/event=config:0-15 events/inst_retired=event=0x0008");
  EXPECT_EQ(one("br_retired").unsupported, kNoSuchEvent);
  sysfs.add_pmu("armv8_pmuv3_0", "events/other_name=event=0x0021");
  EXPECT_EQ(codes("br_retired"), "8:21");
}

TEST_F(EventParser, FindsTracepoints) {
  EXPECT_THAT(one("sched:sched_switch").unsupported, HasSubstr("tracefs"));
  sysfs.write("kernel/tracing/events/sched/sched_switch/id", "300\n");
  sysfs.write("kernel/tracing/events/sched/sched_wakeup/id", "301\n");
  sysfs.write("kernel/tracing/events/sched/enable", "0\n");
  EXPECT_EQ(codes("Sched:SCHED_switch:k"), "2:12c");
  EXPECT_EQ(parse("sched:*").size(), 2U);
  EXPECT_THAT(error("sched:sched_swich"), HasSubstr("did you mean: sched:sched_switch"));
}

TEST_F(EventParser, SaysWhyAMachineLacksAnEvent) {
  EXPECT_EQ(one("cpu/event=0x3c/").unsupported, kNoCorePmu);
  EXPECT_EQ(one("idq.dsb_uops").unsupported, kNoCorePmu);
  EXPECT_THAT(one("power/energy-pkg/").unsupported, HasSubstr("no PMU named power"));
}

TEST_F(EventParser, NamesTheFaultInBadInput) {
  const std::pair<const char*, const char*> expected[] = {{"cycels", "did you mean: cycles"},
                                                          {"idq.dsb_uop:u", "idq.dsb_uops"},
                                                          {"cycles:z", "modifiers"},
                                                          {"{cs,faults", "closing }"},
                                                          {"cs}", "unexpected }"},
                                                          {"{cs,{faults}}", "do not nest"},
                                                          {"cpu/event=1", "closing /"},
                                                          {"{}", "is empty"},
                                                          {" , ", "is empty"},
                                                          {"{cs}{cs}", "{cs}"}};
  for (const auto& [text, message] : expected) EXPECT_THAT(error(text), HasSubstr(message)) << text;
  EXPECT_THAT(error(std::string(100'000, 'x')), HasSubstr("longer than"));
}

TEST(Targets, ReadsListsOfCpusAndIds) {
  EXPECT_THAT(parse_cpu_list("4, 0-2,1\n"), ElementsAre(0, 1, 2, 4));
  EXPECT_THAT(parse_id_list("12,7\n12 9,"), ElementsAre(7, 9, 12));
  for (const char* bad : {"", "3-1", "-1", "a", "0-99999999"})
    EXPECT_THROW(parse_cpu_list(bad), UsageError) << bad;
  for (const char* bad : {"", "0", "-5", "1x"}) EXPECT_THROW(parse_id_list(bad), UsageError) << bad;
  EXPECT_THROW(parse_online_cpus("8191"), UsageError);
  EXPECT_THAT(threads_of(::getpid()), testing::Contains(::getpid()));
}

}  // namespace
}  // namespace scorch::perf
