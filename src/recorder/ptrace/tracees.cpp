#include "tracees.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/proc_status.h"
#include "scorch/base/text.h"
#include "scorch/capture/stack_requests.h"

namespace scorch::recorder {
namespace {

// Of the threads that have slept this long, a round looks at about so many, and weighs them the more.
constexpr uint64_t kLongSleepNs = 200'000'000;
constexpr size_t kLongSleepersInARound = 32;
constexpr int kCallStop = SIGTRAP | 0x80;

pid_t id_of_event(pid_t tid) {
  unsigned long id = 0;
  ::ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &id);
  return static_cast<pid_t>(id);
}

}  // namespace

Tracees::Tracees(pid_t command, const RecordOptions& options, capture::RecordSink& sink)
    : options_(options),
      waits_(options.off_cpu ? std::make_unique<WaitSampler>(options.stack_requests, sink) : nullptr),
      sink_(waits_ ? *waits_ : sink) {
  process_of(threads_.try_emplace(command, capture::Task{command, command}).first->second).threads = 1;
}

Tracees::~Tracees() = default;

void Tracees::interrupt_running(const ThreadClock::Round& round) {
  if (paused_ || !has_execed_) return;
  const uint64_t stride = 1 + std::exchange(long_sleepers_, 0) / kLongSleepersInARound;
  for (auto& [tid, thread] : threads_) {
    ThreadClock::Round own = round;
    if (thread.clock.is_asleep() && thread.clock.asleep_since_ns() + kLongSleepNs < round.start_ns) {
      ++long_sleepers_;
      if (random_() % stride != 0) continue;
      own.weight_ns *= stride;
    }
    if (thread.clock.look(own)) interrupt(tid);
    const std::string& name = thread.clock.stat().name;
    if (!name.empty() && name != thread.name)
      sink_.write(capture::Comm{now_ns(), thread.task, thread.name = name});
    set_waiting(thread, thread.clock.asleep_since_ns(), now_ns());
  }
  if (waits_) waits_->poll(now_ns(), 0);
}

uint64_t Tracees::interrupt_overdue() {
  uint64_t next_ns = UINT64_MAX;
  std::erase_if(deadlines_, [&](const auto& entry) {
    if (entry.second > now_ns()) {
      next_ns = std::min(next_ns, entry.second);
      return false;
    }
    interrupt(entry.first);
    return true;
  });
  return next_ns;
}

void Tracees::on_stop(pid_t tid, int wait_status) {
  using Cause = CallRepair::Cause;
  const int event = wait_status >> 16;
  const int stop_signal = WSTOPSIG(wait_status);
  if (event == PTRACE_EVENT_EXEC) on_exec(tid);
  if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
    creators_[id_of_event(tid)] = find_or_adopt(tid).task;
  Thread& thread = find_or_adopt(tid);
  const int signal = event == 0 && stop_signal != kCallStop ? stop_signal : 0;
  const bool by_job_control = event == PTRACE_EVENT_STOP && stop_signal != SIGTRAP;
  const auto entered = stop_signal == kCallStop ? call_being_entered(tid) : std::nullopt;

  auto native = read_native_registers(tid);
  if (native && !entered && (event == 0 || event == PTRACE_EVENT_STOP) &&
      thread.repair.may_be_broken(*native)) {
    const Cause cause = stop_signal == kCallStop                                      ? Cause::CallExit
                        : by_job_control || (signal != 0 && !is_ignored(tid, signal)) ? Cause::Signal
                                                                                      : Cause::Ours;
    thread.repair.on_stop(thread.task, cause, thread.clock.wait_began_ns(), *native);
    deadlines_.erase(tid);
    if (thread.repair.deadline_ns() != 0) deadlines_[tid] = thread.repair.deadline_ns();
  }
  // Any stop uses up a pending interrupt.
  const auto [weight_ns, delayed_ns] = thread.clock.on_stop(native && is_in_call(*native));
  if (waits_ && delayed_ns != 0 && !paused_) {
    sink_.write(capture::Switch{now_ns() - delayed_ns, thread.task, true, true});
    sink_.write(capture::Switch{now_ns(), thread.task});
  }
  auto sample = weight_ns != 0 && native && !paused_ ? read_sample(thread, *native) : std::nullopt;

  if (entered && thread.repair.is_under_way()) {
    ::ptrace(PTRACE_SYSCALL, tid, nullptr, nullptr);
    if (thread.leaving || (thread.repair.deadline_ns() != 0 && !deadlines_.contains(tid))) interrupt(tid);
  } else if (entered && process_of(thread).is_rival) {
    yield_to_rival(thread, *entered);
  } else if (by_job_control && !thread.leaving) {
    ::ptrace(PTRACE_LISTEN, tid, nullptr, nullptr);  // it stays stopped until SIGCONT
  } else {
    resume(thread, signal);
  }
  if (sample) {
    sample->period = weight_ns;
    sink_.write(*sample);
  }
  resume_rivals();
}

