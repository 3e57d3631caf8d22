#include "recording.h"
#include "scorch/base/format.h"

namespace scorch::test {
namespace {

constexpr const char* kChain = "...;main;outer;middle;leaf;";

class Builds : public StackTest, public testing::WithParamInterface<std::string> {};

TEST_P(Builds, GiveTheWholeStack) {
  USE_FIXTURE(GetParam());
  const Stacks stacks = record("./" + GetParam(), User::Ordinary);
  EXPECT_SHARE(stacks, kChain, 0.95);
}

INSTANTIATE_TEST_SUITE_P(, Builds,
                         testing::Values("gcc-bfd", "gcc-lld", "gcc-mold", "clang-bfd", "clang-lld",
                                         "clang-mold", "gcc-nopie", "clang-nopie", "gcc-debugframe",
                                         "clang-debugframe", "gcc-lto", "clang-lto", "static-glibc",
                                         "static-musl", "dynamic-musl", "no-build-id", "no-tables",
                                         "minidebug"),
                         [](const auto& test) { return identifier(test.param); });

TEST_F(StackTest, AProgramStartedThroughTheLoaderHasItsStack) {
  USE_FIXTURE("gcc-bfd");
  const Stacks stacks = record("$(readelf -l gcc-bfd | sed -n 's/.*interpreter: \\(.*\\)]/\\1/p') ./gcc-bfd");
  EXPECT_SHARE(stacks, kChain, 0.95);
}

struct Shape {
  std::string argument;
  std::string stack;
};

class Shapes : public StackTest, public testing::WithParamInterface<std::tuple<std::string, Shape>> {};

TEST_P(Shapes, GiveTheWholeStackByBothUnwinders) {
  const auto& [compiler, shape] = GetParam();
  USE_FIXTURE("shapes-" + compiler);
  const Stacks stacks =
      run_then_read(formatted("scorch record --raw --unwinder libunwind -o raw ./shapes-{} {} && scorch "
                              "resolve -i raw -o scorch.data",
                              compiler, shape.argument));
  EXPECT_SHARE(stacks, shape.stack, 0.95);
  EXPECT_SHARE(run_then_read(formatted("scorch record ./shapes-{} {}", compiler, shape.argument)),
               shape.stack, 0.95);
  if (shape.argument == "assembly" || shape.argument == "redzone") return;  // beyond libunwind
  const Stacks oracle = run_then_read("scorch resolve -i raw -o scorch.data --unwinder libunwind");
  EXPECT_SHARE(oracle, shape.stack, 0.95);
}

INSTANTIATE_TEST_SUITE_P(
    , Shapes,
    testing::Combine(testing::Values("gcc", "clang"),
                     testing::Values(Shape{"signal", "...;main;interrupted;...;handler;leaf;"},
                                     Shape{"vdso", "...;main;read_clock;..."},
                                     Shape{"realigned", "...;main;variable;realigned;leaf;"},
                                     Shape{"noreturn", "...;main;ends_in_call;never_returns;leaf;"},
                                     Shape{"prologues", "...;main;churn;..."},
                                     Shape{"assembly", "...;main;calls_assembly;scramble;..."},
                                     Shape{"redzone", "...;main;slide;"},
                                     Shape{"fork", "...;main;forks;leaf;"},
                                     Shape{"fibre", "...;in_fibre;leaf;"},
                                     Shape{"orphan", "...;worker;leaf;"},
                                     Shape{"renamed", "new name;...;worker;leaf;"})),
    [](const auto& test) { return std::get<0>(test.param) + "_" + std::get<1>(test.param).argument; });

TEST_F(StackTest, ShortFunctionsNeverLoseTheirCaller) {
  USE_FIXTURE("shapes-gcc");
  const Stacks prologues = record("./shapes-gcc prologues");
  EXPECT_EQ(prologues.share("...;tiny;"), prologues.share("...;main;churn;saves_registers;tiny;"));
  EXPECT_SHARE(prologues, "...;main;churn;saves_registers;...", 0.3);
  const Stacks assembly = record("./shapes-gcc assembly");
  EXPECT_EQ(assembly.share("...;bare;"), assembly.share("...;calls_assembly;scramble;bare;"));
  EXPECT_SHARE(assembly, "...;bare;", 0.3);
}

TEST_F(StackTest, ALibraryLoadedWhereAnotherWasHasItsOwnNames) {
  USE_FIXTURE("shapes-gcc");
  USE_FIXTURE("libfirst.so");
  USE_FIXTURE("libother.so");
  const Stacks stacks = record("./shapes-gcc dlclose");
  ASSERT_EQ(last.out.substr(0, last.out.size() / 2), last.out.substr(last.out.size() / 2))
      << "not at one address";
  EXPECT_SHARE(stacks, "...;main;use_library;first;hidden;", 0.2);
  EXPECT_SHARE(stacks, "...;main;use_library;other;hidden;", 0.2);
  EXPECT_SHARE(stacks, "...;main;use_library;...;hidden;", 0.95);
}

class PltStubs : public Builds {};

TEST_P(PltStubs, AreNamedAndUnwound) {
  USE_FIXTURE(GetParam());
  USE_FIXTURE("libfirst.so");
  const Stacks stacks = record("-F 5000 ./" + GetParam());
  const double in_stub = stacks.share("...;main;caller;nothing@plt;");
  EXPECT_GT(in_stub, 0) << stacks;
  EXPECT_GE(in_stub + stacks.share("...;main;caller;") + stacks.share("...;main;caller;nothing;"), 0.95)
      << stacks;
}

INSTANTIATE_TEST_SUITE_P(, PltStubs, testing::Values("plt-bfd", "plt-lld", "plt-mold", "plt-now"),
                         [](const auto& test) { return identifier(test.param); });

}  // namespace
}  // namespace scorch::test
