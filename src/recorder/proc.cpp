#include "proc.h"

#include <unistd.h>

#include "scorch/base/files.h"
#include "scorch/base/folder.h"
#include "scorch/base/format.h"
#include "scorch/base/proc_maps.h"
#include "scorch/base/text.h"
#include "scorch/perf/targets.h"

namespace scorch::recorder {

std::optional<int> kernel_setting(const std::string& name) {
  return parse_integer<int>(trim(read_file("/proc/sys/kernel/" + name).value_or("")));
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> processes;
  for (const std::string& name : folder_entries("/proc")) {
    if (const auto pid = parse_integer<pid_t>(name)) processes.push_back(*pid);
  }
  return processes;
}

std::vector<capture::Task> tasks_of(const std::vector<pid_t>& processes) {
  std::vector<capture::Task> tasks;
  for (const pid_t pid : processes) {
    for (const pid_t tid : perf::threads_of(pid)) tasks.push_back({pid, tid});
  }
  return tasks;
}

pid_t process_of(pid_t thread) {
  const std::string status = read_file(formatted("/proc/{}/status", thread)).value_or("");
  return parse_integer<pid_t>(status_field(status, "Tgid")).value_or(thread);
}

std::vector<capture::Mapping> parse_code_mappings(std::string_view maps) {
  std::vector<capture::Mapping> mappings;
  for (const MapsLine& line : parse_maps(maps)) {
    if (line.access.find('x') == std::string_view::npos) continue;
    const bool anonymous = line.path.empty() || line.path.starts_with("[anon:");
    mappings.push_back({.start = line.start,
                        .length = line.end - line.start,
                        .file_offset = anonymous ? line.start : line.file_offset,
                        .path = anonymous ? "//anon" : line.path,
                        .stamp = {.inode = line.inode}});
  }
  return mappings;
}

void describe_process(pid_t pid, uint64_t time_ns, capture::RecordSink& sink) {
  std::string maps;
  for (const pid_t tid : perf::threads_of(pid)) {
    const std::string folder = formatted("/proc/{}/task/{}/", pid, tid);
    const auto name = read_file(folder + "comm");
    if (!name || name->empty()) continue;
    sink.write(capture::Comm{time_ns, {pid, tid}, std::string_view(*name).substr(0, name->size() - 1)});
    // A main thread that has exited shows no mappings.
    if (maps.empty()) maps = read_file(folder + "maps").value_or("");
  }
  for (capture::Mapping& mapping : parse_code_mappings(maps)) {
    mapping.time_ns = time_ns;
    mapping.pid = pid;
    sink.write(mapping);
  }
}

}  // namespace scorch::recorder
