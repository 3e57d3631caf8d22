#include "scorch/perf/targets.h"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/folder.h"
#include "scorch/base/text.h"

namespace scorch::perf {
namespace {

constexpr int kMaxCpus = 8192;  // the largest NR_CPUS

std::vector<int> sorted_distinct(std::vector<int> numbers) {
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

}  // namespace

std::vector<int> parse_cpu_list(std::string_view text) {
  std::vector<bool> chosen(kMaxCpus);
  for (const std::string_view range : split(text, ',')) {
    if (trim(range).empty()) continue;
    const size_t dash = range.find('-');
    const auto first = parse_integer<int>(trim(range.substr(0, dash)));
    const auto last = dash == range.npos ? first : parse_integer<int>(trim(range.substr(dash + 1)));
    if (!first || !last || *last < *first || *last >= kMaxCpus)
      throw UsageError(formatted("'{}' is not a CPU or a range of CPUs\nwrite a list such as 0,2-3", range));
    std::fill(chosen.begin() + *first, chosen.begin() + *last + 1, true);
  }
  std::vector<int> cpus;
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (chosen[cpu]) cpus.push_back(cpu);
  }
  if (cpus.empty()) throw UsageError("the list of CPUs is empty\nwrite a list such as 0,2-3");
  return cpus;
}

std::vector<int> online_cpus() {
  if (const auto list = read_file("/sys/devices/system/cpu/online")) return parse_cpu_list(*list);
  // A chroot or a container may have no sysfs.
  std::vector<int> cpus(static_cast<size_t>(std::max(1L, ::sysconf(_SC_NPROCESSORS_ONLN))));
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

std::vector<int> parse_online_cpus(std::string_view text) {
  const std::vector<int> online = online_cpus();
  std::vector<int> cpus = parse_cpu_list(text);
  for (const int cpu : cpus) {
    if (!std::binary_search(online.begin(), online.end(), cpu))
      throw UsageError(formatted("CPU {} is not online\nthe highest online CPU is {}", cpu, online.back()));
  }
  return cpus;
}

std::vector<pid_t> parse_id_list(std::string_view text) {
  std::string spaced{text};  // pgrep and pidof separate ids with newlines and spaces
  std::replace_if(
      spaced.begin(), spaced.end(), [](char c) { return c == '\n' || c == ' '; }, ',');
  std::vector<pid_t> ids;
  for (const std::string_view word : split(spaced, ',')) {
    if (trim(word).empty()) continue;
    const auto id = parse_integer<pid_t>(trim(word));
    if (!id || *id <= 0)
      throw UsageError(formatted("'{}' is not a process or thread id\nwrite a list such as 1234,1240", word));
    ids.push_back(*id);
  }
  if (ids.empty()) throw UsageError("the list of process or thread ids is empty");
  return sorted_distinct(std::move(ids));
}

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads;
  for (const std::string& name : folder_entries(formatted("/proc/{}/task", process))) {
    if (const auto id = parse_integer<pid_t>(name)) threads.push_back(*id);
  }
  return sorted_distinct(std::move(threads));
}

}  // namespace scorch::perf
