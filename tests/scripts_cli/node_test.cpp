#include "scorch/base/format.h"

#include "script_stacks.h"
#include "support/runtimes.h"

namespace scorch::test {
namespace {

std::string in_js(const std::string& function) { return marked(function, "job.js", function); }
std::string ledger_stack() { return in_js("repeat") + in_js("outer") + in_js("total") + in_js("leaf"); }

class Node : public ::testing::TestWithParam<std::string> {
 public:
  static std::vector<std::string> names() {
    if (std::getenv("SCORCH_ALL_RUNTIMES") == nullptr) return {"system", "24"};
    return {"system", "18", "22", "24"};
  }

 protected:
  void SetUp() override {
    if (kHostArch != Arch::X86_64) GTEST_SKIP() << "V8 is read only on x86-64";
    node = GetParam() == "system" ? "/usr/bin/node"
                                  : installed_runtime("node" + GetParam(), "node").value_or("false");
    if (box.run(node + " -v | grep -E '^v(18|20|22|24)[.]'").status != 0)
      GTEST_SKIP() << "Node " << GetParam()
                   << " is not installed, or not a known version: see scripts/setup-runtimes";
    box.copy_in(source_path("tests/scripts_cli/fixtures/job.js"));
  }

  ScriptStacks record_job(const Way& way, const std::string& arguments, const std::string& options = "") {
    return record(box, formatted("scorch record {} {} -- {} {}", way.options, options, node, arguments),
                  way.user);
  }

