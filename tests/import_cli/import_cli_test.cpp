#include <gmock/gmock.h>

#include "scorch/base/format.h"
#include "scorch/load/load.h"
#include "support/run.h"

namespace scorch {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kWholeStack = "main;outer_work;inner_work";

struct Recorded : testing::Test {
  void SetUp() override {
    SKIP_WITHOUT_PERF();
    box.copy_in(test::build_path("tests/import_cli/nested_work"));
  }

  // perf's build-id cache is kept in the sandbox.
  test::Result attempt(const std::string& script) const {
    return box.run("export HOME=$PWD; set -e\n" + script);
  }
  std::string run(const std::string& script) const {
    const test::Result result = attempt(script);
    EXPECT_EQ(result.status, 0) << script << "\n" << result.err;
    return result.out;
  }
  std::string folded(const std::string& arguments) const {
    return run("scorch export --format folded " + arguments);
  }

  test::Sandbox box;
};

struct PerfRecorded : Recorded {
  void SetUp() override {
    SKIP_WITHOUT_PROGRAM("perf");
    Recorded::SetUp();
  }
  void record(const std::string& options) const {
    run("perf record -q --no-bpf-event -F 999 " + options + " ./nested_work");
  }
};

uint64_t sample_count(const std::string& path) {
  uint64_t count = 0;
  const Loaded loaded = load_profile(path);
  for (const Sample& sample : loaded.profile.samples) count += sample.count;
  return count;
}

struct Mode {
  const char* name;
  const char* options;
  const char* stack;
};

struct PerfMode : PerfRecorded, testing::WithParamInterface<Mode> {};

TEST_P(PerfMode, GivesPerfsOwnSamplesAndStacks) {
  if (attempt(formatted("perf record -q --no-bpf-event -F 999 {} ./nested_work", GetParam().options))
          .status != 0)
    GTEST_SKIP() << "this perf cannot record with " << GetParam().options;
  // What perf prints for a sample is its own account of it, and the text importer's input too.
  const uint64_t expected = std::stoull(run("perf script -i perf.data -G -F tid | wc -l"));
  run("perf script -i perf.data --no-inline > perf.txt");
  EXPECT_GT(expected, 10);
  EXPECT_EQ(sample_count(box.path("perf.data")), expected);
  EXPECT_EQ(sample_count(box.path("perf.txt")), expected);
  const auto samples_in_stack = [&](const std::string& input) {
    return std::stoull(
        folded(formatted("--weight samples -i {} | awk '/{}/ {{ n += $NF }} END {{ print n + 0 }}'", input,
                         GetParam().stack)));
  };
  EXPECT_GT(samples_in_stack("perf.data"), 5);
  EXPECT_GE(samples_in_stack("perf.data"), samples_in_stack("perf.txt"));
}

INSTANTIATE_TEST_SUITE_P(
    Modes, PerfMode,
    testing::Values(
        Mode{"NoStacks", "-e cpu-clock", "inner_work"},
        Mode{"FramePointers", "-e cpu-clock -g", "main;outer_work;inner_work"},
        Mode{"StackCopies", "-e cpu-clock --call-graph dwarf", "_start;.*main;outer_work;inner_work"},
        Mode{"Compressed", "-e cpu-clock --call-graph dwarf -z", "_start;.*main;outer_work;inner_work"},
        Mode{"Piped", "-e cpu-clock -g -o - > perf.data", "main;outer_work;inner_work"},
        Mode{"TwoEvents", "-e cpu-clock,page-faults -g --buildid-mmap", "main;outer_work;inner_work"},
        Mode{"SampledGroup", "-e '{cpu-clock,task-clock}:S' -g", "main;outer_work;inner_work"},
        Mode{"Threads", "-e cpu-clock -g --threads", "main;outer_work;inner_work"}),
    [](const auto& mode) { return mode.param.name; });

// With --debuginfod the resolver walks every stack itself.
TEST_F(PerfRecorded, StacksAreTheSameOnEveryCoreAsOnOne) {
  for (const char* options : {"dwarf", "dwarf,256", "dwarf -z"}) {
    run(formatted(
        "perf record -q --no-bpf-event -e cpu-clock -F 9999 --call-graph {} sh -c "
        "'./nested_work; ./nested_work & ./nested_work; wait; for i in 1 2 3 4 5 6; do ls -l /; done'",
        options));
    const std::string samples = "scorch export --format perf-script -i perf.data";
    const std::string expected = run("DEBUGINFOD_URLS= " + samples + " --debuginfod");
    EXPECT_THAT(expected, HasSubstr("inner_work"));
    EXPECT_TRUE(run(samples) == expected) << options;
    EXPECT_TRUE(run("taskset -c 0 " + samples) == expected) << options;
  }
}

TEST_F(PerfRecorded, TheKernelsSymbolsAreCachedPrivatelyForOneBoot) {
  run("perf record -q --no-bpf-event --no-buildid-cache -g -o perf.data dd if=/dev/zero of=/dev/null "
      "count=200000");
  const std::string folded = "unset XDG_CACHE_HOME; scorch export --format folded -i perf.data";
  const std::string expected = run(folded), cache = " .cache/scorch/kernel/kallsyms";
  if (expected.find("vfs_read") == std::string::npos) GTEST_SKIP() << "the kernel hides its addresses";
  EXPECT_EQ(run("stat -c %a" + cache), "600\n");
  run("sed -i s/vfs_read/from_cache/" + cache);
  EXPECT_THAT(run(folded), HasSubstr("from_cache"));
  for (const std::string damage : {"sed -i '$s/-/0/'", "truncate -s 100000", "truncate -s 0"}) {
    run(damage + cache);
    EXPECT_EQ(run(folded), expected) << damage;
  }
}

TEST_F(Recorded, InstalledDebugInfoIsCachedAndABrokenCacheChangesNothing) {
  run("unset XDG_CACHE_HOME; scorch record -q --raw -o capture ./nested_work");
  const std::string lines = "unset XDG_CACHE_HOME; scorch report --by line --json -i capture";
  const std::string expected = run(lines);
  if (expected.find("libc_start_call_main.h") == std::string::npos)
    GTEST_SKIP() << "glibc's debug package is not installed";
  const std::string list = "stat -c '%n %s' .cache/scorch/debug-info/*";
  const std::string cached = run(list);
  EXPECT_EQ(run("stat -c %a .cache/scorch/debug-info"), "700\n");
  for (const char* size : {"+0", "100000", "0"}) {
    run(formatted("truncate -s {} .cache/scorch/debug-info/*", size));
    EXPECT_EQ(run(lines), expected) << size;
  }
  EXPECT_EQ(run(list), cached);
  run("rm .cache/scorch/debug-info/*; chmod 777 .cache/scorch/debug-info");
  EXPECT_EQ(run(lines), expected);
  EXPECT_EQ(run("ls .cache/scorch/debug-info"), "");
}

TEST_F(PerfRecorded, ComesThroughAPipe) {
  EXPECT_THAT(run("perf record -q --no-bpf-event -e cpu-clock -g -o - ./nested_work | scorch export --format "
                  "folded -i -"),
              HasSubstr(kWholeStack));
}

TEST_F(PerfRecorded, FindsAReplacedBinaryOnlyInTheBuildIdCache) {
  record("-e cpu-clock -g");
  run("rm nested_work; cp /bin/sh nested_work");
  EXPECT_THAT(folded("-i perf.data"), HasSubstr(kWholeStack));
  EXPECT_THAT(run("scorch annotate -i perf.data inner_work --asm"), HasSubstr("inner_work in "));
  run("rm -r .debug");
  EXPECT_THAT(folded("-i perf.data"), HasSubstr("[nested_work];[nested_work]"));
}

TEST_F(PerfRecorded, DistrustsABinaryWithoutABuildIdThatChangedLater) {
  record("-e cpu-clock -g -B -N");
  EXPECT_THAT(folded("-i perf.data"), HasSubstr(kWholeStack));
  run("touch -d '+1 minute' nested_work");
  EXPECT_THAT(folded("-i perf.data"), Not(HasSubstr("inner_work")));
}

TEST_F(PerfRecorded, UnwindsAFileThatLostItsEnd) {
  record("-e cpu-clock --call-graph dwarf");
  const test::Result result = attempt(
      "truncate -s $(( $(stat -c %s perf.data) * 2 / 3 )) perf.data; scorch export --format folded -i "
      "perf.data");
  EXPECT_THAT(result.out, HasSubstr(kWholeStack));
  EXPECT_THAT(result.err, HasSubstr("cut short"));
}

TEST_F(PerfRecorded, ResolveLeavesPerfDataAlone) {
  record("-e cpu-clock -g");
  const std::string before = box.read("perf.data");
  run("scorch resolve -i perf.data; ln -s perf.data link");
  EXPECT_THAT(folded(""), HasSubstr(kWholeStack));
  for (const char* arguments :
       {"-i perf.data -o perf.data", "-i perf.data -o link", "-i - -o perf.data < perf.data", "-o perf.data"})
    EXPECT_EQ(attempt(formatted("scorch resolve {}", arguments)).status, 2) << arguments;
  EXPECT_TRUE(box.read("perf.data") == before);
}

TEST_F(Recorded, ResolveReplacesACaptureByTheSameProfile) {
  run("scorch record -q --raw -- ./nested_work");
  const std::string before = folded("");
  EXPECT_THAT(before, HasSubstr(kWholeStack));
  run("scorch resolve --unwinder libunwind -o other; scorch resolve; rm nested_work");
  EXPECT_EQ(binary_file_kind(box.path("scorch.data")), InputKind::Profile);
  EXPECT_FALSE(box.exists("scorch.data.raw"));
  EXPECT_EQ(folded(""), before);
  EXPECT_THAT(folded("-i other"), HasSubstr(kWholeStack));
  EXPECT_THAT(attempt("scorch resolve").err, HasSubstr("already a profile"));
}

TEST_F(Recorded, ResolveKeepsACaptureWhoseBinaryIsMissing) {
  run("scorch record -q --raw -- ./nested_work; mkdir -p root$PWD; mv nested_work root$PWD; cp scorch.data "
      "copy");
  EXPECT_THAT(attempt("scorch resolve").err, HasSubstr("scorch resolve -i scorch.data.raw -o scorch.data"));
  EXPECT_THAT(folded(""), Not(HasSubstr("inner_work")));
  EXPECT_EQ(run("cmp copy scorch.data.raw; stat -c %a scorch.data.raw"), "600\n");

  run("cp copy scorch.data; scorch resolve; cmp copy scorch.data.raw.2");
  run("scorch resolve -i scorch.data.raw -o scorch.data --symfs root; cmp copy scorch.data.raw");
  EXPECT_THAT(folded(""), HasSubstr(kWholeStack));
}

TEST_F(Recorded, AFailedResolveLeavesOnlyTheCapture) {
  run("scorch record -q --raw -- ./nested_work");
  const std::string before = run("ls; cksum scorch.data");
  EXPECT_NE(attempt("trap '' XFSZ; ulimit -f 0; scorch resolve").status, 0);
  EXPECT_EQ(run("ls; cksum scorch.data"), before);
}

}  // namespace
}  // namespace scorch
