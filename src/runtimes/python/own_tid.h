#pragma once

#include <sys/types.h>

#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::runtimes::python {

// The id that a thread has for itself, which differs in a container. For one that has gone, the id given.
inline uint64_t tid_in_own_namespace(pid_t tid) {
  const std::string status = read_file(formatted("/proc/{}/status", tid)).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with("NSpid:"))
      return parse_integer<uint64_t>(line.substr(line.rfind('\t') + 1)).value_or(tid);
  }
  return tid;
}

}  // namespace scorch::runtimes::python