  std::string node;
  Sandbox box;
};

TEST_P(Node, FramesAreInTheirPlacesAmongNativeOnes) {
  for (const Way& way : ways_to_record()) {
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks =
        record_job(way, "job.js 250 plain builtin callback native closures", "-F 1999");
    const std::string root = "node::Start(...;(anonymous) (job.js)...;";
    EXPECT_MOSTLY(stacks, ";plain (", root + "repeat (...;outer (...;total (...;leaf (job.js)");
    EXPECT_MOSTLY(stacks, ";builtin (...leaf (", root + "sorter (...;compare (...;leaf (");
    EXPECT_MOSTLY(stacks, ";callback (...leaf (", root + "parser (...;reviver (...;leaf (");
    EXPECT_MOSTLY(stacks, ";native (...PBKDF2",
                  root + "hasher (...;pbkdf2Sync (node:internal/crypto/pbkdf2)...PBKDF2");
    EXPECT_MOSTLY(stacks, ";closures (...leaf (", root + "maker (...;young (");
    EXPECT_LT(stacks.share("[unknown]", "(job.js)") + stacks.share("[jit]", "node::Start("), 0.02)
        << stacks.heaviest("[");
    EXPECT_LT(stacks.share("[cut]", ""), 0.03) << stacks.heaviest("[cut]");
  }
}

TEST_P(Node, StacksGoThroughAnAddOnAndBack) {
  box.copy_in(source_path("tests/scripts_cli/fixtures/addon.c"));
  ASSERT_EQ(box.run("cc -O2 -shared -fPIC addon.c -o addon.node").status, 0);
  for (const Way& way : ways_to_record()) {
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks = record_job(way, "job.js 500 addon");
    const std::string down = "node::Start(...;addon (...;caller (...;grind_then_call;";
    EXPECT_MOSTLY(stacks, ";grind;", down + "grind;");
    EXPECT_MOSTLY(stacks, ";leaf (", down + "...outer (...;total (...;leaf (");
  }
}

TEST_P(Node, IsReadInAContainer) {
  if (box.run("unshare --pid --fork --mount-proc true").status != 0) GTEST_SKIP() << "cannot make namespaces";
  const ScriptStacks stacks =
      record(box, formatted("scorch record -- unshare --pid --fork --mount-proc {} job.js 300 plain", node));
  EXPECT_MOSTLY(stacks, ";plain (", "repeat (...;outer (...;total (...;leaf (job.js)");
}

TEST_P(Node, ShowsTheFunctionThatBlocked) {
  for (const Way& way : ways_to_record()) {
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks = record_job(way, "job.js 400 asleep", "--off-cpu");
    EXPECT_MOSTLY(stacks, "node::Start(...;(anonymous) (job.js)...[waiting]", ";asleep (job.js)...[waiting]");
  }
}

TEST_P(Node, EachTierHasItsLines) {
  std::vector<std::string> tiers{"--max-opt=0", "--max-opt=1 --always-sparkplug", "--max-opt=3"};
  if (GetParam() == "24") tiers.emplace_back("--max-opt=2");
  if (box.run(node + " --max-opt=0 -e 0").status != 0)
    tiers = {"--no-opt --no-sparkplug", "--no-opt --always-sparkplug", "--opt"};
  for (const std::string& tier : tiers) {
    SCOPED_TRACE(tier);
    const ScriptStacks stacks =
        record_job({"", User::Current}, "--no-enable-lazy-source-positions " + tier + " job.js 300 plain");
    EXPECT_MOSTLY(stacks, ";plain (...;outer (", ledger_stack());
  }
}

TEST_P(Node, HardlyAnyStackIsImpossible) {
  for (const std::string tier : {"--opt", "--no-opt", "--no-turbo-inlining"}) {
    SCOPED_TRACE(tier);
    const ScriptStacks stacks = record_job({"", User::Current}, tier + " job.js 600 turns", "-F 9999");
    size_t all = 0, impossible = 0;
    std::string list;
    for (const auto& [chain, count] : stacks.chains_below("turns")) {
      all += count;
      if (std::string_view{"repeat;alternate;left1;left2;left3;"}.starts_with(chain) ||
          std::string_view{"repeat;alternate;right1;right2;right3;"}.starts_with(chain) ||
          (chain.find("left") == chain.npos && chain.find("right") == chain.npos))
        continue;
      impossible += count;
      list += formatted("{} {}\n", count, chain);
    }
    EXPECT_GT(all, 300);
    EXPECT_LE(impossible, all / 1000) << list;
  }
}

TEST_P(Node, IsReadOnAttachingAndInWorkers) {
  for (const Way& way : ways_to_record()) {
    if (way.name == "ptrace") continue;  // it cannot attach
    SCOPED_TRACE(way.name);
    const ScriptStacks stacks = record(box,
                                       formatted("{} job.js 60000 worker announce plain & await started; "
                                                 "sleep 0.3\nscorch record {} -p $! --duration 0.6",
                                                 node, way.options),
                                       way.user);
    EXPECT_MOSTLY(stacks, "node::Start(...;plain (", "repeat (...;outer (...;total (...;leaf (job.js)");
    EXPECT_MOSTLY(stacks, "Worker::Run...;plain (", "repeat (...;outer (...;total (...;leaf (job.js)");
  }
}

TEST_P(Node, AnUnknownVersionFallsBackOnItsPerfMap) {
  if (GetParam() != "system") GTEST_SKIP() << "one version is enough";
  if (box.run("ldd " + node + " | grep -q libnode").status == 0) GTEST_SKIP() << "its V8 is in a library";
  const Result result = box.run(formatted(
      "LC_ALL=C sed 's/v8dbg_CodeKindBaseline/v8dbg_CodeKindXXXXXXXX/g' {} >node && chmod +x node\n"
      "scorch record -- sh -c 'echo $$ >pid; exec ./node --perf-basic-prof --interpreted-frames-native-stack "
      "--no-turbo-inlining job.js 300 plain'; rm -f /tmp/perf-$(<pid).map; scorch export --format folded",
      node));
  EXPECT_THAT(result.err, ::testing::HasSubstr("whose layout scorch does not know"));
  EXPECT_THAT(result.out, ::testing::ContainsRegex("outer .job.js.;total .job.js.;leaf .job.js."));
}

INSTANTIATE_TEST_SUITE_P(Each, Node, ::testing::ValuesIn(Node::names()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace scorch::test