std::optional<capture::Sample> Tracees::read_sample(Thread& thread, const user_regs_struct& native) {
  registers_ = to_registers(native);
  capture::StackRequests::Request request;
  if (options_.stack_requests != nullptr) request = options_.stack_requests->of(thread.task.pid);
  process_of(thread).mappings.refresh(thread.task, thread.clock.stat().virtual_bytes,
                                      registers_.value[pc_register(kHostArch)], sink_);
  copier_.copy(thread.task, registers_.value[sp_register(kHostArch)],
               std::max<uint64_t>(request.stack_bytes, options_.stack_bytes), stack_);
  if (const auto go =
          options_.stack_requests != nullptr ? options_.stack_requests->go_thread(thread.task) : std::nullopt)
    copy_other_go_stack(thread.task.tid, *go, registers_.value[sp_register(kHostArch)], stack_.outer);
  capture::Sample sample{
      .time_ns = now_ns(), .task = thread.task, .cpu = thread.clock.stat().cpu, .registers = &registers_};
  stack_.give_to(sample);
  if (request.runtime_state && options_.stack_requests->make_state_reader) {
    if (!state_reader_) state_reader_ = options_.stack_requests->make_state_reader();
    sample.runtime_state = state_reader_->read(thread.task);
  }
  return sample;
}

void Tracees::refresh_mappings(capture::Task task, uint64_t pc) {
  const auto process = processes_.find(task.pid);
  const auto stat = read_task_stat(task.pid, task.pid);
  if (process != processes_.end() && stat)
    process->second.mappings.refresh({task.pid, task.pid}, stat->virtual_bytes, pc, sink_);
}

void Tracees::resume(Thread& thread, int signal) {
  const pid_t tid = thread.task.tid;
  if (thread.leaving) {
    thread.repair.abandon(tid);
    ::ptrace(PTRACE_DETACH, tid, nullptr, static_cast<long>(signal));
    return forget(tid);
  }
  const bool watches_calls = thread.repair.is_under_way() || process_of(thread).is_rival;
  ::ptrace(watches_calls ? PTRACE_SYSCALL : PTRACE_CONT, tid, nullptr, static_cast<long>(signal));
}

// A new task's first stop can come before its creator's report of it.
Tracees::Thread& Tracees::find_or_adopt(pid_t tid) {
  if (const auto found = threads_.find(tid); found != threads_.end()) return found->second;
  const std::string status = read_file(formatted("/proc/{}/status", tid)).value_or("");
  const pid_t pid = parse_integer<pid_t>(status_field(status, "Tgid")).value_or(tid);
  const pid_t parent = pid != tid ? pid : parse_integer<pid_t>(status_field(status, "PPid")).value_or(-1);
  Thread& thread = threads_.try_emplace(tid, capture::Task{pid, tid}).first->second;
  const auto parents = processes_.find(parent);
  const bool is_rival = parents != processes_.end() && parents->second.is_rival;
  process_of(thread).is_rival = is_rival;
  ++process_of(thread).threads;
  thread.name = read_task_stat(pid, tid).value_or(TaskStat{}).name;
  sink_.write(capture::Fork{now_ns(), thread.task, {parent, parent}});
  sink_.write(capture::Comm{now_ns(), thread.task, thread.name});
  return thread;
}

