#include "tracees.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "stopped_thread.h"

namespace scorch::recorder {
namespace {

// A thread that has used less since the last look has only just woken, or has been waiting for a CPU.
constexpr uint64_t kLeastRunNs = 40'000;
constexpr uint64_t kMappingsFreshNs = 250'000'000;
// One that keeps being found asleep is looked at in fewer rounds, down to one in this many.
constexpr uint32_t kSleeperRounds = 16;

}  // namespace

bool Tracees::AddressSpace::covers(uint64_t address) const {
  auto after = code.upper_bound(address);
  return after != code.begin() && address - (--after)->first < std::get<0>(after->second);
}

Tracees::Tracees(pid_t command, Settings settings, capture::RecordSink& sink)
    : settings_(settings), sink_(sink), stack_(settings.stack_bytes) {
  threads_[command].task = {command, command};
}

void Tracees::interrupt_running() {
  if (paused_ || !has_execed_) return;
  ++rounds_;
  for (auto& [tid, thread] : threads_) {
    const uint32_t stride = std::min(1 + thread.looks_asleep / kSleeperRounds, kSleeperRounds);
    if (thread.interrupted || (rounds_ + static_cast<uint64_t>(tid)) % stride != 0) continue;
    const auto stat = read_task_stat(thread.task.pid, tid);
    if (!stat || stat->state == 't') continue;
    if (stat->name != thread.name)
      sink_.write(capture::Comm{now_ns(), thread.task, thread.name = stat->name});
    const bool running = stat->state == 'R';
    if (running) {
      thread.interrupted = ::ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr) == 0;
    } else {
      thread.unsampled_ns += look_at_cpu_time(thread);
    }
    thread.looks_asleep = running ? 0 : thread.looks_asleep + 1;
    set_waiting(thread, !running && !stat->is_dead(), now_ns());
  }
}

void Tracees::on_stop(pid_t tid, int wait_status) {
  const int event = wait_status >> 16;
  const int signal = WSTOPSIG(wait_status);
  if (event == PTRACE_EVENT_EXEC) on_exec(tid);
  Thread& thread = find_or_adopt(tid);
  // Any stop uses up a pending interrupt.
  const bool interrupted = std::exchange(thread.interrupted, false);
  if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
    // Job control stopped it, and it stays stopped until SIGCONT.
    ::ptrace(PTRACE_LISTEN, tid, nullptr, nullptr);
    return;
  }
  if (event == PTRACE_EVENT_STOP) restart_interrupted_call(tid);
  if (interrupted && !paused_) take_sample(thread);
  ::ptrace(PTRACE_CONT, tid, nullptr, static_cast<long>(event == 0 ? signal : 0));
}

// A new task's first stop can come before its parent's report of it.
Tracees::Thread& Tracees::find_or_adopt(pid_t tid) {
  const auto [entry, is_new] = threads_.try_emplace(tid);
  Thread& thread = entry->second;
  if (!is_new) return thread;
  const std::string status = read_file(formatted("/proc/{}/status", tid)).value_or("");
  const pid_t pid = parse_integer<pid_t>(status_field(status, "Tgid")).value_or(tid);
  const pid_t parent = pid != tid ? pid : parse_integer<pid_t>(status_field(status, "PPid")).value_or(-1);
  thread.task = {pid, tid};
  thread.name = read_task_stat(pid, tid).value_or(TaskStat{}).name;
  sink_.write(capture::Fork{now_ns(), thread.task, {parent, parent}});
  sink_.write(capture::Comm{now_ns(), thread.task, thread.name});
  return thread;
}

void Tracees::on_exec(pid_t tid) {
  has_execed_ = true;
  // A thread that execs takes the id of the main thread, which is gone.
  unsigned long former = 0;
  ::ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &former);
  if (auto node = threads_.extract(static_cast<pid_t>(former))) {
    Thread& moved = threads_[tid] = std::move(node.mapped());
    if (moved.task.tid != tid) sink_.write(capture::Exit{now_ns(), moved.task});
    moved.task = {tid, tid};
  }
  Thread& thread = find_or_adopt(tid);
  thread.name = read_task_stat(tid, tid).value_or(TaskStat{}).name;
  sink_.write(capture::Comm{now_ns(), thread.task, thread.name, true});
  spaces_.erase(tid);
}

