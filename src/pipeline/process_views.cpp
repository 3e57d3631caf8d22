#include "process_views.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/proc_status.h"

namespace scorch::pipeline {
namespace {

constexpr size_t kMostRoots = 128;
constexpr size_t kMostProcesses = 1 << 16;

// The same folder shows other files in another mount namespace.
std::string root_identity(const std::string& process) {
  struct stat root = {}, mounts = {};
  if (::stat((process + "/root").c_str(), &root) != 0 || ::stat((process + "/ns/mnt").c_str(), &mounts) != 0)
    return {};
  return formatted("{}:{}:{}", root.st_dev, root.st_ino, mounts.st_ino);
}

bool is_running(int32_t pid) { return ::kill(pid, 0) == 0 || errno != ESRCH; }

std::shared_ptr<const UniqueFd> open_folder(const std::string& path) {
  UniqueFd folder{::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  return folder ? std::make_shared<const UniqueFd>(std::move(folder)) : nullptr;
}

}  // namespace

ProcessViews::Process* ProcessViews::find(int32_t pid) {
  if (const auto known = processes_.find(pid); known != processes_.end()) return &known->second;
  if (gone_.contains(pid)) return nullptr;
  static const std::string ours = root_identity("/proc/self");
  const std::string process = formatted("/proc/{}", pid);
  std::string identity = root_identity(process);
  // We may not look at another user's root, and take it to be ours.
  if (identity.empty() && errno != EACCES) {
    if (gone_.size() >= kMostProcesses) gone_.clear();
    if (errno == ENOENT) gone_.insert(pid);
    return nullptr;
  }
  if (processes_.size() >= kMostProcesses)
    std::erase_if(processes_, [](const auto& entry) { return !is_running(entry.first); });
  const bool is_ours = identity.empty() || identity == ours;
  return &(processes_[pid] = {.root = is_ours ? nullptr : intern_root(process, std::move(identity)),
                              .alive_ns = now_ns()});
}

std::shared_ptr<const Root> ProcessViews::intern_root(const std::string& process, std::string identity) {
  for (const auto& root : roots_) {
    if (root->identity == identity) return root;
  }
  Root root{std::move(identity), process + "/root"};
  root.mount = mount_of(root.path);
  std::error_code ignored;
  const std::string name = std::filesystem::read_symlink(root.path, ignored);
  // Without room to remember it, it is reached through the process for as long as that lives.
  if (roots_.size() >= kMostRoots) return std::make_shared<const Root>(std::move(root));
  // The root of a whole namespace, which is named "/", is detached and never unmounted.
  if (name == "/" || is_lasting(root.mount, nullptr)) {
    root.folder = open_folder(root.path);
    if (root.folder) root.path = formatted("/proc/self/fd/{}", root.folder->get());
  } else if (std::filesystem::equivalent(name, root.path, ignored)) {
    root.path = name;
  } else {
    return std::make_shared<const Root>(std::move(root));
  }
  return roots_.emplace_back(std::make_shared<const Root>(std::move(root)));
}

bool ProcessViews::is_lasting(const MountId& mount, const Root* root) {
  if (lasting_.empty()) lasting_ = lasting_mounts();
  return lasting_.contains(mount) || (root != nullptr && root->folder && root->mount == mount);
}

std::optional<std::shared_ptr<const Root>> ProcessViews::root_of(int32_t pid) {
  const Process* process = find(pid);
  return process != nullptr ? std::optional(process->root) : std::nullopt;
}

std::optional<capture::ProcessView> ProcessViews::view_of(int32_t pid) {
  Process* process = find(pid);
  if (process == nullptr) return std::nullopt;
  if (!process->view) {
    const std::string status = read_file(formatted("/proc/{}/status", pid)).value_or("");
    const auto uids = split(status_field(status, "Uid"), '\t');
    if (uids.size() < 2) return std::nullopt;
    const auto pids = split(status_field(status, "NStgid"), '\t');
    process->view = {pids.empty() ? pid : parse_integer<int32_t>(pids.back()).value_or(pid),
                     parse_integer<uint32_t>(uids[1]).value_or(0)};
  }
  capture::ProcessView view = *process->view;
  if (const auto& root = process->root) {
    view.root = root->folder ? root->folder : open_folder(root->path);
    if (!view.root) view.root = std::make_shared<const UniqueFd>();  // nothing is found under it
  }
  return view;
}

void ProcessViews::forget_ended_before(uint64_t time_ns) {
  for (auto& [pid, process] : processes_) {
    if (process.alive_ns >= time_ns || process.has_ended) continue;
    process.has_ended = !is_running(pid);
    process.alive_ns = now_ns();
  }
  std::erase_if(processes_, [&](const auto& entry) { return entry.second.alive_ns < time_ns; });
  gone_.clear();
  std::erase_if(roots_, [](const auto& root) { return root.use_count() == 1; });
}

}  // namespace scorch::pipeline
