#include "file_pins.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/paths.h"
#include "scorch/base/proc_status.h"
#include "scorch/elf/elf_file.h"

namespace scorch::pipeline {
namespace {

constexpr size_t kMostPins = 20'000;  // well within vm.max_map_count
constexpr size_t kMostRoots = 128;
constexpr size_t kMostProcesses = 1 << 16;
constexpr uint64_t kAlertAfterNewFileNs = 100'000'000;
constexpr uint64_t kAlertAfterMissNs = 30 * kNsPerSecond;

// A deleted file's inode number is soon reused, so a file written since the mapping is another one.
bool could_be_mapped(const FileStamp& stamp, const capture::Mapping& mapping) {
  const uint64_t unix_now_ns = now_ns(CLOCK_REALTIME);
  const uint64_t unix_mapped_ns = unix_now_ns - (now_ns() - mapping.time_ns);
  return stamp.inode == mapping.stamp.inode &&
         (stamp.modified_ns <= unix_mapped_ns || stamp.modified_ns > unix_now_ns);
}

// The same folder shows other files in another mount namespace.
std::string root_identity(const std::string& process) {
  struct stat root {
  }, mounts{};
  if (::stat((process + "/root").c_str(), &root) != 0 || ::stat((process + "/ns/mnt").c_str(), &mounts) != 0)
    return {};
  return formatted("{}:{}:{}", root.st_dev, root.st_ino, mounts.st_ino);
}

bool is_running(int32_t pid) { return ::kill(pid, 0) == 0 || errno != ESRCH; }

}  // namespace

FilePins::Key FilePins::key_of(const capture::Mapping& mapping) {
  if (!mapping.build_id.empty())
    return {std::string(mapping.path), std::string(as_text(mapping.build_id)), 0, 0};
  return {std::string(mapping.path), "", mapping.stamp.inode, mapping.stamp.modified_ns};
}

void FilePins::pass(const capture::Record& record, capture::RecordSink& next) {
  if (const auto* mapping = std::get_if<capture::Mapping>(&record)) {
    capture::Mapping pinned = *mapping;
    pin(pinned);
    return next.write(pinned);
  }
  if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    if (fork->task.pid != fork->parent.pid) forget_process(fork->task.pid);
  } else if (const auto* comm = std::get_if<capture::Comm>(&record)) {
    if (comm->exec) forget_process(comm->task.pid);
  }
  next.write(record);
}

void FilePins::pin(capture::Mapping& mapping) {
  if (mapping.pid <= 0 || mapping.path == "[vdso]" || mapping.path == "[vsyscall]") return;
  const std::lock_guard lock(mutex_);
  if (!mapping.path.starts_with('/') || mapping.path.starts_with("//")) {
    view_of(mapping.pid);  // for its JIT map, which may be read after it has gone
    return;
  }
  mapping.path = without_deleted_mark(mapping.path);

  Pin* pin = find_pinned(mapping);
  if (pin == nullptr) {
    std::optional<Pin> found = search(mapping);
    alert_until_ns_ =
        std::max(alert_until_ns_.load(), now_ns() + (found ? kAlertAfterNewFileNs : kAlertAfterMissNs));
    if (!found || pins_.size() >= kMostPins) return;
    mapping.build_id = as_bytes(found->build_id);
    mapping.stamp = found->file->stamp();
    const Key key = key_of(mapping);
    pin = &(pins_[key] = std::move(*found));
  }
  pin->last_mapped_ns = now_ns();
  mapping.build_id = as_bytes(pin->build_id);
  mapping.stamp = pin->file->stamp();
}

bool FilePins::expects_new_files() const { return now_ns() < alert_until_ns_; }

FilePins::Pin* FilePins::find_pinned(const capture::Mapping& mapping) {
  if (!mapping.build_id.empty()) {
    const auto found = pins_.find(key_of(mapping));
    return found == pins_.end() ? nullptr : &found->second;
  }
  // An inode that we hold is not reused, though its content can change.
  const std::string path(mapping.path);
  for (auto at = pins_.lower_bound({path, "", 0, 0}); at != pins_.end() && std::get<0>(at->first) == path;
       ++at) {
    const Pin& pin = at->second;
    if (pin.file->stamp().inode == mapping.stamp.inode && pin.root == nullptr &&
        root_of(mapping.pid) == nullptr && !pin.file->was_overwritten_at(pin.reached_by))
      return &at->second;
  }
  return nullptr;
}

