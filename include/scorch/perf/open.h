#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cerrno>

#include "scorch/base/unique_fd.h"

namespace scorch::perf {

// perf_event_open, closed on exec. On failure the descriptor is empty and errno is set. Running out of
// descriptors raises the soft limit, so fork a command first if it must keep the original one.
UniqueFd open_event(const perf_event_attr& attr, pid_t thread, int cpu, int group_fd = -1);

// Raises the soft limit to the hard one. False if it was there already.
bool raise_descriptor_limit();

inline bool is_permission_error(int code) { return code == EACCES || code == EPERM; }

}  // namespace scorch::perf
