#include "scorch/perf/task_stat.h"

#include <unistd.h>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::perf {
namespace {

// As proc(5) numbers them.
enum StatField : uint8_t {
  kState = 3,
  kParent,
  kMinorFaults = 10,
  kChildMinorFaults,
  kMajorFaults,
  kChildMajorFaults,
  kUserTime,
  kSystemTime,
  kChildUserTime,
  kChildSystemTime,
  kThreads = 20,
  kStartTime = 22,
  kVirtualSize,
  kProcessor = 39,
};

}  // namespace

std::optional<TaskStat> parse_task_stat(std::string_view text) {
  // The name may itself hold spaces and brackets.
  const size_t open = text.find('(');
  const size_t close = text.rfind(") ");
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return std::nullopt;
  const auto fields = split(text.substr(close + 2), ' ');
  if (fields.size() <= kProcessor - kState || fields[0].empty()) return std::nullopt;
  const auto number = [&](StatField field) {
    return parse_integer<uint64_t>(fields[field - kState]).value_or(0);
  };
  const uint64_t tick_ns = kNsPerSecond / static_cast<uint64_t>(::sysconf(_SC_CLK_TCK));
  return TaskStat{.name = std::string(text.substr(open + 1, close - open - 1)),
                  .state = fields[0][0],
                  .threads = number(kThreads),
                  .start_ticks = number(kStartTime),
                  .virtual_bytes = number(kVirtualSize),
                  .cpu = static_cast<uint16_t>(number(kProcessor)),
                  .parent = static_cast<pid_t>(number(kParent)),
                  .own = {number(kUserTime) * tick_ns, number(kSystemTime) * tick_ns,
                          number(kMinorFaults) + number(kMajorFaults)},
                  .children = {number(kChildUserTime) * tick_ns, number(kChildSystemTime) * tick_ns,
                               number(kChildMinorFaults) + number(kChildMajorFaults)}};
}

std::optional<TaskStat> read_task_stat(pid_t pid, pid_t tid) {
  return parse_task_stat(read_file(formatted("/proc/{}/task/{}/stat", pid, tid)).value_or(""));
}

uint64_t read_cpu_time_ns(pid_t pid, pid_t tid) {
  const std::string text = read_file(formatted("/proc/{}/task/{}/schedstat", pid, tid)).value_or("");
  if (const uint64_t exact = parse_integer<uint64_t>(text.substr(0, text.find(' '))).value_or(0))
    return exact;
  const TaskStat::Used used = read_task_stat(pid, tid).value_or(TaskStat{}).own;
  return used.user_ns + used.system_ns;
}

}  // namespace scorch::perf
