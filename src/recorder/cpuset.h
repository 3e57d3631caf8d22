#pragma once

#include <string>
#include <vector>

#include "scorch/recorder/recorder.h"

namespace scorch::recorder {

// The online CPUs that the targets' cgroups let them use. A task can change its own affinity at any time, so
// that does not narrow them.
std::vector<int> cpus_allowed_for(const RecordOptions& options);

// The CPUs of the cgroup that the text of /proc/PID/cgroup names, under `root`. Empty if it is not known.
std::vector<int> cpuset_of(std::string_view cgroups, const std::string& root = "/sys/fs/cgroup");

}  // namespace scorch::recorder
