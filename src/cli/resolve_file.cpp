#include "resolve_file.h"

#include <cstdio>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/output.h"
#include "scorch/base/same_file.h"
#include "scorch/base/shell_word.h"
#include "scorch/base/text.h"
#include "scorch/profile/profile_file.h"

namespace scorch::cli {
namespace {

// Quick work shows nothing, and the line is wiped at the end.
class ProgressLine {
 public:
  ProgressLine() { next_ns_ = now_ns() + 2 * kIntervalNs; }
  ~ProgressLine() {
    if (std::exchange(shown_, false)) write_all(STDERR_FILENO, "\r\x1b[K");
  }

  static void show(double share) {
    if (now_ns() < next_ns_) return;
    next_ns_ = now_ns() + kIntervalNs;
    shown_ = true;
    write_all(STDERR_FILENO,
              formatted("\rscorch: reading samples, {}%\x1b[K", static_cast<int>(share * 100)));
  }

 private:
  static constexpr uint64_t kIntervalNs = kNsPerSecond / 10;
  static inline uint64_t next_ns_ = 0;
  static inline bool shown_ = false;
};

// Never takes the place of an earlier capture: that one may be the only copy, too.
std::string keep_capture(const std::string& path) {
  for (int copy = 1;; ++copy) {
    const std::string kept = copy == 1 ? path + ".raw" : formatted("{}.raw.{}", path, copy);
    if (::link(path.c_str(), kept.c_str()) == 0) return kept;
    if (errno == EEXIST) continue;
    // Some file systems have no hard links.
    if (::rename(path.c_str(), kept.c_str()) == 0) return kept;
    fail_errno("cannot keep the capture as {}", printable(kept));
  }
}

void keep_as_old(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (::rename(path.c_str(), (path + ".old").c_str()) != 0)
    fail_errno("cannot keep {0} as {0}.old", printable(path));
}

}  // namespace

void declare_binary_search(Options& options, std::string& symfs, bool& debuginfod) {
  options.push_back({"--symfs", &symfs, "DIR", "Look for binaries and debug files under this folder first"});
  options.push_back(
      {"--debuginfod", &debuginfod, "", "Fetch missing debug files from the servers in DEBUGINFOD_URLS"});
}

Loaded load_showing_progress(const std::string& path, const ResolveOptions& options) {
  const ProgressLine line;
  return load_profile(path, {options, ::isatty(STDERR_FILENO) != 0 ? ProgressLine::show : nullptr});
}

Loaded resolve_file(const std::string& input, const std::string& output, const ResolveOptions& options,
                    ResolveManner manner) {
  Loaded loaded = manner.quiet ? load_profile(input, {options}) : load_showing_progress(input, options);
  const bool in_place = is_same_file(input, output);
  if (in_place && loaded.kind == InputKind::Profile) return loaded;
  for (const std::string& warning : loaded.warnings) say(warning);

  Output out = Output::to_path(output);
  write_profile(loaded.profile, out);
  out.flush();
  const std::vector<std::string>& missing = loaded.missing_binaries;
  const bool keep = in_place && (!missing.empty() || !loaded.warnings.empty());
  const std::string again = keep ? keep_capture(follow_trusted_symlinks(output)) : input;
  if (manner.keep_previous) keep_as_old(follow_trusted_symlinks(output));
  out.commit();

  if (!missing.empty()) {
    say(formatted("{}{} could not be found as recorded\nto try again: scorch resolve -i {} -o {} --symfs DIR",
                  printable(missing.front()),
                  missing.size() > 1 ? formatted(" and {} more", missing.size() - 1) : "",
                  printable(shell_word(again)), printable(shell_word(output))));
  } else if (keep) {
    say(formatted("the capture is kept as {}", printable(again)));
  }
  return loaded;
}

}  // namespace scorch::cli
