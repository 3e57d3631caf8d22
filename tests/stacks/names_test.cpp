#include "recording.h"
#include "scorch/base/format.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

constexpr const char* kInlined =
    "...;main;shapes::host(int);shapes::pass<unsigned int>(unsigned int);"
    "shapes::(anonymous namespace)::visit(shapes::Grid const&, unsigned long, char "
    "const*);shapes::Grid::scan(long) const;";

// Where the build id of the fixture says its debug file belongs under ROOT.
constexpr const char* kInstallByBuildId =
    "id=$(readelf -n by-build-id | sed -n 's/.*Build ID: //p'); to=root/usr/lib/debug/.build-id/${id:0:2};"
    "mkdir -p $to; mv by-build-id.debug $to/${id:2}.debug;";

std::string line_of(const Stacks& stacks, std::string_view function) {
  for (const Frame& frame : stacks.profile.frames) {
    if (stacks.profile.strings[frame.function].starts_with(function))
      return formatted("{}:{}", stacks.profile.strings[frame.file], frame.line);
  }
  return "(no such frame)";
}

class DebugInfo : public StackTest, public testing::WithParamInterface<std::string> {};

TEST_P(DebugInfo, GivesInlinedFramesAndLines) {
  USE_FIXTURE(GetParam());
  if (GetParam() == "by-debuglink") box.copy_in(fixture_path("by-debuglink.debug"));
  if (GetParam() == "with-dwz") box.copy_in(fixture_path("with-dwz.shared"));
  if (GetParam().find("-dwp") != std::string::npos) box.copy_in(fixture_path(GetParam() + ".dwp"));
  const Stacks stacks = record("./" + GetParam());
  EXPECT_SHARE(stacks, kInlined, 0.95);
  EXPECT_EQ(line_of(stacks, "shapes::pass"), source_path("tests/stacks/fixtures/inlined.cpp:20"));
  EXPECT_EQ(line_of(stacks, "shapes::Grid::scan"), source_path("tests/stacks/fixtures/inlined.cpp:11"));
  EXPECT_EQ(stacks.problem_of(GetParam()), "");
}

INSTANTIATE_TEST_SUITE_P(, DebugInfo,
                         testing::Values("gcc-dwarf4", "gcc-dwarf5", "clang-dwarf4", "clang-dwarf5",
                                         "gcc-split4", "gcc-split5", "clang-split", "inlined-lto",
                                         "packed-zlib", "packed-zlib-gnu", "packed-zstd", "by-debuglink",
                                         "with-dwz", "gcc-dwp4", "clang-dwp4", "clang-dwp5"),
                         [](const auto& test) { return identifier(test.param); });

TEST_F(StackTest, ADwoFileIsFoundUnderARelativeBuildFolder) {
  USE_FIXTURE("relative-dwo");
  box.copy_in(fixture_path("objects/relative-dwo.dwo"));
  const Stacks stacks = run_then_read(
      "mkdir -p build/objects build/bin && mv relative-dwo.dwo build/objects && mv relative-dwo build/bin && "
      "scorch record build/bin/relative-dwo");
  EXPECT_SHARE(stacks, kInlined, 0.95);
}

TEST_F(StackTest, FoldedFunctionsAreNamedByTheirCallSitesOrAsShared) {
  for (const std::string name : {"twins-gold", "twins-lld"}) {
    USE_FIXTURE(name);
    const Stacks stacks = record("./" + name);
    EXPECT_GE(stacks.share("...;left_caller;left;") + stacks.share("...;right_caller;right;"), 0.95)
        << stacks;
  }
  USE_FIXTURE("twins-no-dwarf");
  const Stacks stacks = record("./twins-no-dwarf");
  EXPECT_SHARE(stacks, "..._caller;left [shared with right];", 0.95);
}

TEST_F(StackTest, OnlyALocalFunctionHasADefiningFile) {
  for (const std::string name : {"gcc-bfd", "no-tables"}) {
    USE_FIXTURE(name);
    const Stacks stacks = record("./" + name);
    std::map<std::string_view, std::string> files;
    for (const Frame& frame : stacks.profile.frames)
      files[stacks.profile.strings[frame.function]] = stacks.profile.strings[frame.defined_in];
    EXPECT_THAT(files["middle"], testing::EndsWith("chain.c")) << name;
    EXPECT_EQ(files.at("outer"), "") << name;
  }
}

TEST_F(StackTest, SymfsHoldsBinariesAndDebugFilesByBuildId) {
  USE_FIXTURE("by-build-id");
  USE_FIXTURE("by-build-id.debug");
  const Stacks stacks = run_then_read(
      std::string(kInstallByBuildId) +
      "scorch record --raw ./by-build-id && mv by-build-id root && scorch resolve --symfs root");
  EXPECT_SHARE(stacks, kInlined, 0.95);
}

