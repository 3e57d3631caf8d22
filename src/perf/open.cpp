#include "scorch/perf/open.h"

#include <sys/resource.h>
#include <sys/syscall.h>

namespace scorch::perf {

bool raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max) return false;
  limit.rlim_cur = limit.rlim_max;
  return ::setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

UniqueFd open_event(const perf_event_attr& attr, pid_t thread, int cpu, int group_fd) {
  while (true) {
    perf_event_attr copy = attr;  // the kernel writes its own size here on E2BIG
    copy.size = sizeof copy;
    const long fd = ::syscall(SYS_perf_event_open, &copy, thread, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0) return UniqueFd{static_cast<int>(fd)};
    const int code = errno;
    if (code != EMFILE || !raise_descriptor_limit()) {
      errno = code;
      return {};
    }
  }
}

}  // namespace scorch::perf
