#include "resolve_file.h"

#include <unistd.h>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/store/store.h"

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

}  // namespace

void declare_binary_search(Options& options, std::string& symfs, bool& debuginfod) {
  options.push_back({"--symfs", &symfs, "DIR", "Look for binaries and debug files under this folder first"});
  options.push_back(
      {"--debuginfod", &debuginfod, "", "Fetch missing debug files from the servers in DEBUGINFOD_URLS"});
}

Loaded load_showing_progress(const std::string& path, const ResolveOptions& options,
                             const store::Query& query) {
  if (store::is_url(path)) {
    Loaded loaded;
    loaded.profile = store::read(store::parse_url(path, query), loaded.warnings);
    return loaded;
  }
  const ProgressLine line;
  return load_profile(path, {options, ::isatty(STDERR_FILENO) != 0 ? ProgressLine::show : nullptr});
}

void declare_unwinder(Options& options, std::string& name) {
  options.push_back({"--unwinder",
                     &name,
                     "NAME",
                     "scorch's own cached rules, or the slower libunwind as a cross-check",
                     {"rules", "libunwind"}});
}

UnwinderKind unwinder_named(std::string_view name) {
  return name == "libunwind" ? UnwinderKind::Libunwind : UnwinderKind::Rules;
}

}  // namespace scorch::cli