std::optional<FilePins::Pin> FilePins::search(const capture::Mapping& mapping) {
  const auto try_path = [&](const std::string& path) -> std::optional<Pin> {
    const auto stamp = stamp_at(path);
    if (!stamp || (mapping.build_id.empty() && !could_be_mapped(*stamp, mapping))) return std::nullopt;
    try {
      auto file = std::make_shared<const MappedFile>(path);
      if (file->stamp() != *stamp || !as_text(file->bytes()).starts_with("\177ELF")) return std::nullopt;
      std::string build_id(as_text(elf::build_id_of(file->bytes())));
      if (!mapping.build_id.empty() && build_id != as_text(mapping.build_id)) return std::nullopt;
      return Pin{std::move(file), std::move(build_id), std::string(mapping.path)};
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  const auto try_root = [&](const std::shared_ptr<const UniqueFd>& root) {
    const std::string path =
        formatted("{}{}", root ? formatted("/proc/self/fd/{}", root->get()) : "", mapping.path);
    std::optional<Pin> pin = try_path(path);
    if (pin) std::tie(pin->reached_by, pin->root) = std::tie(path, root);
    return pin;
  };

  const auto view = view_of(mapping.pid);
  if (auto pin = view && view->root ? try_root(view->root) : std::nullopt) return pin;
  if (auto pin = try_root(nullptr)) return pin;
  const std::string process = formatted("/proc/{}/", mapping.pid);
  if (auto pin = try_path(process + "exe")) return pin;
  if (auto pin = try_path(
          formatted("{}map_files/{:x}-{:x}", process, mapping.start, mapping.start + mapping.length)))
    return pin;
  // A process that has already gone most likely shared a root with one that we did see.
  for (auto root = roots_.rbegin(); !view && root != roots_.rend(); ++root) {
    if (auto pin = try_root(root->folder)) return pin;
  }
  return std::nullopt;
}

std::optional<capture::ProcessView> FilePins::view_of(int32_t pid) const {
  if (const auto known = processes_.find(pid); known != processes_.end()) return known->second.view;
  const std::string status = read_file(formatted("/proc/{}/status", pid)).value_or("");
  const auto uids = split(status_field(status, "Uid"), '\t');
  // A process that is exiting has given up its memory and its root.
  if (uids.size() < 2 || status_field(status, "VmSize").empty()) return std::nullopt;
  const auto pids = split(status_field(status, "NStgid"), '\t');
  const capture::ProcessView view{pids.empty() ? pid : parse_integer<int32_t>(pids.back()).value_or(pid),
                                  parse_integer<uint32_t>(uids[1]).value_or(0), root_of(pid)};
  if (processes_.size() >= kMostProcesses)
    std::erase_if(processes_, [](const auto& entry) { return !is_running(entry.first); });
  processes_[pid] = {view, now_ns()};
  return view;
}

std::shared_ptr<const UniqueFd> FilePins::root_of(int32_t pid) const {
  static const std::string ours = root_identity("/proc/self");
  const std::string process = formatted("/proc/{}", pid);
  std::string identity = root_identity(process);
  if (identity.empty() || identity == ours) return nullptr;
  for (const Root& root : roots_) {
    if (root.identity == identity) return root.folder;
  }
  if (roots_.size() >= kMostRoots) return nullptr;
  UniqueFd folder{::open((process + "/root").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  if (!folder) return nullptr;
  roots_.push_back({std::move(identity), std::make_shared<const UniqueFd>(std::move(folder))});
  return roots_.back().folder;
}

void FilePins::forget_process(int32_t pid) {
  const std::lock_guard lock(mutex_);
  processes_.erase(pid);
}

void FilePins::let_go(uint64_t time_ns) {
  std::vector<std::shared_ptr<const MappedFile>> kept;
  {
    const std::lock_guard lock(mutex_);
    // A resolver shares the files of the processes that still live.
    std::erase_if(pins_, [&](const auto& entry) {
      return entry.second.last_mapped_ns < time_ns && entry.second.file.use_count() == 1;
    });
    for (auto& [pid, process] : processes_) {
      if (process.alive_ns < time_ns && !process.has_ended) {
        process.has_ended = !is_running(pid);
        process.alive_ns = now_ns();
      }
    }
    std::erase_if(processes_, [&](const auto& entry) { return entry.second.alive_ns < time_ns; });
    std::erase_if(roots_, [](const Root& root) { return root.folder.use_count() == 1; });
    for (const auto& entry : pins_) kept.push_back(entry.second.file);
  }
  // Reading a few bytes of a binary maps far more around them, and on a busy machine that adds up.
  for (const auto& file : kept) file->release_pages();
}

std::shared_ptr<const MappedFile> FilePins::file(const capture::Mapping& mapping) const {
  const std::lock_guard lock(mutex_);
  const auto found = pins_.find(key_of(mapping));
  if (found == pins_.end() || found->second.file->was_overwritten_at(found->second.reached_by))
    return nullptr;
  return found->second.file;
}

std::optional<capture::ProcessView> FilePins::process(int32_t pid) const {
  const std::lock_guard lock(mutex_);
  return view_of(pid);
}

}  // namespace scorch::pipeline
