#include <gmock/gmock.h>

#include "scorch/base/format.h"
#include "support/run.h"

namespace scorch::test {
namespace {

using testing::HasSubstr;

class Installed : public testing::Test {
 protected:
  void SetUp() override {
    const Result result = sandbox_.run(formatted(
        "DESTDIR=$PWD cmake --install {} --prefix /prefix && mkdir sources && touch saved.data 'two words'",
        shell_quoted(build_path(""))));
    ASSERT_EQ(result.status, 0) << result.err;
  }

  // Types each line into an interactive shell, and expects scorch to get the completed words.
  void expect_completion(const std::string& shell, const std::string& setup) {
    const std::vector<std::pair<std::string, std::string>> lines{
        {"expo\t--format spee\t", "export|--format|speedscope"},
        {"export --format=ppr\t", "export|--format=pprof"},
        {"report -i sav\t --tre\t", "report|-i|saved.data|--tree"},
        {"diff sav\t tw\t", "diff|saved.data|two words"},
        {"flame --symfs s\tx", "flame|--symfs|sources/x"},
        {"record -F 99 --off\t-- whoam\t", "record|-F|99|--off-cpu|--|whoami"},
        {"stat -e cycles:u whoam\t", "stat|-e|cycles:u|whoami"},
        {"stat cat sav\t", "stat|cat|saved.data"},
        {"help annot\t", "help|annotate"}};
    std::string keys = setup + "\nscorch() { local IFS='|'; echo \"$*\" >>got; }\n";
    std::string expected;
    for (const auto& [typed, completed] : lines) {
      keys += formatted("scorch {}\n", typed);
      expected += completed + '\n';
    }
    sandbox_.write("keys", keys + "exit\n");
    const Result result = sandbox_.run(formatted(
        "HOME=$PWD TERM=dumb timeout 60 script -qc '{}' /dev/null < <(cat keys; exec sleep 60); kill $!",
        shell));
    EXPECT_EQ(sandbox_.read("got"), expected) << result.out;
  }

  Sandbox sandbox_;
};

TEST_F(Installed, ProgramNeedsNoOtherFile) {
  const Result result = sandbox_.run(
      "mv prefix/bin/scorch . && rm -r prefix && echo 'main;work 7' | ./scorch flame -i - -o - && ./scorch "
      "list "
      "metricgroup");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("<script"));
  EXPECT_THAT(result.out, HasSubstr("Summary"));
}

TEST_F(Installed, LibraryIsFoundByCMake) {
  SKIP_WITHOUT_PERF();
  if (SCORCH_STATIC || *SCORCH_SANITIZE != '\0') GTEST_SKIP() << "needs an ordinary build";
  const Result result = sandbox_.run(
      formatted("cmake -S {} -B b -G Ninja -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build b && b/consumer",
                shell_quoted(source_path("tests/install/consumer"))));
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

TEST_F(Installed, ManPageRendersCleanly) {
  SKIP_WITHOUT_PROGRAM("groff");
  const Result result = sandbox_.run("groff -man -ww -Tascii -P-cbou prefix/share/man/man1/scorch.1");
  EXPECT_EQ(result.err, "");
  EXPECT_THAT(result.out, HasSubstr("-F, --freq HZ"));
  EXPECT_THAT(result.out, HasSubstr("scorch diff [OPTIONS] BEFORE AFTER"));
}

TEST_F(Installed, BashCompletes) {
  expect_completion("bash --norc -i", ". prefix/share/bash-completion/completions/scorch");
}

TEST_F(Installed, ZshCompletes) {
  SKIP_WITHOUT_PROGRAM("zsh");
  expect_completion("zsh -f -i",
                    "fpath+=($PWD/prefix/share/zsh/site-functions); autoload compinit; compinit -u");
}

}  // namespace
}  // namespace scorch::test
