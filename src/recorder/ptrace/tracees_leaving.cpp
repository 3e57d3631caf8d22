// The part of Tracees that lets threads go.

#include <algorithm>

#include "tracees.h"

namespace scorch::recorder {

void Tracees::yield_to_rival(Thread& thread, const CallEntry& call) {
  const auto claim = claim_of(thread.task, call);
  if (!claim) return resume(thread, 0);
  if (creators_.contains(claim->id)) find_or_adopt(claim->id);  // it may be too new to have stopped
  for (auto& [tid, other] : threads_) {
    if ((claim->whole_process ? other.task.pid : tid) != claim->id) continue;
    other.leaving = !read_task_stat(other.task.pid, tid).value_or(TaskStat{.state = 'X'}).is_dead();
    if (tid != thread.task.tid) interrupt(tid);
    // LeakSanitizer claims its own process only as that ends.
    if (!claim->whole_process && !std::exchange(noted_rival_, true))
      sink_.write(capture::Note{
          "threads that the program traced itself were not sampled; record as root to see them"});
  }
  stopped_rivals_.push_back(thread.task.tid);
}

void Tracees::resume_rivals() {
  const auto is_on_its_way = [&](const auto& entry) {
    return entry.second.leaving && std::ranges::count(stopped_rivals_, entry.first) == 0;
  };
  if (stopped_rivals_.empty() || std::ranges::any_of(threads_, is_on_its_way)) return;
  for (const pid_t tid : std::exchange(stopped_rivals_, {})) {
    if (const auto found = threads_.find(tid); found != threads_.end()) resume(found->second, 0);
  }
}

bool Tracees::let_go_of_repairs() {
  bool any = false;
  for (auto& [tid, thread] : threads_) {
    if (!thread.repair.has_changed_arguments()) continue;
    if (!std::exchange(thread.leaving, true)) interrupt(tid);
    any = true;
  }
  return any;
}

}  // namespace scorch::recorder
