#include "proc.h"

#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::recorder {

std::optional<TaskStat> parse_task_stat(std::string_view text) {
  // The name may itself hold spaces and brackets.
  const size_t open = text.find('(');
  const size_t close = text.rfind(") ");
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return std::nullopt;
  const auto fields = split(text.substr(close + 2), ' ');
  constexpr size_t kState = 3, kThreads = 20, kStartTime = 22, kProcessor = 39;  // as proc(5) numbers them
  if (fields.size() <= kProcessor - kState || fields[0].empty()) return std::nullopt;
  const auto number = [&](size_t field) {
    return parse_integer<uint64_t>(fields[field - kState]).value_or(0);
  };
  return TaskStat{std::string(text.substr(open + 1, close - open - 1)), fields[0][0], number(kThreads),
                  number(kStartTime), static_cast<uint16_t>(number(kProcessor))};
}

std::optional<TaskStat> read_task_stat(pid_t pid, pid_t tid) {
  return parse_task_stat(read_file(formatted("/proc/{}/task/{}/stat", pid, tid)).value_or(""));
}

std::string_view status_field(std::string_view status, std::string_view name) {
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(name) && line.substr(name.size()).starts_with(':'))
      return trim(line.substr(name.size() + 1));
  }
  return {};
}

}  // namespace scorch::recorder
