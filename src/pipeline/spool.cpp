#include "spool.h"

#include <sys/stat.h>

#include <cmath>
#include <filesystem>

#include "scorch/base/clock.h"
#include "scorch/base/environment.h"
#include "scorch/base/folder.h"
#include "scorch/base/mapped_file.h"
#include "scorch/base/numbers.h"
#include "scorch/base/private_folder.h"
#include "scorch/pipeline/capture_file.h"
#include "scorch/profile/profile_file.h"

namespace scorch::pipeline {
namespace {

constexpr std::string_view kSpooledEnding = ".slice";
constexpr double kDefaultSpoolMegabytes = 256;
// Each file counts as whole blocks of the disk, which bounds their number too.
constexpr uint64_t kDiskBlockBytes = 4096;

// What is in it is sent under this user's credentials, so no one else may have put it there.
void make_spool_folder(const std::string& path) {
  if (!make_private_folder(path))
    fail("cannot make {} a folder of this user's alone\nname another for waiting slices in SCORCH_SPOOL",
         path);
}

std::string default_spool_parent() {
  const auto state = user_folder("XDG_STATE_HOME", ".local/state");
  return state ? *state + "/scorch" : formatted("/var/tmp/scorch-{}", ::geteuid());
}

std::string spool_folder_for(const store::Address& store) {
  const std::string chosen = environment_value("SCORCH_SPOOL");
  return formatted("{}/{}-{}", chosen.empty() ? default_spool_parent() : chosen, store.server,
                   store.database);
}

uint64_t spool_bound_bytes() {
  const std::string text = environment_value("SCORCH_SPOOL_MB");
  const double megabytes = text.empty() ? kDefaultSpoolMegabytes : parse_real(text).value_or(0);
  if (megabytes <= 0 || megabytes > 1e9) fail("SCORCH_SPOOL_MB takes a number of megabytes, not '{}'", text);
  return static_cast<uint64_t>(std::llround(megabytes * (1 << 20)));
}

}  // namespace

Spool::Spool(const store::Address& store)
    : folder_(spool_folder_for(store)), most_bytes_(spool_bound_bytes()) {
  if (environment_value("SCORCH_SPOOL").empty()) make_spool_folder(default_spool_parent());
  make_spool_folder(folder_);
  // A kill can leave one half written.
  constexpr uint64_t kAbandonedAfterNs = 3600 * kNsPerSecond;
  for (const std::string& name : folder_entries(folder_)) {
    if (!name.ends_with(".tmp")) continue;
    const std::string path = formatted("{}/{}", folder_, name);
    if (const auto stamp = stamp_at(path);
        stamp && stamp->modified_ns + kAbandonedAfterNs < now_ns(CLOCK_REALTIME))
      ::unlink(path.c_str());
  }
}

bool Spool::exists(const store::Address& store) {
  return ::access(spool_folder_for(store).c_str(), W_OK) == 0;
}

std::string Spool::new_path() const {
  return formatted("{}/{:020}-{}{}", folder_, now_ns(CLOCK_REALTIME), ::getpid(), kSpooledEnding);
}

void Spool::put(const Profile& profile, const std::string& path) {
  Output out = Output::to_path(path);
  write_profile(profile, out);
  out.commit();
}

std::vector<std::string> Spool::waiting() const {
  std::vector<std::string> paths;
  for (const std::string& name : folder_entries(folder_)) {
    std::string path = formatted("{}/{}", folder_, name);
    if (name.ends_with(kSpooledEnding) && !CaptureFile::is_being_recorded(path))
      paths.push_back(std::move(path));
  }
  return paths;
}

size_t Spool::drop_excess() const {
  const std::vector<std::string> paths = waiting();
  uint64_t bytes = 0;
  size_t dropped = 0;
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    bytes += (stamp_at(*path).value_or(FileStamp{}).size + kDiskBlockBytes - 1) / kDiskBlockBytes *
             kDiskBlockBytes;
    if (bytes > most_bytes_ && path != paths.rbegin() && ::unlink(path->c_str()) == 0) ++dropped;
  }
  return dropped;
}

}  // namespace scorch::pipeline
