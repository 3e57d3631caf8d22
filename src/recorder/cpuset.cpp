#include "cpuset.h"

#include <set>

#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/perf/targets.h"

namespace scorch::recorder {
namespace {

// A cgroup without the controller has the CPUs of its nearest ancestor that has it.
std::vector<int> nearest_list(const std::string& root, std::string_view path, std::string_view file) {
  // Such a cgroup is outside our namespace, and the root that we see is not its ancestor.
  if (!path.starts_with('/') || path.starts_with("/..")) return {};
  for (;; path = path.substr(0, path.rfind('/'))) {
    const std::string list = read_file(formatted("{}{}/{}", root, path, file)).value_or("");
    if (!trim(list).empty()) return perf::parse_cpu_list(list);
    if (path.empty()) return {};
  }
}

}  // namespace

std::vector<int> cpuset_of(std::string_view cgroups, const std::string& root) {
  constexpr std::string_view kVersion1 = ":cpuset:", kVersion2 = "0::";
  for (const std::string_view line : split(cgroups, '\n')) {
    if (const size_t at = line.find(':'); at != line.npos && line.substr(at).starts_with(kVersion1))
      return nearest_list(root + "/cpuset", line.substr(at + kVersion1.size()), "cpuset.effective_cpus");
  }
  for (const std::string_view line : split(cgroups, '\n')) {
    if (line.starts_with(kVersion2))
      return nearest_list(root, line.substr(kVersion2.size()), "cpuset.cpus.effective");
  }
  return {};
}

std::vector<int> cpus_allowed_for(const RecordOptions& options) {
  std::vector<int> cpus = perf::online_cpus();
  if (options.is_cpu_wide()) return cpus;
  std::vector<pid_t> targets = options.pids;
  targets.insert(targets.end(), options.tids.begin(), options.tids.end());
  if (targets.empty()) targets.push_back(::getpid());  // a command starts in our cgroup
  std::set<int> allowed;
  for (const pid_t target : targets) {
    const std::vector<int> own = cpuset_of(read_file(formatted("/proc/{}/cgroup", target)).value_or(""));
    if (own.empty()) return cpus;
    allowed.insert(own.begin(), own.end());
  }
  std::erase_if(cpus, [&](int cpu) { return !allowed.contains(cpu); });
  return cpus.empty() ? perf::online_cpus() : cpus;
}

}  // namespace scorch::recorder
