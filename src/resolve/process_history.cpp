#include "process_history.h"

#include <absl/container/flat_hash_set.h>

namespace scorch {

uint64_t ProcessHistory::start_of(int32_t pid) const {
  const auto found = starts_.find(pid);
  return found != starts_.end() ? found->second : 0;
}

void ProcessHistory::apply(const capture::Record& record) {
  if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    on_fork(*fork);
  } else if (const auto* comm = std::get_if<capture::Comm>(&record)) {
    on_comm(*comm);
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    Life& owner = life(exit->task.pid);
    owner.threads.erase(exit->task.tid);
    if (owner.threads.empty()) owner.ended_ns = exit->time_ns;
  } else if (const auto* command = std::get_if<capture::Command>(&record)) {
    Life& owner = life(command->pid);
    owner.command = command->text;
    if (owner.parent == -1) owner.parent = command->parent;
    if (!command->cgroup.empty()) owner.cgroup = command->cgroup;
  }
}

void ProcessHistory::on_fork(const capture::Fork& fork) {
  // Without a parent, it only describes a process that was running already.
  if (fork.task.pid != fork.parent.pid && fork.parent.pid > 0) {
    const Life& parent = life(fork.parent.pid);
    starts_[fork.task.pid] = fork.time_ns;
    life(fork.task.pid) = {
        .parent = fork.parent.pid, .name = parent.name, .command = parent.command, .cgroup = parent.cgroup};
  }
  life(fork.task.pid).threads.insert(fork.task.tid);
}

void ProcessHistory::on_comm(const capture::Comm& comm) {
  Life& owner = life(comm.task.pid);
  if (comm.exec) {
    if (owner.has_execed) owner.earlier_commands[owner.name] = owner.command;
    owner.has_execed = true;
    owner.command.clear();
    owner.threads.clear();
    owner.ended_ns = 0;
  }
  if (owner.ended_ns == 0) owner.threads.insert(comm.task.tid);
  if (comm.task.pid == comm.task.tid) owner.name = comm.name;
}

void ProcessHistory::finish(ProfileBuilder& builder, uint64_t profile_start_ns) {
  auto& threads = builder.profile().threads;
  absl::flat_hash_set<Key> listed;
  absl::flat_hash_set<int32_t> parents;
  for (const Thread& thread : threads) listed.emplace(thread.pid, thread.started_ns);
  const auto has_changed = [&](const Key& key, const Life& one) {
    return key.second > profile_start_ns || one.ended_ns != 0;
  };
  for (const auto& [key, one] : lives_) {
    if (listed.contains(key) || has_changed(key, one)) parents.insert(one.parent);
  }
  for (const auto& [key, one] : lives_) {
    if (listed.contains(key) || one.name.empty() || !(has_changed(key, one) || parents.contains(key.first)))
      continue;
    const StringId name = builder.intern(one.name);
    builder.intern(Thread{
        .pid = key.first, .tid = key.first, .name = name, .process_name = name, .started_ns = key.second});
  }

  const auto since_start = [&](uint64_t time_ns) { return time_ns - std::min(time_ns, profile_start_ns); };
  for (size_t index = 0; index < threads.size(); ++index) {
    Thread& thread = threads[static_cast<ThreadId>(index)];
    const Life& one = lives_[{thread.pid, thread.started_ns}];
    const std::string_view name = builder.profile().strings[thread.process_name];
    const auto earlier = name != one.name ? one.earlier_commands.find(name) : one.earlier_commands.end();
    const std::string& command = earlier != one.earlier_commands.end() ? earlier->second : one.command;
    // A program that was gone before its command could be read is still not its parent.
    thread.command = builder.intern(
        command.empty() && one.has_execed && earlier == one.earlier_commands.end() ? one.name : command);
    thread.parent_pid = one.parent;
    thread.cgroup = builder.intern(one.cgroup);
    thread.started_ns = since_start(thread.started_ns);
    thread.ended_ns = since_start(one.ended_ns);
  }
  forget_ended();
}

void ProcessHistory::forget_ended() {
  std::erase_if(lives_, [&](const auto& entry) {
    if (!entry.second.threads.empty() && start_of(entry.first.first) == entry.first.second) return false;
    if (start_of(entry.first.first) == entry.first.second) starts_.erase(entry.first.first);
    return true;
  });
}

void ProcessHistory::describe(uint64_t time_ns, capture::RecordSink& sink) const {
  for (const auto& [key, one] : lives_) {
    if (!one.threads.empty())
      sink.write(capture::Command{time_ns, key.first, one.parent, one.command, one.cgroup});
  }
}

}  // namespace scorch
