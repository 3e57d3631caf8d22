#include "scorch/recorder/workload.h"

#include <algorithm>
#include <csignal>

#include "proc.h"
#include "scorch/base/clock.h"
#include "signal_pipe.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kAttachedPollNs = 20'000'000;
constexpr uint64_t kPatienceAfterSignalNs = 2 * kNsPerSecond;
constexpr uint64_t kPatienceAfterTermNs = 3 * kNsPerSecond;

}  // namespace

Workload::Workload(const std::vector<std::string>& command, const std::vector<pid_t>& pids,
                   const std::vector<pid_t>& tids, const std::vector<std::string>& variables)
    : signals_(std::make_unique<SignalPipe>()) {
  for (const bool whole_process : {true, false}) {
    for (const pid_t id : whole_process ? pids : tids) {
      const auto stat = read_task_stat(id, id);
      if (!stat) {
        fail("there is no {} {}\nlist them with: ps -e{}", whole_process ? "process" : "thread", id,
             whole_process ? "" : "L");
      }
      attached_.push_back({id, whole_process, stat->start_ticks});
    }
  }
  // A shell starts background jobs with SIGINT ignored, yet `kill -INT` is how scripts end a profiler.
  signals_->watch({SIGINT, SIGTERM, SIGCHLD});
  if (!SignalPipe::was_ignored(SIGHUP)) signals_->watch({SIGHUP});
  if (!command.empty()) child_.emplace(command, variables);
}

Workload::~Workload() = default;

void Workload::accept_pause_signals() { signals_->watch({SIGUSR1, SIGUSR2}); }

void Workload::start() {
  if (child_) child_->release();
}

void Workload::interrupt() { SignalPipe::post({}); }

bool Workload::child_has_ended() {
  if (!reap_) return child_ && child_->has_ended();
  reap_();
  return child_->exit().has_value();
}

bool Workload::attached_have_ended() {
  const auto is_gone = [](const Attached& task) {
    const auto stat = read_task_stat(task.id, task.id);
    if (!stat || stat->start_ticks != task.start_ticks) return true;
    // A main thread that has exited stays a zombie while the other threads go on.
    return stat->is_dead() && (!task.whole_process || stat->threads <= 1);
  };
  return !attached_.empty() && std::all_of(attached_.begin(), attached_.end(), is_gone);
}

Wake Workload::wait(uint64_t deadline_ns) {
  while (true) {
    if ((child_ && child_->exit()) || attached_have_ended()) return Wake::Ended;
    const auto caught =
        signals_->wait(attached_.empty() ? deadline_ns : std::min(deadline_ns, now_ns() + kAttachedPollNs));
    if (caught && caught->number == SIGUSR1) return Wake::Pause;
    if (caught && caught->number == SIGUSR2) return Wake::Resume;
    if (caught && caught->number != SIGCHLD) {
      stop_signal_ = caught->number;
      child_got_stop_signal_ = caught->from_terminal;
      return Wake::Interrupted;
    }
    if (caught && child_has_ended()) return Wake::Ended;
    if (now_ns() >= deadline_ns) return Wake::Deadline;
  }
}

// A further interrupt cuts the wait short.
bool Workload::await_child(uint64_t patience_ns) {
  const uint64_t deadline_ns = now_ns() + patience_ns;
  while (!child_has_ended()) {
    const auto caught = signals_->wait(deadline_ns);
    if (!caught || caught->from_terminal || now_ns() >= deadline_ns) return false;
  }
  return true;
}

std::optional<ChildExit> Workload::finish() {
  if (!child_) return std::nullopt;
  if (child_has_ended()) return child_->exit();
  if (stop_signal_ != 0 && stop_signal_ != SIGTERM && !SignalPipe::was_ignored(stop_signal_)) {
    if (!child_got_stop_signal_) ::kill(child_->pid(), stop_signal_);
    if (await_child(kPatienceAfterSignalNs)) return child_->exit();
  }
  ::kill(child_->pid(), SIGTERM);
  await_child(kPatienceAfterTermNs);
  return child_->exit();
}

}  // namespace scorch::recorder
