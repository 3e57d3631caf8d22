#include "proc.h"

#include <unistd.h>

#include "scorch/base/files.h"
#include "scorch/base/folder.h"
#include "scorch/base/format.h"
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
  for (std::string_view line : split(maps, '\n')) {
    const auto take_until = [&line](char separator) {
      const std::string_view field = line.substr(0, line.find(separator));
      line.remove_prefix(std::min(field.size() + 1, line.size()));
      return field;
    };
    const auto start = parse_integer<uint64_t>(take_until('-'), 16);
    const auto end = parse_integer<uint64_t>(take_until(' '), 16);
    if (take_until(' ').find('x') == std::string_view::npos) continue;
    const auto offset = parse_integer<uint64_t>(take_until(' '), 16);
    take_until(' ');  // the device
    const auto inode = parse_integer<uint64_t>(take_until(' '));
    if (!start || !end || !offset || !inode || *end <= *start) continue;
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const bool anonymous = line.empty() || line.starts_with("[anon:");
    mappings.push_back({.start = *start,
                        .length = *end - *start,
                        .file_offset = anonymous ? *start : *offset,
                        .path = anonymous ? "//anon" : line,
                        .stamp = {.inode = *inode}});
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
