#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>

#include "scorch/capture/records.h"
#include "scorch/profile/builder.h"

namespace scorch {

// Each process's parent, start, end and command, which are known in full only once its samples are in.
class ProcessHistory {
 public:
  // Records that say nothing of processes are ignored.
  void apply(const capture::Record& record);

  // When the process that now has this id began, or 0. As Thread::started_ns, it tells apart processes that
  // had one id.
  uint64_t start_of(int32_t pid) const;

  // Completes the profile's threads, adds one for each process that belongs in the tree though it has no
  // samples, and forgets those that have ended.
  void finish(ProfileBuilder& builder, uint64_t profile_start_ns);

  void forget_ended();

  // Writes the records from which another history would learn of the processes that still live.
  void describe(uint64_t time_ns, capture::RecordSink& sink) const;

 private:
  struct Life {
    int32_t parent = -1;
    uint64_t ended_ns = 0;
    std::string name;
    std::string command;
    std::string cgroup;
    std::map<std::string, std::string, std::less<>> earlier_commands;  // by name, for programs it ran before
    std::set<int32_t> threads;                                         // those alive
    bool has_execed = false;
  };
  using Key = std::pair<int32_t, uint64_t>;  // the id and the start

  Life& life(int32_t pid) { return lives_[{pid, start_of(pid)}]; }
  void on_fork(const capture::Fork& fork);
  void on_comm(const capture::Comm& comm);

  std::map<Key, Life> lives_;
  absl::flat_hash_map<int32_t, uint64_t> starts_;
};

}  // namespace scorch
