#include "scorch/load/load.h"

#include <gmock/gmock.h>

#include "scorch/base/error.h"
#include "scorch/profile/profile_file.h"
#include "support/run.h"

namespace scorch {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Load : testing::Test {
  // Loads what a shell command prints.
  Loaded from(const std::string& command) const {
    const test::Result result = box.run("{ " + command + "; } > input");
    EXPECT_EQ(result.status, 0) << result.err;
    return load_profile(box.path("input"));
  }
  void expect_refusal(const std::string& command, const char* cause) const {
    EXPECT_THAT([&] { from(command); },
                ThrowsMessage<Error>(AllOf(HasSubstr(box.path("input")), HasSubstr(cause))));
  }
  test::Sandbox box;
};

TEST_F(Load, TellsEveryKindByItsContentThroughAnyCompression) {
  SKIP_WITHOUT_PROGRAM("zstd");
  Output profile;
  write_profile(from("echo 'a;b 1'").profile, profile);
  const std::pair<std::string, InputKind> inputs[] = {
      {box.write("profile", profile.text()), InputKind::Profile},
      {test::source_path("tests/capture/corpus/capture/version-1.capture"), InputKind::Capture},
      {test::source_path("tests/importers/corpus/perf_data/file"), InputKind::PerfData},
      {test::source_path("tests/importers/corpus/perf_script/timed"), InputKind::PerfScript},
      {test::source_path("tests/importers/corpus/folded/forms"), InputKind::Folded},
      {test::source_path("tests/importers/corpus/stack_dump/bcc"), InputKind::StackDump},
      {test::source_path("tests/importers/corpus/pprof/two_stacks"), InputKind::Pprof}};
  for (const auto& [path, kind] : inputs) {
    const Loaded plain = load_profile(path);
    EXPECT_EQ(plain.kind, kind);
    EXPECT_FALSE(plain.profile.samples.empty()) << path;
    for (const std::string tool : {"gzip", "zstd"}) {
      // In two members, as `cat` of compressed files gives.
      const Loaded packed =
          from(formatted("head -c 9 {0} | {1}; tail -c +10 {0} | {1}", test::shell_quoted(path), tool));
      EXPECT_TRUE(packed.profile == plain.profile) << tool << " " << path;
      EXPECT_EQ(packed.warnings, plain.warnings);
    }
  }
}

TEST_F(Load, ReadsUtf16) {
  const std::string text = "seq -f 'größe;%g€ 1' 30000";
  EXPECT_TRUE(from(text + " | iconv -f UTF-8 -t UTF-16").profile == from(text).profile);
}

TEST_F(Load, ReadsCutCompressedTextUpToItsLastWholeLine) {
  const Loaded cut = from("seq -f 'main;f%g 123456' 90000 | gzip > whole; head -c 100000 whole");
  EXPECT_THAT(cut.warnings, ElementsAre(HasSubstr("cut short")));
  EXPECT_GT(cut.profile.samples.size(), 10'000);
  EXPECT_EQ(cut.profile.samples.back().weight, 123456);
}

TEST_F(Load, FindsTheKindPastALongStart) {
  EXPECT_EQ(from("seq -s ';' -f 'function%g' 20000 | tr '\\n' ' '; echo 5").profile.stacks.size(), 20'001);
}

TEST_F(Load, NamesTheFileAndTheCauseOfARefusal) {
  SKIP_WITHOUT_PROGRAM("zstd");
  expect_refusal("true", "it is empty");
  expect_refusal("echo hello", "it starts: hello");
  expect_refusal("cat /bin/sh", "not a profile");
  expect_refusal("printf 2ELIFREP", "big-endian");
  expect_refusal("echo 'a 1' | gzip | head -c -8; printf 12345678", "damaged");
  expect_refusal("{ echo 'a 1'; head -c 200M /dev/zero | tr '\\0' '\\n'; } | zstd", "expands");
  EXPECT_THAT([&] { load_profile(box.path("absent")); }, ThrowsMessage<Error>(HasSubstr("No such file")));
  EXPECT_THAT([&] { load_profile(box.path()); }, ThrowsMessage<Error>(HasSubstr("directory")));
}

TEST_F(Load, RefusesOtherProfilersFormatsByName) {
  const std::pair<std::string, const char*> files[] = {
      {R"({"$schema":"https://www.speedscope.app/file-format-schema.json"})", "speedscope"},
      {R"({"nodes":[{"id":1,"callFrame":{"functionName":"f"}}]})", ".cpuprofile"},
      {R"({"meta":{"interval":1}})", "Firefox Profiler"},
      {std::string("FLR\0\0\2\0\1", 8), "JFR"},
      {"# Overhead  Command  Symbol\n    93.62%  a  [.] f\n60 main;f 1\n", "perf report"},
      {"--- Execution profile ---\nTotal samples       : 12\nunknown_Java        : 1\n", "async-profiler"},
      {"goroutine profile: total 4\n", "pprof goroutine"},
      {"# callgrind format\nversion: 1\n16 20\n17 400\n", "callgrind"},
      {"<?xml version=\"1.0\"?>\n<svg width=\"1\">\n", "SVG"},
      {"            sort  4321 \n            sort  4321 \n", "no frames"}};
  for (const auto& [content, name] : files) {
    box.write("foreign", content);
    expect_refusal("cat foreign", name);
  }
  EXPECT_EQ(from("echo 'main;speedscope;Flat profile: 3'").kind, InputKind::Folded);
}

}  // namespace
}  // namespace scorch
