#include <map>
#include <sstream>

#include "with_bpf.h"

namespace scorch::test {
namespace {

// The waits of one scene, beside what the program measured of them.
class Waits : public WithBpf {
 protected:
  void play(const std::string& script) {
    profile_ = record(script).profile;
    std::istringstream printed(box_.exists("own") ? box_.read("own") : "");
    std::string name;
    for (double time_ns = 0; printed >> name >> time_ns;) own_ns_[name] += time_ns;
  }
  void play_scene(const std::string& scene) {
    play("scorch record --sampler bpf --off-cpu ./waits " + scene + " >own");
  }

  bool passes_through(StackId stack, std::string_view function) const {
    for (; stack != StackId::Empty; stack = profile_.stacks[stack].caller) {
      if (profile_.strings[profile_.frames[profile_.stacks[stack].frame].function] == function) return true;
    }
    return false;
  }

  std::vector<Sample> waits_in(std::string_view function, std::optional<WaitKind> kind = {}) const {
    std::vector<Sample> rows;
    for (const Sample& row : profile_.samples) {
      const Frame& leaf = profile_.frames[profile_.stacks[row.stack].frame];
      if (leaf.kind == FrameKind::Waiting && leaf.wait == kind.value_or(leaf.wait) &&
          passes_through(row.stack, function))
        rows.push_back(row);
    }
    return rows;
  }

  double waited_ns(std::string_view function, std::optional<WaitKind> kind = {}) const {
    double total = 0;
    for (const Sample& row : waits_in(function, kind)) total += static_cast<double>(row.weight);
    return total;
  }

  const Wakeup* wakeup_of(const Sample& wait) const {
    const auto found = std::ranges::find_if(profile_.wakeups, [&](const Wakeup& wakeup) {
      return wakeup.woken == wait.thread && wakeup.time_ns == wait.time_ns + wait.duration_ns;
    });
    return found != profile_.wakeups.end() ? &*found : nullptr;
  }

  Profile profile_;
  std::map<std::string, double> own_ns_;  // by function, and each thread's life by its id
};

struct Scene {
  std::string name;
  std::string function;
  WaitKind kind;
  std::string waker;  // empty for none
};

class KnownWaits : public Waits, public testing::WithParamInterface<Scene> {};

TEST_P(KnownWaits, HaveTheRightKindPlaceTotalAndWaker) {
  const Scene& scene = GetParam();
  play_scene(scene.name);
  const double blocked_ns = waited_ns(scene.function, scene.kind);
  if (scene.kind == WaitKind::Disk && own_ns_[scene.function] < 5e6)
    GTEST_SKIP() << "this file system does not wait";
  const double runnable_ns =
      scene.kind == WaitKind::Preempted ? 0 : waited_ns(scene.function, WaitKind::Preempted);
  EXPECT_THAT(blocked_ns + runnable_ns, Within(0.1, own_ns_[scene.function]));
  EXPECT_GT(blocked_ns, scene.kind == WaitKind::Disk ? 0 : 50e6);

  if (scene.kind == WaitKind::Disk) return;  // the waker may be a device or one of the kernel's threads
  for (const Sample& wait : waits_in(scene.function, scene.kind)) {
    const Wakeup* wakeup = wakeup_of(wait);
    ASSERT_EQ(wakeup != nullptr, !scene.waker.empty());
    EXPECT_TRUE(wakeup == nullptr || passes_through(wakeup->stack, scene.waker));
  }
}

INSTANTIATE_TEST_SUITE_P(, KnownWaits,
                         testing::Values(Scene{"mutex", "take_lock", WaitKind::Lock, "hold_lock"},
                                         Scene{"condition", "await_news", WaitKind::Lock, "announce"},
                                         Scene{"pipe", "read_byte", WaitKind::Pipe, "send_byte"},
                                         Scene{"socket", "read_byte", WaitKind::Network, "send_byte"},
                                         Scene{"sleep", "doze", WaitKind::Sleep, ""},
                                         Scene{"fsync", "flush_file", WaitKind::Disk, ""},
                                         Scene{"child", "reap", WaitKind::Child, "do_exit"},
                                         Scene{"starved", "starve", WaitKind::Preempted, ""}),
                         [](const auto& test) { return test.param.name; });

TEST_F(Waits, ShortOnesAreSampledWithoutBiasAndEveryLongOneIsKept) {
  play_scene("chatter");
  EXPECT_LT(waits_in("ask_briefly").size() + waits_in("ask_at_length").size(), 15000U);  // of 60,000
  const double total_ns = own_ns_["ask_briefly"] + own_ns_["ask_at_length"];
  EXPECT_THAT(waited_ns("ask_briefly") + waited_ns("ask_at_length"), Within(0.1, total_ns));
  EXPECT_NEAR(waited_ns("ask_briefly") / (waited_ns("ask_briefly") + waited_ns("ask_at_length")),
              own_ns_["ask_briefly"] / total_ns, 0.08);
  const std::vector<Sample> naps = waits_in("rare_nap", WaitKind::Sleep);
  EXPECT_EQ(naps.size(), 10U);
  for (const Sample& nap : naps) EXPECT_EQ(nap.weight, nap.duration_ns);

  std::map<std::string, double> lives_ns;
  for (const Sample& row : profile_.samples)
    lives_ns[std::to_string(profile_.threads[row.thread].tid)] += static_cast<double>(row.weight);
  const auto is_timed = [&](const auto& life) { return own_ns_.contains(life.first); };
  EXPECT_EQ(std::ranges::count_if(lives_ns, is_timed), 2);
  for (const auto& life : lives_ns) {
    if (is_timed(life)) {
      EXPECT_THAT(life.second, Within(0.02, own_ns_[life.first]));
    }
  }
}

TEST_F(Waits, ADeadlockThatBeganBeforeTheRecordingHasItsStacks) {
  play(R"(./waits deadlock &
    until [ $(grep -l futex /proc/$!/task/*/wchan | wc -l) = 3 ]; do sleep 0.02; done; sleep 0.05
    scorch record --sampler bpf --off-cpu --duration 0.3 -p $!)");
  for (const char* function : {"lock_forwards", "lock_backwards"})
    EXPECT_THAT(waited_ns(function, WaitKind::Lock),
                Within(0.1, static_cast<double>(profile_.info.duration_ns)));
}

TEST_F(Waits, AWakerOutsideTheRecordingHasItsNameAndNoneOfItsMemory) {
  play(R"(cp /bin/sh stranger; mkfifo line; exec 3<>line
    ./stranger -c 'until [ -e ready ]; do sleep 0.02; done; sleep 0.1; echo >line' &
    scorch record --sampler bpf --off-cpu sh -c ': >ready; read -r _ <line')");
  int found = 0;
  for (const Wakeup& wakeup : profile_.wakeups) {
    if (profile_.strings[profile_.threads[wakeup.waker].name] != "stranger") continue;
    ++found;
    for (StackId stack = wakeup.stack; stack != StackId::Empty; stack = profile_.stacks[stack].caller)
      EXPECT_EQ(profile_.frames[profile_.stacks[stack].frame].kind, FrameKind::Kernel);
  }
  EXPECT_EQ(found, 1);
}

}  // namespace
}  // namespace scorch::test
