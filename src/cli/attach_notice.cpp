#include "attach_notice.h"

#include <unistd.h>

#include <set>

#include "command.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::cli {

void name_children_left_out(const std::vector<pid_t>& pids) {
  std::set<pid_t> known(pids.begin(), pids.end());
  known.insert(::getpid());
  std::string parents;
  size_t left_out = 0;
  for (const pid_t pid : pids) {
    parents += formatted("{}{}", parents.empty() ? "" : ",", pid);
    const std::string children = read_file(formatted("/proc/{0}/task/{0}/children", pid)).value_or("");
    for (const std::string_view word : split(children, ' ')) {
      if (const auto child = parse_integer<pid_t>(word); child && !known.contains(*child)) ++left_out;
    }
  }
  if (left_out == 0) return;
  say(formatted(
      "{0} child {1} already running, and will not be sampled\nto add {2}: -p {3},$(pgrep -d, -P {3})",
      left_out, left_out == 1 ? "process is" : "processes are", left_out == 1 ? "it" : "them", parents));
}

}  // namespace scorch::cli
