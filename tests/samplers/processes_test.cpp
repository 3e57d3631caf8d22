// Each process has its parent, its lifetime and a command that is safe to share.
#include "each_sampler.h"

namespace scorch::test {
namespace {

std::optional<Thread> process_with(const Profile& profile, std::string_view command) {
  for (const Thread& thread : profile.threads) {
    if (profile.strings[thread.command] == command) return thread;
  }
  return std::nullopt;
}

using Processes = EachSampler;
FOR_SAMPLERS(Processes, "bpf", "perf", "ptrace");

TEST_P(Processes, HaveTheirParentLifetimeAndInputFiles) {
  box.write("first.txt", "text");
  box.write("steps.sh",
            "./shapes busy 1000 60 --key hunter2 first.txt\n(exec -a 'server: worker' sleep 0.1)\n./shapes x "
            "0 0\n:");
  const Profile profile = record("bash steps.sh").profile;
  const auto shell = process_with(profile, "bash steps.sh"),
             first = process_with(profile, "shapes first.txt"),
             titled = process_with(profile, "server: worker"), brief = process_with(profile, "shapes");
  ASSERT_TRUE(shell && first && titled && brief);
  for (const Thread& child : {*first, *titled, *brief}) EXPECT_EQ(child.parent_pid, shell->pid);
  EXPECT_GE(first->ended_ns - first->started_ns, 60'000'000);
  EXPECT_GE(titled->started_ns, first->ended_ns);
  EXPECT_GE(titled->ended_ns - titled->started_ns, 100'000'000);
  EXPECT_GT(brief->ended_ns, titled->ended_ns);
  EXPECT_THAT(box.run("scorch export --format folded -o - ; scorch report --json --by process").out,
              testing::Not(testing::HasSubstr("hunter2")));
}

TEST_P(Processes, ThatLiveAFewMillisecondsMostlyHaveTheirCommands) {
  box.write("input.txt", "text");
  const Profile profile =
      record("sh -c 'for i in $(seq 60); do ./shapes busy 1000 4 input.txt; done'").profile;
  std::set<int32_t> named;
  for (const Thread& thread : profile.threads) {
    if (profile.strings[thread.command] == "shapes input.txt") named.insert(thread.pid);
  }
  EXPECT_GE(named.size(), GetParam() == "ptrace" ? 60 : 45);
}

using Attaching = EachSampler;
FOR_SAMPLERS(Attaching, "bpf", "perf");

TEST_P(Attaching, ReachesRunningDescendantsUnlessToldNotTo) {
  const std::string script = R"(setsid sh -c 'sh -c "./shapes busy 1000 60000 & touch ready; wait"; :' &
    trap 'kill -- -$!; rm ready' EXIT; until [ -e ready ]; do sleep 0.01; done
    )" + record_command() + "--duration 0.3 -p $! ";
  const Stacks all = run_then_read(script, user());
  EXPECT_SHARE(all, "shapes;...", 0.9);
  const auto worker = process_with(all.profile, "shapes");
  ASSERT_TRUE(worker);
  EXPECT_GT(worker->parent_pid, 0);
  EXPECT_EQ(run_then_read(script + "--no-children", user()).share("shapes;..."), 0);
}

}  // namespace
}  // namespace scorch::test
