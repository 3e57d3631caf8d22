#include "target_filter.h"

#include "proc.h"

namespace scorch::recorder::bpf {

void TargetFilter::write(const capture::Record& record) {
  bool wanted = true;
  if (const auto* mapping = std::get_if<capture::Mapping>(&record)) {
    wanted = passes(mapping->pid);
  } else if (const auto* comm = std::get_if<capture::Comm>(&record)) {
    const auto found = roles_.find(comm->task.pid);
    if (comm->exec && found != roles_.end() && found->second == Role::Held) found->second = Role::Whole;
    wanted = passes(comm->task.pid);
  } else if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    wanted = follow(*fork);
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    wanted = passes(exit->task.pid);
  }
  if (wanted) next_.write(record);
}

bool TargetFilter::passes(pid_t process) const {
  const auto found = roles_.find(process);
  return found != roles_.end() && found->second != Role::Held;
}

bool TargetFilter::follow(const capture::Fork& fork) {
  if (fork.task.pid != fork.parent.pid) {
    const auto parent = roles_.find(fork.parent.pid);
    if (parent != roles_.end() && parent->second == Role::Whole) {
      roles_[fork.task.pid] = Role::Whole;
    } else {
      roles_.erase(fork.task.pid);
    }
  }
  return passes(fork.task.pid);
}

bool TargetFilter::admit(const capture::Sample& sample) {
  const auto [entry, is_new] = roles_.try_emplace(sample.task.pid, Role::Whole);
  if (is_new) describe_process(sample.task.pid, sample.time_ns, next_);
  return entry->second != Role::Held;
}

}  // namespace scorch::recorder::bpf
