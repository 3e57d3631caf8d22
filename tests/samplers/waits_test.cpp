// Waits have their kind, place and length without any right to see the kernel.
#include <sstream>

#include "each_sampler.h"

namespace scorch::test {
namespace {

// The time waited under a function, in waits of one kind.
double waited_ms(const Profile& profile, std::string_view function, std::optional<WaitKind> kind = {}) {
  double sum = 0;
  for (const Sample& row : profile.samples) {
    if (row.stack == StackId::Empty) continue;
    const Frame& leaf = profile.frames[profile.stacks[row.stack].frame];
    if (leaf.kind != FrameKind::Waiting || (kind && leaf.wait != *kind) || row.end != StackEnd::Root)
      continue;
    for (StackId stack = row.stack; stack != StackId::Empty; stack = profile.stacks[stack].caller) {
      if (profile.strings[profile.frames[profile.stacks[stack].frame].function] != function) continue;
      sum += static_cast<double>(row.weight) / 1e6;
      break;
    }
  }
  return sum;
}

class Waits : public EachSampler {
 protected:
  void SetUp() override {
    EachSampler::SetUp();
    for (const char* fixture : {"waits", "waits_plain"})
      box.copy_in(build_path(std::string("tests/samplers/") + fixture));
  }

  // As the program timed it.
  double true_ms(const std::string& function) const {
    std::istringstream lines(last.out);
    double sum = 0, ms = 0;
    for (std::string name; lines >> name >> ms;) sum += name == function ? ms : 0;
    return sum;
  }
};
FOR_SAMPLERS(Waits, "perf", "ptrace");

// The plain build finds each frame by a frame pointer, which /proc does not give.
TEST_P(Waits, HaveTheirKindPlaceAndLength) {
  for (const std::string program : {"waits", "waits_plain"}) {
    const Stacks stacks = record("--off-cpu ./" + program + " kinds");
    for (const auto& [function, kind] : std::map<std::string, WaitKind>{{"take_nap", WaitKind::Sleep},
                                                                        {"take_left", WaitKind::Lock},
                                                                        {"read_pipe", WaitKind::Pipe},
                                                                        {"read_socket", WaitKind::Network},
                                                                        {"await_child", WaitKind::Child}}) {
      EXPECT_NEAR(waited_ms(stacks.profile, function, kind), true_ms(function), 0.1 * true_ms(function))
          << program << ' ' << function;
    }
  }
}

TEST_P(Waits, ThatAreBriefAreSampledWithoutBias) {
  const Stacks stacks = record("--off-cpu ./waits brief");
  const double brief_ms = waited_ms(stacks.profile, "brief_nap"),
               longer_ms = waited_ms(stacks.profile, "longer_nap");
  const double all_ms = true_ms("brief_nap") + true_ms("longer_nap");
  EXPECT_NEAR(brief_ms / (brief_ms + longer_ms), true_ms("brief_nap") / all_ms, 0.07);
  EXPECT_NEAR(brief_ms + longer_ms, all_ms, 0.2 * all_ms);
}

TEST_P(Waits, ForACpuAreWhereTheThreadWasWorking) {
  const Stacks stacks = record("--off-cpu ./waits starved");
  EXPECT_NEAR(waited_ms(stacks.profile, "starve", WaitKind::Preempted), true_ms("starve"),
              0.15 * true_ms("starve"));
}

// The scenes of the BPF sampler's tests, which print nanoseconds, and each thread's life by its id.
class Scenes : public Waits {
 protected:
  Stacks play(const std::string& scene) {
    box.copy_in(build_path("tests/bpf/waits"));
    return record("--off-cpu ./waits " + scene);
  }
  double own_ms(const std::string& name) const { return true_ms(name) / 1e6; }
};
FOR_SAMPLERS(Scenes, "bpf", "perf", "ptrace");

TEST_P(Scenes, AConditionVariableIsALock) {
  const Stacks stacks = play("condition");
  EXPECT_NEAR(waited_ms(stacks.profile, "await_news", WaitKind::Lock), own_ms("await_news"),
              0.1 * own_ms("await_news"));
}

TEST_P(Scenes, AFlushWaitsForTheDisk) {
  const Stacks stacks = play("fsync");
  if (own_ms("flush_file") < 5) GTEST_SKIP() << "this file system does not wait";
  const double true_ms = own_ms("flush_file"), placed_ms = waited_ms(stacks.profile, "flush_file");
  EXPECT_GT(waited_ms(stacks.profile, "flush_file", WaitKind::Disk), 0.5 * true_ms);
  EXPECT_LT(placed_ms, 1.1 * true_ms);
  // A fast disk ends some waits before /proc can be read. They have no place, but must not be lost.
  double unplaced_ms = 0;
  for (const Sample& row : stacks.profile.samples) {
    if (GetParam() != "bpf" && row.duration_ns != 0 && row.end != StackEnd::Root)
      unplaced_ms += static_cast<double>(row.weight) / 1e6;
  }
  EXPECT_GT(placed_ms + unplaced_ms, 0.9 * true_ms);
}

TEST_P(Scenes, RunningAndWaitingAddUpToEachThreadsLife) {
  const Profile profile = play("chatter").profile;
  std::map<std::string, double> lives_ms;
  for (const Sample& row : profile.samples)
    lives_ms[std::to_string(profile.threads[row.thread].tid)] += static_cast<double>(row.weight) / 1e6;
  std::erase_if(lives_ms, [&](const auto& life) { return own_ms(life.first) == 0; });
  EXPECT_EQ(lives_ms.size(), 2U);
  for (const auto& [tid, life_ms] : lives_ms) EXPECT_NEAR(life_ms, own_ms(tid), 0.02 * own_ms(tid));
}

using AttachedWaits = Waits;
FOR_SAMPLERS(AttachedWaits, "bpf", "perf");

TEST_P(AttachedWaits, OfADeadlockThatCameFirstHaveStacks) {
  if (user() == User::Ordinary && box.run("grep -qs '[123]' /proc/sys/kernel/yama/ptrace_scope").status == 0)
    GTEST_SKIP() << "kernel.yama.ptrace_scope forbids reading another process";
  const Stacks stacks =
      run_then_read("./waits deadlock & trap 'kill $!' EXIT; until [ -e stuck ]; do sleep 0.01; done\n" +
                        record_command() + "--off-cpu --duration 0.3 -p $!",
                    user());
  const double length_ms = static_cast<double>(stacks.profile.info.duration_ns) / 1e6;
  EXPECT_GE(waited_ms(stacks.profile, "deadlock", WaitKind::Lock), 0.8 * length_ms);
  EXPECT_GE(waited_ms(stacks.profile, "left_then_right", WaitKind::Lock), 0.8 * length_ms);
}

}  // namespace
}  // namespace scorch::test
