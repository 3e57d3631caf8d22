// Stacks that the kernel's copy cannot hold are whole, and never joined to the wrong caller.
#include "each_sampler.h"
#include "scorch/base/format.h"
#include "scorch/profile/quality.h"

namespace scorch::test {
namespace {

class Turns : public EachSampler {
 protected:
  void expect_true_stacks(const std::string& shape, const std::string& frames, double least_whole) {
    const bool is_bpf = GetParam() == "bpf";
    double samples = 0, false_samples = 0;
    for (const int turn_us : {3, 300, 20000}) {
      const Stacks stacks =
          record(formatted("-F {} ./shapes {} {} 900", is_bpf ? 4000 : 999, shape, turn_us));
      const auto count = static_cast<double>(measure_quality(stacks.profile).samples);
      samples += count;
      false_samples +=
          count * (stacks.share("...;caller_a;...;leaf_b;...") + stacks.share("...;caller_b;...;leaf_a;..."));
      EXPECT_GE(stacks.complete_share(), is_bpf ? 0.99 : least_whole) << turn_us << " us\n" << stacks;
      EXPECT_SHARE(stacks, "...;take_turns;caller_a;" + frames + ";leaf_a;...", 0.3);
      EXPECT_SHARE(stacks, "...;take_turns;caller_b;" + frames + ";leaf_b;...", 0.3);
    }
    EXPECT_LE(false_samples, is_bpf ? 0 : 0.001 * samples);
  }
};
FOR_SAMPLERS(Turns, "bpf", "perf", "ptrace");

TEST_P(Turns, AboveASparseFrame) { expect_true_stacks("sparse", "sparse_frame", 0.95); }
TEST_P(Turns, AboveADeepStack) { expect_true_stacks("deep", "deep_frames*30", 0.9); }

TEST_P(Turns, AboveADeepStackInAnotherThread) {
  const Stacks stacks = record("./shapes deep-thread 300 1200");
  EXPECT_GE(stacks.complete_share(), 0.9) << stacks;
}

class Holding : public EachSampler {};
FOR_SAMPLERS(Holding, "perf");

TEST_P(Holding, WorksOnAttach) {
  if (box.run("grep -qs '[123]' /proc/sys/kernel/yama/ptrace_scope").status == 0)
    GTEST_SKIP() << "kernel.yama.ptrace_scope forbids reading another process";
  const Stacks stacks = run_then_read("./shapes deep 300 900 & " + record_command() + "-p $!", user());
  EXPECT_GE(stacks.complete_share(), 0.9) << stacks;
}

// Were it traced, a debugger could not attach, and it would stop at its next sample.
TEST_P(Holding, TracesNothingAndOutlastsAStoppedRecorder) {
  const Result result =
      box.run(record_command() + R"(sh -c 'echo $$ >p; mv p pid; exec ./shapes deep 300 60000' &
    until [ -e pid ]; do sleep 0.01; done
    pid=$(cat pid); trap 'kill -9 $pid $!' EXIT
    run_to() { timeout 30 sh -c "until [ \$(cut -d' ' -f1 /proc/$pid/schedstat) -gt ${1}000000 ]; do sleep 0.01; done"; }
    run_to 200 && grep TracerPid /proc/$pid/status && kill -STOP $! && run_to 500 && kill -9 $! && run_to 700)",
              user());
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "TracerPid:\t0\n");
}

}  // namespace
}  // namespace scorch::test
