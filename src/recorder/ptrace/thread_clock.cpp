#include "thread_clock.h"

#include "scorch/base/clock.h"
#include "scorch/base/proc_status.h"
#include "scorch/base/text.h"

namespace scorch::recorder {

// Without schedstat, every runnable thread is taken to be running.
SchedulerCounts ThreadClock::read_counts() {
  const auto counts = parse_scheduler_counts(schedule_file_.read());
  return counts && counts->turns != 0 ? *counts : SchedulerCounts{read_cpu_time_ns(task_.pid, task_.tid)};
}

const TaskStat& ThreadClock::update_stat() {
  return stat_ = parse_task_stat(stat_file_.read()).value_or(TaskStat{.state = 'X'});
}

// Timers are grouped, so ours often wakes a sleeping thread on our CPU, which then only seems to have run.
bool ThreadClock::has_been_preempted() {
  const auto count = parse_integer<uint64_t>(status_field(status_file_.read(), "nonvoluntary_ctxt_switches"));
  return !count || std::exchange(preemptions_, *count) != *count;
}

bool ThreadClock::look(const Round& round) {
  if (awaited_) {
    later_rounds_ns_ += round.weight_ns;
    // Nothing interrupts a wait for the disk.
    if (update_stat().state != 'D') {
      asleep_since_ns_ = 0;
    } else if (!is_asleep()) {
      asleep_since_ns_ = now_ns();
    }
    return false;
  }
  const SchedulerCounts counts = read_counts();
  if (is_asleep() && counts.turns != 0 && counts.turns == counts_.turns) return false;
  update_stat();
  counts_ = counts;
  const bool is_runnable = stat_.state == 'R';
  asleep_since_ns_ = is_runnable || stat_.state == 't' || stat_.is_dead() ? 0 : now_ns();
  // It has had no CPU since its last stop. To stop it as soon as it gets one would starve it.
  if (is_runnable && counts.turns != 0 && counts.turns == turns_at_stop_) return false;
  if (is_runnable) awaited_ = round;
  may_have_given_way_ = is_runnable && stat_.cpu == round.cpu && has_been_preempted();
  return is_runnable;
}

ThreadClock::Shares ThreadClock::on_stop(bool is_in_call) {
  const auto round = std::exchange(awaited_, std::nullopt);
  if (!round) return {};
  asleep_since_ns_ = 0;
  const SchedulerCounts before = std::exchange(counts_, read_counts());
  turns_at_stop_ = counts_.turns;
  // One that had to be given a CPU in order to stop was waiting for it, unless we had just taken it.
  const bool was_running =
      counts_.turns == before.turns ||
      (may_have_given_way_ && counts_.delay_ns - before.delay_ns <= now_ns() - round->start_ns);
  // It may have been in a long system call that nothing interrupts.
  const uint64_t later_ns = std::exchange(later_rounds_ns_, 0);
  const uint64_t in_call_ns = std::min(later_ns, counts_.cpu_ns - before.cpu_ns);
  const uint64_t running_ns =
      (was_running ? round->weight_ns : 0) + (2 * in_call_ns >= round->weight_ns ? in_call_ns : 0);
  const uint64_t delayed_ns =
      counts_.delay_ns - std::min(std::exchange(told_delay_ns_, counts_.delay_ns), counts_.delay_ns);
  if (running_ns == 0) return {0, delayed_ns};
  // When we had to wait for its CPU, a system call may be just where it gave way. Its next sample is fairer.
  if (round->is_late && may_have_given_way_ && is_in_call && carried_ns_ == 0) {
    carried_ns_ = running_ns;
    return {0, delayed_ns};
  }
  return {running_ns + std::exchange(carried_ns_, 0), delayed_ns};
}

uint64_t ThreadClock::wait_began_ns() {
  return is_asleep() && read_counts().turns == counts_.turns + 1 ? asleep_since_ns_ : now_ns();
}

}  // namespace scorch::recorder
