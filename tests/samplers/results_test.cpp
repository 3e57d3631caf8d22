// A recorded program gives the results that it gives alone.
#include "each_sampler.h"
#include "scorch/base/arch.h"

namespace scorch::test {
namespace {

class Results : public EachSampler {
 protected:
  void expect_unbroken(const std::string& kind) {
    if (GetParam() == "ptrace" && kHostArch != Arch::X86_64)
      GTEST_SKIP() << "calls are repaired only on x86-64";
    const Result result = box.run(record_command() + "-F 4000 ./calls " + kind, user());
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, testing::StartsWith(kind + "\n"));
  }
};
FOR_SAMPLERS(Results, "ptrace");

TEST_P(Results, ReadsOfRandomBytesAreWhole) { expect_unbroken("endless"); }
TEST_P(Results, WritesToAPipeAreWhole) { expect_unbroken("pipe"); }
TEST_P(Results, TransfersOnASocketAreWhole) { expect_unbroken("socket"); }
TEST_P(Results, WaitsRunToTheirTimeoutsThroughIgnoredSignals) { expect_unbroken("timeouts"); }
TEST_P(Results, TheEndOfAChildBreaksNoWait) { expect_unbroken("children"); }
TEST_P(Results, AHandledSignalStillBreaksACall) { expect_unbroken("handlers"); }

TEST_P(Results, LeakSanitizerGivesItsOwnVerdict) {
  box.write("leak.c", R"(#include <stdlib.h>
    int main(int argc, char** argv) { for (int i = 1; i < argc; ++i) argv[i] = malloc(99), argv[i] = 0; })");
  if (box.run("cc -fsanitize=address leak.c -o leak && ./leak").status != 0)
    GTEST_SKIP() << "no AddressSanitizer";
  const std::string command = "unset ASAN_OPTIONS LSAN_OPTIONS; " + record_command();
  const Result clean = box.run(command + "./leak", user());
  EXPECT_EQ(clean.status, 0) << clean.err;
  EXPECT_THAT(box.run(command + "./leak 1 2 3", user()).err, testing::HasSubstr("detected memory leaks"));
}

TEST_P(Results, AProgramCanTraceItsChild) {
  box.write("tracer.c", R"(#include <sys/ptrace.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(void) {
      int status;
      if (fork() == 0) _exit(ptrace(PTRACE_TRACEME, 0, 0, 0) != 0);
      wait(&status);
      const pid_t child = fork();
      if (child == 0) _exit(pause());
      if (ptrace(PTRACE_SEIZE, child, 0, 0) != 0) status = 1;
      kill(child, SIGKILL);
      return status != 0;
    })");
  if (box.run("cc tracer.c -o tracer && ./tracer").status != 0)
    GTEST_SKIP() << "cannot build or run a tracer";
  const Result result = box.run(record_command() + "./tracer", user());
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, testing::HasSubstr("traced itself"));
}

}  // namespace
}  // namespace scorch::test