void Tracees::on_exec(pid_t tid) {
  if (!std::exchange(has_execed_, true) && stops_at_exits_)
    ::ptrace(PTRACE_SETOPTIONS, tid, nullptr, kOptions | PTRACE_O_TRACEEXIT);
  // A thread that execs takes the id of the main thread, which is gone, and brings its own CPU time.
  if (const pid_t former = id_of_event(tid); former != tid) {
    forget(former);
    Thread& thread = find_or_adopt(tid);
    thread.clock = ThreadClock(thread.task);
    thread.repair = {};
    thread.clock.update_cpu_time();
    thread.written_ns = thread.clock.cpu_ns();
  }
  Thread& thread = find_or_adopt(tid);
  thread.name = thread.clock.update_stat().name;
  sink_.write(capture::Comm{now_ns(), thread.task, thread.name, true});
  Process& process = process_of(thread);
  process.mappings = MappingWatch(tid);
  process.is_rival = rivals_.is_one(tid);
  copier_.forget(tid);
}

void Tracees::on_exit(pid_t tid, const std::function<void()>& reap) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return reap();
  const capture::Task parent = found->second.task.pid == tid ? creators_[tid] : capture::Task{};
  found->second.clock.update_cpu_time();
  forget(tid);
  reap();
  // That has woken the parent with SIGCHLD. If another of its threads takes the signal first, only a stop of
  // our own lets us repair the call that was broken.
  if (const auto process = processes_.find(parent.pid);
      process != processes_.end() && process->second.threads > 1 && has(parent.tid))
    interrupt(parent.tid);
  resume_rivals();
}

void Tracees::forget(pid_t tid) {
  auto node = threads_.extract(tid);
  if (!node) return;
  Thread& thread = node.mapped();
  write_cpu_time(thread, now_ns());
  set_waiting(thread, 0, now_ns());
  sink_.write(capture::Exit{now_ns(), thread.task});
  deadlines_.erase(tid);
  creators_.erase(tid);
  if (--process_of(thread).threads != 0) return;
  processes_.erase(thread.task.pid);
  copier_.forget(thread.task.pid);
}

void Tracees::write_cpu_time(Thread& thread, uint64_t time_ns) {
  const uint64_t cpu_ns = std::max(thread.clock.cpu_ns(), thread.written_ns);
  const uint64_t used_ns = cpu_ns - std::exchange(thread.written_ns, cpu_ns);
  if (used_ns != 0 && !paused_) sink_.write(capture::CpuTime{time_ns, thread.task, used_ns});
}

void Tracees::set_waiting(Thread& thread, uint64_t since_ns, uint64_t time_ns) {
  if (!waits_ || since_ns == thread.waiting_since_ns) return;
  if (std::exchange(thread.waiting_since_ns, since_ns) != 0)
    sink_.write(capture::Switch{time_ns, thread.task});
  if (since_ns == 0) return;
  process_of(thread).mappings.refresh(thread.task, thread.clock.stat().virtual_bytes, 0, sink_);
  sink_.write(capture::Switch{time_ns, thread.task, true});
}

void Tracees::flush_cpu_time(uint64_t time_ns) {
  for (auto& [tid, thread] : threads_) write_cpu_time(thread, time_ns);
}

void Tracees::set_paused(bool paused, uint64_t time_ns) {
  if (paused == paused_) return;
  for (auto& [tid, thread] : threads_) {
    thread.clock.update_cpu_time();
    write_cpu_time(thread, time_ns);
    set_waiting(thread, 0, time_ns);
  }
  if (waits_) waits_->settle(time_ns);
  paused_ = paused;
}

}  // namespace scorch::recorder
