#pragma once

#include <sys/types.h>

#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/proc_status.h"

namespace scorch::runtimes {

// The id that a thread has for itself, which differs in a container. For one that has gone, the id given.
inline uint64_t tid_in_own_namespace(pid_t tid) {
  const std::string status = read_file(formatted("/proc/{}/status", tid)).value_or("");
  const std::string_view ids = status_field(status, "NSpid");
  return parse_integer<uint64_t>(ids.substr(ids.rfind('\t') + 1)).value_or(tid);
}

}  // namespace scorch::runtimes
