#include <gmock/gmock.h>

#include <regex>

#include "scorch/base/arch.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "support/runtimes.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

// The stacks under Work.repeat, without kernel frames or the fixture's prefix: "loops;total;price(long)".
class WorkStacks {
 public:
  explicit WorkStacks(const std::string& folded) {
    static const std::regex kNoise{R"(com\.shop\.Work[.$]|;[^;]*_\[k\]|_\[[ij]\])"};
    for (const std::string_view line : split(folded, '\n')) {
      if (line.find("com.shop.Work") == std::string_view::npos) continue;
      const size_t space = line.rfind(' ');
      std::string stack = std::regex_replace(std::string(line.substr(0, space)), kNoise, "");
      const double weight = std::stod(std::string(line.substr(space)));
      constexpr std::string_view kRoot = ";main;repeat;";
      if (const size_t root = stack.find(kRoot); root != std::string::npos && stack.find("[cut]") > root) {
        stack.erase(0, root + kRoot.size());
      } else if (!std::regex_search(
                     stack, std::regex{";(loops|calls|jni|deep|unload|walk|digest|descend|use)(;|$)"})) {
        continue;  // main is starting up
      }
      weights_[stack] += weight;
      total_ += weight;
    }
  }

  double share(const std::string& pattern) const {
    const std::regex whole{pattern};
    double weight = 0;
    for (const auto& [stack, own] : weights_) weight += std::regex_match(stack, whole) ? own : 0;
    return weight / total_;
  }

  friend std::ostream& operator<<(std::ostream& out, const WorkStacks& stacks) {
    for (const auto& [stack, weight] : stacks.weights_)
      out << weight / stacks.total_ << ' ' << stack.substr(0, 200) << '\n';
    return out;
  }

 private:
  std::map<std::string, double> weights_;
  double total_ = 0;
};

constexpr const char* kLoops = R"(loops;(audit;check;digest|total;price\(long\);price\(long, String\[\]\)))";
constexpr const char* kCalls =
    R"(calls(;walk(;Red.take(;Red.red)?|;Green.take(;Green.green)?|;Blue.take(;Blue.blue)?)?)?)";

// The parameter is a JDK of scripts/setup-runtimes, or the one on the PATH.
class Java : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_PERF();
    SKIP_WITHOUT_PROGRAM("javac");
    if (kHostArch != Arch::X86_64) GTEST_SKIP() << "a JVM's frames are read only on x86-64";
    const auto found = GetParam() == "system" ? "java" : installed_runtime(GetParam(), "java");
    if (!found) GTEST_SKIP() << "run scripts/setup-runtimes " << GetParam();
    java = *found + " -XX:CompileCommand=quiet -cp work.jar";
    box.copy_in(build_path("tests/java/work.jar"));
    box.copy_in(build_path("tests/java/libwork.so"));
  }

  std::string folded_after(const std::string& script, User user = User::Current) {
    last = box.run(
        "rm -f scorch.data* folded; " + script + " && scorch export --format folded --mark-kinds -o folded",
        user);
    EXPECT_EQ(last.status, 0) << last.err;
    return box.read("folded");
  }

  WorkStacks record(const std::string& shape, const std::string& options = "") {
    return WorkStacks{
        folded_after(formatted("scorch record -- {} {} com.shop.Work {} 500", java, options, shape))};
  }

  // Each with the least user who may use it.
  std::map<std::string, User> usable_samplers() {
    std::map<std::string, User> all{
        {"bpf", User::Current}, {"perf", User::Ordinary}, {"ptrace", User::Ordinary}};
    std::erase_if(all, [&](const auto& way) {
      return box.run("scorch record -o /dev/null --sampler " + way.first + " true", way.second).status != 0;
    });
    return all;
  }

  Sandbox box;
  std::string java;
  Result last;
};

TEST_P(Java, InlinedMethodsHaveTheirNamesAndLines) {
  const WorkStacks stacks = record("loops");
  EXPECT_GE(stacks.share(kLoops), 0.95) << stacks;
  EXPECT_THAT(last.err, testing::Not(HasSubstr("-XX:")));
  const std::string listing = box.run("scorch annotate com.shop.Work.digest --source " +
                                      shell_quoted(source_path("tests/java/fixtures")))
                                  .out;
  EXPECT_THAT(listing, testing::ContainsRegex("(9[0-9]|100)[.0-9]*%.*seed \\* 37"));
}

TEST_P(Java, SamplesInProloguesAndStubsKeepTheirCallers) {
  for (const char* options : {"'-XX:CompileCommand=dontinline,com.shop.*::*'", "-Xint"}) {
    const WorkStacks stacks{
        folded_after(formatted("scorch record -F 9999 -- {} {} com.shop.Work calls 700", java, options))};
    EXPECT_GE(stacks.share(kCalls), 0.95) << options << '\n' << stacks;
    EXPECT_GT(stacks.share(".*;Red.red"), 0) << options << '\n' << stacks;
    EXPECT_LE(
        stacks.share(
            "calls;(Red|Green|Blue).*|calls;walk;[A-Za-z]*\\.(red|green|blue).*|(walk|Red|Green|Blue).*"),
        0.001)
        << options << '\n'
        << stacks;
  }
}

