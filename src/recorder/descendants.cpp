#include "descendants.h"

#include <fcntl.h>

#include <map>
#include <set>

#include "proc.h"
#include "scorch/base/format.h"
#include "scorch/base/unique_fd.h"

namespace scorch::recorder {

Descendants descendants_of(const std::vector<pid_t>& ancestors) {
  if (ancestors.empty()) return {};
  // Not every kernel has /proc/PID/task/TID/children.
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : all_processes()) {
    const auto stat = read_task_stat(pid, pid);
    if (stat && (!stat->is_dead() || stat->threads > 1)) children.emplace(stat->parent, pid);
  }
  std::vector<pid_t> found;
  for (const pid_t id : ancestors) found.push_back(process_of(id));
  std::set<pid_t> seen(found.begin(), found.end());
  seen.insert(::getpid());
  Descendants descendants;
  for (size_t next = 0; next < found.size(); ++next) {
    for (auto [child, end] = children.equal_range(found[next]); child != end; ++child) {
      const pid_t pid = child->second;
      if (!seen.insert(pid).second) continue;
      found.push_back(pid);
      // This takes the permission that sampling does.
      if (UniqueFd{::open(formatted("/proc/{}/maps", pid).c_str(), O_RDONLY | O_CLOEXEC)})
        descendants.reachable.push_back(pid);
      else if (errno == EACCES)
        ++descendants.forbidden;
    }
  }
  return descendants;
}

}  // namespace scorch::recorder
