#include "command_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "proc.h"
#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/base/unique_fd.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kSoonNs = 200'000;
constexpr uint64_t kTinyLifeNs = 2'000'000;
constexpr uint64_t kFirstRereadNs = 20'000'000;
constexpr uint64_t kLongestRereadNs = 10 * kNsPerSecond;
constexpr size_t kMostLineBytes = 64 << 10;

// The unified hierarchy's, which comes last.
std::string cgroup_of(int32_t pid) {
  const std::string text = read_file(formatted("/proc/{}/cgroup", pid)).value_or("");
  const size_t colon = text.rfind(":/");
  return colon != std::string::npos ? std::string(trim(std::string_view(text).substr(colon + 1))) : "";
}

// As the process sees it. What it is to write is often there already, but empty.
bool is_file_with_content(int32_t pid, std::string_view path) {
  struct stat status {};
  const std::string full = formatted("/proc/{}/{}/{}", pid, path.starts_with('/') ? "root" : "cwd", path);
  return ::fstatat(AT_FDCWD, full.c_str(), &status, AT_NO_AUTOMOUNT) == 0 && S_ISREG(status.st_mode) &&
         status.st_size != 0;
}

}  // namespace

void CommandWatch::observe(const capture::Record& record, capture::RecordSink& sink) {
  std::visit(
      [&](const auto& kind) {
        if constexpr (requires { kind.time_ns; }) latest_ns_ = kind.time_ns;
      },
      record);
  if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    if (fork->task.pid == fork->parent.pid) return;
    if (is_sparing_) read_if_due(fork->parent.pid, sink);
    // Until it execs or takes a title, it has its parent's command.
    Watched& process = processes_[fork->task.pid] = {.parent = fork->parent.pid, .since_ns = fork->time_ns};
    if (const auto parent = processes_.find(fork->parent.pid);
        parent != processes_.end() && fork->parent.pid == fork->parent.tid)
      process.name = parent->second.name;
    look_again(fork->task.pid, process, kFirstRereadNs);
  } else if (const auto* comm = std::get_if<capture::Comm>(&record)) {
    if (comm->task.pid != comm->task.tid || comm->task.pid <= 0) return;
    const auto [entry, is_new] = processes_.try_emplace(comm->task.pid);
    if (!is_new && !comm->exec) {
      entry->second.name = comm->name;
      if (entry->second.has_just_execed) look_again(comm->task.pid, entry->second, 0);
      return;
    }
    // In a flood of tiny processes, only those that last are worth the cost.
    const bool is_flood = comm->exec && comm->time_ns < recent_execs_ns_.front() + kRecentExecs * kTinyLifeNs;
    if (comm->exec) {
      std::shift_left(recent_execs_ns_.begin(), recent_execs_ns_.end(), 1);
      recent_execs_ns_.back() = comm->time_ns;
      last_exec_ns_ = is_flood ? 0 : now_ns();
    }
    entry->second = {std::string(comm->name), comm->exec, entry->second.parent, comm->time_ns};
    if (is_flood || (is_sparing_ && comm->exec))
      look_again(comm->task.pid, entry->second, kTinyLifeNs);
    else
      read(comm->task.pid, entry->second, sink);
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    if (exit->task.pid == exit->task.tid) processes_.erase(exit->task.pid);
  } else if (const auto* sample = std::get_if<capture::Sample>(&record)) {
    is_sparing_ ? read_if_due(sample->task.pid, sink) : read_due(sink);
  } else if (std::holds_alternative<capture::Mapping>(record)) {
    read_due(sink);
  }
}

void CommandWatch::read_if_due(int32_t pid, capture::RecordSink& sink) {
  if (const auto found = processes_.find(pid); found != processes_.end() && found->second.due_ns <= now_ns())
    read(pid, found->second, sink);
}

void CommandWatch::read_due(capture::RecordSink& sink) {
  for (const uint64_t now = now_ns(); !due_.empty() && due_.top().first <= now;) {
    const auto [due_ns, pid] = due_.top();
    due_.pop();
    if (const auto found = processes_.find(pid); found != processes_.end() && found->second.due_ns == due_ns)
      read(pid, found->second, sink);
  }
}

bool CommandWatch::expects_new_programs() const { return now_ns() - last_exec_ns_ < kNsPerSecond / 2; }

void CommandWatch::look_again(int32_t pid, Watched& process, uint64_t after_ns) {
  // A sparing watch hears of things late, and the wait may be over by then.
  process.due_ns = (is_sparing_ ? latest_ns_ : now_ns()) + after_ns;
  if (!is_sparing_) due_.emplace(process.due_ns, pid);
}

void CommandWatch::read(int32_t pid, Watched& process, capture::RecordSink& sink) {
  const UniqueFd file{::open(formatted("/proc/{}/cmdline", pid).c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return;
  const std::string line = read_all(file.get(), kMostLineBytes).value_or("");
  const uint64_t age_ns = now_ns() - process.since_ns;
  // The kernel reports an exec before it has laid out the arguments.
  const bool is_unready = line.empty() && process.has_just_execed;
  look_again(pid, process, std::clamp(2 * age_ns, is_unready ? kSoonNs : kFirstRereadNs, kLongestRereadNs));
  const size_t hash = std::hash<std::string>{}(line);
  if (line.empty() || hash == process.line_hash) return;

  ShortCommand command =
      shorten_command(line, [&](std::string_view path) { return is_file_with_content(pid, path); });
  const bool is_first = process.line_hash == 0;
  const std::string cgroup = is_first ? cgroup_of(pid) : "";
  // If it has ended meanwhile its files were not found, and if it has moved on a record will say so.
  const auto stat = read_task_stat(pid, pid);
  if (!stat || stat->virtual_bytes == 0 || (!process.name.empty() && process.name != stat->name)) return;
  process.line_hash = hash;
  process.has_just_execed = false;
  if (command.is_title && process.written.is_title)
    command.text = lasting_title(process.written.text, command.text);
  if (command.text == process.written.text) return;
  process.written = std::move(command);
  sink.write(capture::Command{latest_ns_, pid, process.parent != -1 ? process.parent : stat->parent,
                              process.written.text, cgroup});
}

}  // namespace scorch::recorder
