#include "jit_code.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

// Follows no symlink: in a container's root one could lead out of it, and in /tmp anyone can plant one.
UniqueFd open_below(int root, const std::string& path) {
  UniqueFd current{::fcntl(root, F_DUPFD_CLOEXEC, 0)};
  const auto parts = split(path, '/');
  for (const std::string_view& part : parts) {
    if (part == "..") return {};
    if (part.empty()) continue;
    const int how = &part == &parts.back() ? O_RDONLY | O_NONBLOCK | O_NOCTTY : O_PATH | O_DIRECTORY;
    current.reset(::openat(current.get(), std::string(part).c_str(), how | O_NOFOLLOW | O_CLOEXEC));
    if (!current) break;
  }
  return current;
}

UniqueFd open_unless_symlink(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return UniqueFd{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC)};
}

}  // namespace

UniqueFd JitCode::open_trusted(const std::string& path) {
  // File times come from a coarse clock.
  constexpr uint64_t kClockSlackNs = kNsPerSecond / 10;
  const auto& view = origin_.view;
  UniqueFd fd;
  if (!origin_.symfs.empty()) fd = open_unless_symlink(origin_.symfs + path);
  const bool is_vouched_for = static_cast<bool>(fd);
  if (!fd && origin_.is_local)
    fd = view && view->root ? open_below(view->root->get(), path) : open_unless_symlink(path);
  struct stat status {};
  if (!fd || ::fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (!is_vouched_for) {
    if (status.st_uid != 0 && status.st_uid != ::geteuid() && !(view && status.st_uid == view->uid)) {
      problem_ = formatted("{} belongs to another user, so it is not trusted", path);
      return {};
    }
    if (to_ns(status.st_mtim) + kClockSlackNs < origin_.started_unix_ns) return {};
  }
  return fd;
}

std::optional<MappedFile> JitCode::open(const std::string& path) {
  const UniqueFd fd = open_trusted(path);
  if (!fd) return std::nullopt;
  has_file_ = true;
  return MappedFile{fd.get(), path};
}

void JitCode::note_map_size(uint64_t time_ns, uint64_t bytes) {
  if (map_sizes_.empty() || time_ns >= map_sizes_.back().time_ns)
    map_sizes_.push_back({time_ns, origin_.pid, bytes});
}

uint64_t JitCode::map_bytes_at(uint64_t time_ns) const {
  if (map_sizes_.empty()) return UINT64_MAX;
  const auto after = std::partition_point(map_sizes_.begin(), map_sizes_.end(),
                                          [&](const auto& size) { return size.time_ns <= time_ns; });
  return after == map_sizes_.begin() ? after->bytes : after[-1].bytes;
}

std::optional<capture::PerfMapSize> JitCode::watch_map(uint64_t time_ns) {
  if (time_ns <= map_watched_ns_) return std::nullopt;
  const uint64_t previous_look_ns = std::exchange(map_watched_ns_, now_ns());
  const UniqueFd fd = open_trusted(map_path());
  struct stat status {};
  if (!fd || ::fstat(fd.get(), &status) != 0) return std::nullopt;
  const auto bytes = static_cast<uint64_t>(status.st_size);
  if (!map_sizes_.empty() && bytes == map_sizes_.back().bytes) return std::nullopt;
  const uint64_t wall_ns = now_ns(CLOCK_REALTIME);
  const uint64_t age_ns = std::min(wall_ns - std::min(wall_ns, to_ns(status.st_mtim)), map_watched_ns_);
  return capture::PerfMapSize{std::max(map_watched_ns_ - age_ns, previous_look_ns), origin_.pid, bytes};
}

const unwind::JitFunction* JitCode::find_in_dump(const std::string& path, uint64_t address,
                                                 uint64_t time_ns) {
  constexpr uint64_t kRereadNs = kNsPerSecond / 20;
  if (path.empty()) return nullptr;
  if (dump_path_.empty() || (time_ns > dump_.latest_ns() && now_ns() - dump_read_ns_ > kRereadNs)) {
    dump_path_ = path;
    try {
      if (const auto file = open(path)) dump_.read_jitdump(file->bytes());
    } catch (const Error& error) {
      problem_ = formatted("{}: {}", path, error.what());
    }
    dump_read_ns_ = now_ns();
  }
  return dump_.find(address, time_ns);
}

void JitCode::refresh_map() {
  try {
    if (const auto file = open(map_path())) map_.read_perf_map(as_text(file->bytes()));
  } catch (const Error& error) {
    problem_ = error.what();
  }
}

std::string JitCode::map_path() const {
  return formatted("/tmp/perf-{}.map",
                   origin_.view && origin_.view->own_pid > 0 ? origin_.view->own_pid : origin_.pid);
}

std::string JitCode::path() const { return dump_path_.empty() ? map_path() : dump_path_; }

std::string JitCode::remedy() const {
  if (!problem_.empty()) return problem_;
  // The runtime was asked for names already, so there is no flag left to suggest.
  if (has_file_) return formatted("{} does not describe all of the code that the runtime made", path());
  if (!origin_.is_local)
    return formatted(
        "copy {} from the recording machine to the same path under a folder, and give that as --symfs",
        path());
  const std::string& program = origin_.program;
  const char* how =
      origin_.is_jvm
          ? "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
      : program.starts_with("node") || program == "MainThread"
          ? "run node with --perf-basic-prof --interpreted-frames-native-stack"
      : program.starts_with("beam")   ? "run erl with +JPperf true"
      : program.starts_with("dotnet") ? "set DOTNET_PerfMapEnabled=1"
                                      : "see whether it can write a perf map or a jitdump file";
  return formatted("code compiled at run time needs names from its runtime: {}", how);
}

}  // namespace scorch
