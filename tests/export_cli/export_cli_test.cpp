#include <gmock/gmock.h>

#include <random>

#include "profile/example_profiles.h"
#include "scorch/profile/profile_file.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class ExportCli : public testing::Test {
 protected:
  void SetUp() override {
    Profile profile = shop_profile();
    std::erase_if(profile.samples, [](const Sample& sample) { return sample.event != EventId{}; });
    save(profile);
  }

  void save(const Profile& profile) const {
    Output out = Output::to_path(sandbox.path("scorch.data"));
    write_profile(profile, out);
    out.commit();
  }

  std::string output_of(const std::string& script) const {
    const Result result = sandbox.run("set -eo pipefail; " + script);
    EXPECT_EQ(result.status, 0) << script << '\n' << result.err;
    return result.out;
  }

  void expect_round_trips(const std::string& options) const {
    const std::string folded = output_of("scorch export --format folded " + options);
    for (const std::string format : {"folded", "perf-script"}) {
      EXPECT_EQ(output_of("scorch export --format " + format + " " + options +
                          " | scorch export -i - --format folded"),
                folded)
          << format << ' ' << options;
    }
  }

  Sandbox sandbox;
};

TEST_F(ExportCli, TextRoundTripsKeepEveryWeight) {
  expect_round_trips("");
  expect_round_trips("--weight samples");
  sandbox.write("in.folded", "main;a b;c 18000000000000\nmain;libx.so+0x1f 3\nalone 1\n");
  expect_round_trips("-i in.folded");

  std::mt19937 random(1);
  for (int round = 0; round < 5; ++round) {
    save(random_profile(
        [&](uint32_t n) { return n == 40 ? 60 : random() % n; },
        {"x", "worker 1", "[a] 2/3", "(anonymous namespace)::f<a, b>(int) const", "operator->"}));
    expect_round_trips("--event cycles");
  }
}

TEST_F(ExportCli, FractionalWeightsStayExactOrSayTheirScale) {
  sandbox.write("in.folded", "a;b 0.25\na;c 1.5\n");
  EXPECT_EQ(output_of("scorch export -i in.folded --format folded"), "a;b 0.25\na;c 1.5\n");
  EXPECT_THAT(output_of("scorch export -i in.folded --format speedscope"),
              HasSubstr("\"weights\":[0.25,1.5]"));
  EXPECT_THAT(output_of("scorch script -i in.folded"), HasSubstr(" 25 samples_x100:"));
}

TEST_F(ExportCli, ScriptSaysNothingOnStandardError) {
  const Result result = sandbox.run("scorch script");
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(result.out, output_of("scorch export --format perf-script"));
}

TEST_F(ExportCli, GoPprofReadsEveryPart) {
  SKIP_WITHOUT_PROGRAM("go");
  const auto pprof = [&](const std::string& view) {
    return output_of("scorch export --format pprof -o p.pb.gz; HOME=$PWD go tool pprof " + view + " p.pb.gz");
  };
  const std::string top = pprof("-top");
  EXPECT_THAT(top, HasSubstr("File: shop\nBuild ID: ab12cd34\n./shop --orders 100\n90 samples"));
  EXPECT_THAT(top, ContainsRegex("cum%\n +40ms 40.00% 40.00% +40ms 40.00% +add_tax.int. .inline.\n"));
  EXPECT_THAT(top, HasSubstr("of 100ms total"));
  EXPECT_THAT(pprof("-top -lines"), ContainsRegex("10ms 10.00% +checkout.Cart&. cart.cpp:33"));
  EXPECT_THAT(pprof("-top -sample_index=samples -tagfocus=thread=worker"),
              HasSubstr("for 19, 21.11% of 90 total"));
  EXPECT_THAT(pprof("-tags"), ContainsRegex("pid: Total 100.*process: Total 100.*tid: Total 100"));
}

TEST_F(ExportCli, AChartTakesFoldedLinesInTheirOrder) {
  sandbox.write("in", "main;zebra 1\nmain;apple 1\nmain;zebra 1\n");
  EXPECT_EQ(
      sandbox.run("scorch flame -i in --chart -o - | grep -oE '>(zebra|apple)</text>' | tr -d '\\n'").out,
      ">zebra</text>>apple</text>>zebra</text>");
}

TEST_F(ExportCli, AFailureLeavesTheOldOutputAndTheInput) {
  sandbox.write("flame.svg", "old");
  EXPECT_EQ(sandbox.run("scorch flame -i missing").status, 1);
  EXPECT_EQ(sandbox.run("echo 'not stacks' | scorch flame -i - --chart").status, 1);
  EXPECT_EQ(sandbox.run("scorch flame --chart --reverse").status, 2);
  EXPECT_EQ(sandbox.run("scorch flame -o scorch.data").status, 2);
  EXPECT_EQ(sandbox.run("scorch export --format folded -o ./scorch.data").status, 2);
  EXPECT_EQ(sandbox.run("scorch export --format svg").status, 2);
  EXPECT_THAT(sandbox.run("scorch flame -o no/such.svg").err, HasSubstr("cannot write no/such.svg"));
  EXPECT_THAT(sandbox.run("scorch script >/dev/full").err, HasSubstr("No space left"));
  EXPECT_EQ(output_of("cat flame.svg; ls"), "oldflame.svg\nscorch.data\n");
}

}  // namespace
}  // namespace scorch::test