void Tracees::on_exit(pid_t tid) {
  auto node = threads_.extract(tid);
  if (!node) return;
  Thread& thread = node.mapped();
  look_at_cpu_time(thread);
  write_cpu_time(thread, now_ns());
  set_waiting(thread, false, now_ns());
  sink_.write(capture::Exit{now_ns(), thread.task});
  spaces_.erase(tid);
}

void Tracees::take_sample(Thread& thread) {
  const uint64_t ran_ns = look_at_cpu_time(thread);
  const auto registers = read_stopped_registers(thread.task.tid);
  const auto stat = read_task_stat(thread.task.pid, thread.task.tid);
  if (ran_ns < std::min(kLeastRunNs, settings_.period_ns / 4) || !registers || !stat) {
    thread.unsampled_ns += ran_ns;
    return;
  }
  // The sample also stands for short runs that fell between rounds, but not for a long history of them.
  const uint64_t earlier_ns = std::min(thread.unsampled_ns, 2 * settings_.period_ns);
  thread.unsampled_ns -= earlier_ns;
  refresh_mappings(thread.task, stat->virtual_bytes, registers->value[pc_register(kHostArch)]);
  const Bytes stack = read_stopped_memory(thread.task.tid, registers->value[sp_register(kHostArch)], stack_);
  sink_.write(capture::Sample{.time_ns = now_ns(),
                              .task = thread.task,
                              .cpu = stat->cpu,
                              .period = ran_ns + earlier_ns,
                              .registers = &*registers,
                              .stack = stack});
}

// Nothing reports a new mapping, so the list is read again at any sign of one.
void Tracees::refresh_mappings(capture::Task task, uint64_t virtual_bytes, uint64_t pc) {
  AddressSpace& space = spaces_[task.pid];
  const uint64_t now = now_ns();
  if (space.virtual_bytes == virtual_bytes && space.covers(pc) && now - space.read_ns < kMappingsFreshNs)
    return;
  const std::string maps = read_file(formatted("/proc/{}/maps", task.tid)).value_or("");
  const AddressSpace before = std::exchange(space, {virtual_bytes, now});
  for (capture::Mapping& mapping : parse_code_mappings(maps)) {
    const auto& entry =
        space.code[mapping.start] = {mapping.length, mapping.file_offset, mapping.stamp.inode};
    if (const auto old = before.code.find(mapping.start); old != before.code.end() && old->second == entry)
      continue;
    mapping.time_ns = now;
    mapping.pid = task.pid;
    sink_.write(mapping);
  }
}

// Returns the time used since the last look.
uint64_t Tracees::look_at_cpu_time(Thread& thread) {
  const uint64_t cpu_ns = std::max(read_cpu_time_ns(thread.task.pid, thread.task.tid), thread.cpu_ns);
  return cpu_ns - std::exchange(thread.cpu_ns, cpu_ns);
}

void Tracees::write_cpu_time(Thread& thread, uint64_t time_ns) {
  const uint64_t used_ns = thread.cpu_ns - std::exchange(thread.written_ns, thread.cpu_ns);
  if (used_ns != 0 && !paused_) sink_.write(capture::CpuTime{time_ns, thread.task, used_ns});
}

void Tracees::set_waiting(Thread& thread, bool waiting, uint64_t time_ns) {
  if (settings_.off_cpu && std::exchange(thread.waiting, waiting) != waiting)
    sink_.write(capture::Switch{time_ns, thread.task, waiting});
}

void Tracees::flush_cpu_time(uint64_t time_ns) {
  for (auto& [tid, thread] : threads_) write_cpu_time(thread, time_ns);
}

void Tracees::set_paused(bool paused, uint64_t time_ns) {
  if (paused == paused_) return;
  for (auto& [tid, thread] : threads_) {
    look_at_cpu_time(thread);
    write_cpu_time(thread, time_ns);
    set_waiting(thread, false, time_ns);
    thread.unsampled_ns = 0;
  }
  paused_ = paused;
}

}  // namespace scorch::recorder
