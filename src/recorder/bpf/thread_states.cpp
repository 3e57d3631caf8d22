#include "thread_states.h"

#include <bpf/bpf.h>

#include <array>
#include <csignal>

#include "proc.h"

namespace scorch::recorder::bpf {
namespace {

uint64_t span_ns(uint64_t from_ns, uint64_t to_ns) { return to_ns - std::min(from_ns, to_ns); }

uint64_t ran_by(const ThreadState& state, uint64_t time_ns) {
  return state.ran_ns + (state.phase == kRunning ? span_ns(state.since_ns, time_ns) : 0);
}

}  // namespace

void ThreadStates::add(const std::vector<capture::Task>& threads, uint64_t since_ns) {
  for (const capture::Task task : threads) {
    const auto stat = read_task_stat(task.pid, task.tid);
    if (!stat || stat->is_dead() || task.pid == ::getpid()) continue;
    const ThreadState state{.pid = task.pid,
                            .phase = stat->state == 'R' ? kRunning : kBlocked,
                            .since_ns = since_ns,
                            .woken_ns = since_ns};
    ::bpf_map_update_elem(program_.map("threads"), &task.tid, &state, BPF_NOEXIST);
  }
}

void ThreadStates::for_each(const Visitor& visit) {
  constexpr uint32_t kBatch = 256;
  std::array<int32_t, kBatch> tids{};
  std::array<ThreadState, kBatch> states{};
  uint32_t position = 0;
  for (int status = 0; status == 0;) {
    uint32_t count = kBatch;
    status = ::bpf_map_lookup_batch(program_.map("threads"), &position, &position, tids.data(), states.data(),
                                    &count, nullptr);
    if (status != 0 && status != -ENOENT) return;
    for (uint32_t i = 0; i < count; ++i) {
      // A thread that execs gives up its id without exiting.
      if (states[i].phase == kRunning && ::tgkill(states[i].pid, tids[i], 0) != 0 && errno == ESRCH) {
        ::bpf_map_delete_elem(program_.map("threads"), &tids[i]);
      } else {
        visit({states[i].pid, tids[i]}, states[i]);
      }
    }
  }
}

void ThreadStates::write_ran(capture::Task task, uint64_t time_ns, uint64_t ran_ns) {
  uint64_t& written_ns = written_[task.tid].ran_ns;
  if (ran_ns > written_ns)
    next_.write(capture::CpuTime{time_ns, task, ran_ns - std::exchange(written_ns, ran_ns)});
}

// A wait that is long by now is sure to be kept, and its message, which is still to come, will end it.
void ThreadStates::catch_up(uint64_t time_ns, uint64_t least_ns) {
  for_each([&](capture::Task task, const ThreadState& state) {
    write_ran(task, time_ns, ran_by(state, time_ns));
    // A script may end right after its main thread's wait, and take its functions' names with it.
    const uint64_t due_ns = std::max<uint64_t>(task.tid == task.pid ? 0 : least_ns, kAlwaysKeptNs);
    if (state.phase != kBlocked || span_ns(state.since_ns, time_ns) < due_ns ||
        std::exchange(written_[task.tid].wait_since_ns, state.since_ns) == state.since_ns)
      return;
    next_.write(capture::Switch{state.since_ns, task, true});
    read_blocked_(task);
  });
}

void ThreadStates::end(capture::Task task, uint64_t time_ns, uint64_t ran_ns) {
  write_ran(task, time_ns, ran_ns);
  written_.erase(task.tid);
}

void ThreadStates::end_all(uint64_t time_ns) {
  std::vector<int32_t> tids;
  for_each([&](capture::Task task, const ThreadState& state) {
    tids.push_back(task.tid);
    write_ran(task, time_ns, ran_by(state, time_ns));
    if (state.phase == kRunning) return;
    const uint64_t runnable_ns = state.phase == kRunnable ? span_ns(state.woken_ns, time_ns) : 0;
    const uint64_t blocked_ns = span_ns(state.since_ns, time_ns - runnable_ns);
    next_.write(
        capture::Wait{.time_ns = time_ns,
                      .task = task,
                      .blocked_ns = blocked_ns,
                      .blocked_weight_ns = state.phase == kBlocked ? blocked_ns : state.blocked_weight_ns,
                      .runnable_ns = runnable_ns,
                      .runnable_weight_ns = runnable_ns});
  });
  for (const int32_t tid : tids) ::bpf_map_delete_elem(program_.map("threads"), &tid);
  written_.clear();
}

}  // namespace scorch::recorder::bpf