TEST_P(Java, StacksGoThroughNativeCodeAndBack) {
  const WorkStacks stacks = record("jni");
  const double down = stacks.share("jni;down;Java_com_shop_Work_down;grind");
  const double up = stacks.share("jni;down;Java_com_shop_Work_down;call_back;up;digest");
  EXPECT_GE(std::min(down, up), 0.1) << stacks;
  EXPECT_GE(down + up, 0.95) << stacks;
}

TEST_P(Java, AnUnloadedClassNeverTakesItsSuccessorsName) {
  const WorkStacks stacks = record("unload");
  EXPECT_GT(stacks.share("unload;(tic;use;Tic|tac;use;Tac).*"), 0) << stacks;
  EXPECT_EQ(stacks.share(".*(tic;use;Tac|tac;use;Tic).*"), 0) << stacks;
}

TEST_P(Java, EachSamplerGivesTheSameStacks) {
  for (const auto& [sampler, user] : usable_samplers()) {
    const WorkStacks stacks{folded_after(
        formatted("scorch record --sampler {} -- {} com.shop.Work loops 500", sampler, java), user)};
    EXPECT_GE(stacks.share(kLoops), 0.95) << sampler << '\n' << stacks;
  }
}

TEST_P(Java, ShowsTheMethodThatBlocked) {
  for (const auto& [sampler, user] : usable_samplers()) {
    folded_after(formatted("scorch record --sampler {} --off-cpu -- {} com.shop.Work doze 50", sampler, java),
                 user);
    const std::string waited_ns =
        box.run("awk '/Work.main.*Work.doze.*waiting/ { n += $NF } END { print n + 0 }' folded").out;
    EXPECT_NEAR(std::stod(waited_ns), 400e6, 40e6) << sampler;
  }
}

TEST_P(Java, IsReadOnAttachingAndResolvesAfterTheProcessHasGone) {
  for (const User user : {User::Current, User::Ordinary}) {
    const WorkStacks stacks{folded_after(
        formatted("rm -f ready raw*; mkfifo ready; {} com.shop.Work loops 900 > ready & read < ready && "
                  "scorch record --raw -o raw -p $! && wait && scorch resolve -i raw -o scorch.data",
                  java),
        user)};
    if (last.err.find("may not be read") != std::string::npos)
      GTEST_SKIP() << "Yama refuses to let a sibling be read";
    EXPECT_GE(stacks.share(kLoops), 0.95) << stacks;
  }
}

INSTANTIATE_TEST_SUITE_P(, Java, testing::Values("system", "jdk11", "jdk21", "jdk25"),
                         [](const auto& test) { return test.param; });

class OneJava : public Java {};

TEST_P(OneJava, TheCompilersAndCollectorsWorkIsNamed) {
  const std::string folded = folded_after(formatted("scorch record -- {} com.shop.Work unload 400", java));
  EXPECT_THAT(folded, HasSubstr(";CompileBroker::compiler_thread_loop()"));
  EXPECT_THAT(folded, HasSubstr(";VMThread::run()"));
}

// A copy of libjvm with one exported field renamed stands for a future release.
TEST_P(OneJava, AnUnknownReleaseFallsBackAndHasNoStackThatSkipsCallers) {
  ASSERT_EQ(box.run(R"sh(cp -rs "$(dirname "$(dirname "$(readlink -f "$(command -v java)")")")" jdk &&
      cp --remove-destination "$(readlink -f jdk/bin/java)" jdk/bin/ &&
      cp --remove-destination "$(readlink -f jdk/lib/libjli.so)" jdk/lib/ &&
      LC_ALL=C sed -i 's/_scopes_pcs_offset/_scopes_pcs_future/g' jdk/lib/server/libjvm.so)sh")
                .status,
            0);
  const auto record_with = [&](const std::string& flags) {
    return WorkStacks{folded_after(
        formatted("scorch record -- sh -c 'echo $$ > pid; exec jdk/bin/{} {} -XX:-Inline "
                  "-XX:+UnlockDiagnosticVMOptions "
                  "-XX:+DumpPerfMapAtExit com.shop.Work loops 500' && rm -f /tmp/perf-$(cat pid).map",
                  java, flags))};
  };
  const WorkStacks plain = record_with("");
  EXPECT_THAT(last.err, HasSubstr("does not export"));
  EXPECT_GE(plain.share(R"([^;]*;\[cut\];[^;]*digest.*)"), 0.2) << plain;
  EXPECT_EQ(plain.share(".*;JavaMain;.*|loops.*"), 0) << plain;
  record_with("-XX:+PreserveFramePointer");
  EXPECT_THAT(box.read("folded"), testing::ContainsRegex(";JavaMain;[^\n]*Work.digest"));
}

INSTANTIATE_TEST_SUITE_P(, OneJava, testing::Values("system"), [](const auto& test) { return test.param; });

}  // namespace
}  // namespace scorch::test
