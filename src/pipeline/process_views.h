#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "mounts.h"
#include "scorch/capture/pinned_files.h"

namespace scorch::pipeline {

// A root folder that is not ours: a container's, or a chroot's.
struct Root {
  std::string identity;
  std::string path;                        // leads there from our root
  std::shared_ptr<const UniqueFd> folder;  // keeps that path valid; null where it would keep a mount busy
  MountId mount;
};

// Remembers how processes saw the system, for after they have gone.
class ProcessViews {
 public:
  // Null if the root is ours, and empty if the process was gone too soon to tell.
  std::optional<std::shared_ptr<const Root>> root_of(int32_t pid);
  std::optional<capture::ProcessView> view_of(int32_t pid);
  // Oldest first.
  const std::vector<std::shared_ptr<const Root>>& roots() const { return roots_; }

  // Whether holding a file on this mount can stand in the way of no `umount`.
  bool is_lasting(const MountId& mount, const Root* root);

  // The pid now means a new process, or a new program.
  void forget(int32_t pid) {
    processes_.erase(pid);
    gone_.erase(pid);
  }
  // Forgets the processes that were found to have ended before this time, and the roots that no one uses.
  void forget_ended_before(uint64_t time_ns);

 private:
  struct Process {
    std::shared_ptr<const Root> root;
    std::optional<capture::ProcessView> view;  // without its root
    uint64_t alive_ns = 0;                     // the latest time at which it may have run
    bool has_ended = false;
  };

  Process* find(int32_t pid);
  std::shared_ptr<const Root> intern_root(const std::string& process, std::string identity);

  std::unordered_map<int32_t, Process> processes_;
  std::unordered_set<int32_t> gone_;  // so that a short process is not looked for at each of its mappings
  std::vector<std::shared_ptr<const Root>> roots_;
  std::set<MountId> lasting_;
};

}  // namespace scorch::pipeline
