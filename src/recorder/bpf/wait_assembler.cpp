#include "wait_assembler.h"

#include <cstring>

#include "wait_kinds.h"

namespace scorch::recorder::bpf {
namespace {

capture::Wait wait_of(capture::Task task, const WaitFacts& facts) {
  return {.time_ns = facts.resumed_ns,
          .task = task,
          .kind = wait_kind({facts.call, facts.first_argument, facts.second_argument, facts.file_mode,
                             facts.waits_for_device != 0}),
          .blocked_ns = facts.woken_ns - facts.left_ns,
          .blocked_weight_ns = facts.blocked_weight_ns,
          .runnable_ns = facts.resumed_ns - facts.woken_ns,
          .runnable_weight_ns = facts.runnable_weight_ns};
}

}  // namespace

void WaitAssembler::take(const Snapshot& snapshot, capture::Sample sample) {
  sample.blocking = true;
  sample.period = 0;
  switch (snapshot.head.kind) {
    case kWaitMessage:
      return on_wait(snapshot.wait, sample);
    case kWaitStackMessage:
      return on_stack(snapshot.wait.left_ns, sample);
    case kWakerMessage:
      return on_waker(snapshot.waker, sample);
    default:
      if (const auto dead = waiters_.extract(sample.task.tid)) {
        for (const Held& wait : dead.mapped().held) write(wait, nullptr);
      }
  }
}

void WaitAssembler::on_wait(const WaitFacts& facts, const capture::Sample& sample) {
  Waiter& waiter = waiters_[sample.task.tid];
  if (facts.stack_follows != 0)
    return waiter.held.push_back(
        {sample.task, facts, {sample.kernel_chain.begin(), sample.kernel_chain.end()}});
  if (waiter.stack_written_ns != facts.left_ns) next_.write(sample);
  next_.write(wait_of(sample.task, facts));
  if (waiter.held.empty()) waiters_.erase(sample.task.tid);
}

void WaitAssembler::on_stack(uint64_t since_ns, const capture::Sample& sample) {
  Waiter& waiter = waiters_[sample.task.tid];
  const auto has_this_stack = [&](const Held& wait) { return wait.facts.left_ns >= since_ns; };
  if (waiter.held.empty() || !has_this_stack(waiter.held.back())) {
    waiter.stack_written_ns = since_ns;
    return next_.write(sample);
  }
  // An earlier one's stack was lost.
  for (const Held& wait : waiter.held) write(wait, has_this_stack(wait) ? &sample : nullptr);
  waiters_.erase(sample.task.tid);
}

void WaitAssembler::on_waker(const WakerFacts& facts, capture::Sample sample) {
  if (facts.is_target == 0) {
    // Without its process, nothing will go and read that one's command line.
    sample.task.pid = -1;
    const std::string_view name(facts.name, ::strnlen(facts.name, sizeof facts.name));
    next_.write(capture::Comm{sample.time_ns, sample.task, name});
  }
  next_.write(sample);
  next_.write(capture::Wakeup{facts.time_ns, sample.task, {facts.woken.pid, facts.woken.tid}});
}

void WaitAssembler::write(const Held& wait, const capture::Sample* user_stack) {
  if (user_stack != nullptr) {
    capture::Sample sample = *user_stack;
    sample.kernel_chain = wait.kernel_chain;
    next_.write(sample);
  } else {
    // It would otherwise take any stack that an earlier wait left unused.
    next_.write(capture::Sample{.time_ns = wait.facts.resumed_ns,
                                .task = wait.task,
                                .blocking = true,
                                .kernel_chain = wait.kernel_chain});
  }
  next_.write(wait_of(wait.task, wait.facts));
}

void WaitAssembler::flush() {
  for (const auto& [tid, waiter] : std::exchange(waiters_, {})) {
    for (const Held& wait : waiter.held) write(wait, nullptr);
  }
}

}  // namespace scorch::recorder::bpf