TEST_F(StackTest, DebuginfodIsUsedOnlyWhenAsked) {
  USE_FIXTURE("by-build-id");
  USE_FIXTURE("by-build-id.debug");
  if (box.run("PATH=$PATH:/sbin ldconfig -p | grep -q libdebuginfod.so.1").status != 0)
    GTEST_SKIP() << "libdebuginfod is not installed";
  const std::string serve = "export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache;";
  const Stacks unasked =
      run_then_read(serve +
                    "to=server/buildid/$(readelf -n by-build-id | sed -n 's/.*Build ID: //p'); mkdir -p $to;"
                    "mv by-build-id.debug $to/debuginfo;"
                    "scorch record --raw -o raw ./by-build-id && scorch resolve -i raw -o scorch.data");
  EXPECT_EQ(unasked.share(kInlined), 0);
  EXPECT_FALSE(box.exists("cache"));
  const Stacks asked = run_then_read(serve + "scorch resolve -i raw -o scorch.data --debuginfod");
  EXPECT_SHARE(asked, kInlined, 0.95);
}

TEST_F(StackTest, ADebugFileOfAnotherBuildIsIgnored) {
  USE_FIXTURE("by-debuglink");
  box.copy_in(fixture_path("by-build-id.debug"));
  const Stacks stacks =
      run_then_read("mv by-build-id.debug by-debuglink.debug && scorch record ./by-debuglink");
  EXPECT_EQ(stacks.share("...shapes::..."), 0) << stacks;
  EXPECT_GE(stacks.complete_share(), 0.95);
}

TEST_F(StackTest, AStrippedFunctionIsOneFrameAndNeverItsNeighbour) {
  USE_FIXTURE("dynsym");
  USE_FIXTURE("stripped");
  USE_FIXTURE("gcc-bfd");
  const auto name_of = [&](const char* function) {
    return box.run(formatted("printf stripped+%#x 0x$(nm gcc-bfd | sed -n 's/ . {}$//p')", function)).out;
  };
  const Stacks stripped = record("./stripped");
  EXPECT_SHARE(stripped, formatted("...;{};{};{};", name_of("outer"), name_of("middle"), name_of("leaf")),
               0.95);
  EXPECT_THAT(box.run("scorch report").out, HasSubstr("install its debug package"));
  const Stacks exported = record("./dynsym");
  EXPECT_SHARE(exported, "...;main;outer;dynsym+0x...;leaf;", 0.95);
}

TEST_F(StackTest, ABinaryReplacedDuringTheRecordingKeepsItsNames) {
  for (const std::string name : {"gcc-bfd", "no-build-id"}) {
    USE_FIXTURE(name);
    USE_FIXTURE("gcc-dwarf5");
    const Stacks stacks = record(formatted("-- sh -c './{0}; mv gcc-dwarf5 {0}'", name));
    EXPECT_SHARE(stacks, "...;main;outer;middle;leaf;", 0.9);
  }
}

TEST_F(StackTest, ARebuiltBinaryLendsNoNames) {
  USE_FIXTURE("gcc-dwarf5");
  for (const std::string name : {"gcc-bfd", "no-build-id"}) {
    for (const char* script : {"scorch record --raw ./{0} && cp gcc-dwarf5 {0} && scorch resolve",
                               "scorch record -- sh -c './{0}; cat gcc-dwarf5 > {0}'",
                               "scorch record -- sh -c './{0}; : > {0}'"}) {
      USE_FIXTURE(name);
      const Stacks stacks = run_then_read(format_packed(script, fmt::make_format_args(name)));
      EXPECT_EQ(line_of(stacks, "shapes::"), "(no such frame)") << script;
      EXPECT_THAT(stacks.problem_of(name), HasSubstr("since the recording")) << script;
    }
  }
}

TEST_F(StackTest, CorruptDebugInfoCostsOnlyLinesAndSaysSo) {
  USE_FIXTURE("gcc-dwarf5");
  const Stacks stacks = run_then_read(
      "yes junk | head -c 900 > junk && objcopy --update-section .debug_info=junk gcc-dwarf5 && scorch "
      "record ./gcc-dwarf5");
  EXPECT_SHARE(stacks, "...;main;shapes::host(int);", 0.95);
  EXPECT_THAT(box.run("scorch report").out, testing::ContainsRegex("gcc-dwarf5.*debug info cannot be read"));
}

}  // namespace
}  // namespace scorch::test
