#include <set>

#include "definition_sources.h"
#include "libpfm.h"
#include "metrics_fixture.h"
#include "scorch/base/arch.h"

namespace scorch::metrics {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Metrics, BuiltInGiveKnownValues) {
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

}  // namespace
}  // namespace scorch::metrics
