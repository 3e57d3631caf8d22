#include "stat_runs.h"

#include <algorithm>
#include <csignal>

#include "command.h"
#include "scorch/base/clock.h"
#include "scorch/perf/open.h"
#include "scorch/recorder/diagnosis.h"
#include "scorch/recorder/workload.h"

namespace scorch::cli {
namespace {

using recorder::Wake;
using recorder::Workload;

// A command still has its rusage when every event is refused, but CPUs and other tasks have nothing.
void require_access(const counters::Target& target, const metrics::StatSession& session) {
  if (target.from_exec) return;
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
  std::vector<pid_t> tasks = target.processes;
  tasks.insert(tasks.end(), target.threads.begin(), target.threads.end());
  if (tasks.empty()) tasks.push_back(-1);
  for (const pid_t task : tasks) {
    if (perf::open_event(attr, task, task == -1 ? target.cpus[0] : -1) || errno == ESRCH) continue;
    const int error = errno;
    throw Error(recorder::explain({error, session.counters()[0].event.name, task}));
  }
}

Wake await_end(const StatRuns& runs, Workload& workload, metrics::StatSession& session,
               metrics::StatPrinter& printer) {
  const auto after = [](uint64_t from_ns, std::optional<uint64_t> ms) {
    constexpr uint64_t kNsPerMs = 1'000'000;
    return ms ? from_ns + *ms * kNsPerMs : Workload::kForever;
  };
  const uint64_t end_ns = after(now_ns(), runs.timeout_ms);
  for (uint64_t tick_ns = after(now_ns(), runs.interval_ms);;) {
    const Wake wake = workload.wait(std::min(tick_ns, end_ns));
    if (wake != Wake::Deadline || now_ns() >= end_ns) return wake;
    printer.print_interval(session.interval(std::nullopt));
    while (tick_ns <= now_ns()) tick_ns = after(tick_ns, runs.interval_ms);
  }
}

}  // namespace

int count_runs(StatRuns runs, metrics::StatSession& session, metrics::StatPrinter& printer) {
  counters::Target& target = runs.target;
  Workload workload{runs.program, target.processes, target.from_exec ? std::vector<pid_t>{} : target.threads};
  int status = 0;
  for (uint64_t run = 0; runs.repeat == 0 || run < runs.repeat; ++run) {
    if (run > 0) workload.hold_again(runs.program);
    if (target.from_exec) target.threads = {workload.child()->pid()};
    session.open(target);
    if (run == 0) require_access(target, session);
    if (runs.program.empty() && target.is_cpu_wide() && !runs.timeout_ms && ::isatty(STDERR_FILENO) == 1)
      say("counting the whole system: press Ctrl-C to stop");
    session.start();
    workload.start();
    const Wake wake = await_end(runs, workload, session, printer);
    session.stop();

    const bool interrupted = wake == Wake::Interrupted;
    const bool ended_by_itself = workload.child() && workload.child()->exit();
    const std::optional<recorder::ChildExit> exit = workload.finish();
    const std::optional<rusage> usage = exit ? std::optional{exit->usage} : std::nullopt;
    if (runs.interval_ms) {
      printer.print_interval(session.interval(usage));
    } else if (!interrupted || run == 0) {
      session.end_run(usage);  // a run cut short would drag down the others' mean
    }
    // A command that scorch itself ended, because the time was up or the tasks were gone, did not fail.
    if (exit && exit->status != 0 && (interrupted || ended_by_itself)) status = exit->status;
    const bool tasks_are_gone = exit && !ended_by_itself && wake == Wake::Ended;
    if (interrupted || (exit && exit->signal == SIGINT) || tasks_are_gone) break;
  }
  return status;
}

}  // namespace scorch::cli
