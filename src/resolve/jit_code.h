#pragma once

#include "scorch/capture/pinned_files.h"
#include "scorch/unwind/jit_map.h"

namespace scorch {

// What one process's runtime says of the code it made: its jitdump file and its perf map.
class JitCode {
 public:
  struct Origin {
    int32_t pid = -1;
    std::string program;
    bool is_jvm = false;
    std::optional<capture::ProcessView> view;
    std::string symfs;
    bool is_local = true;          // otherwise only --symfs may hold its files
    uint64_t started_unix_ns = 0;  // an older file is a previous process's; 0 when not known
  };
  explicit JitCode(Origin origin) : origin_(std::move(origin)) {}

  // From the jitdump, which has times. Reads what the runtime has added, when the time calls for it.
  const unwind::JitFunction* find_in_dump(const std::string& path, uint64_t address, uint64_t time_ns);

  // From the perf map, which the JVM writes only as it exits; so call refresh_map() as late as possible.
  void refresh_map();
  const unwind::JitFunction* find_in_map(uint64_t address, uint64_t map_bytes) const {
    return map_.find(address, map_bytes);
  }

  // How much of the perf map had been written by a time tells apart the functions that shared an address.
  void note_map_size(uint64_t time_ns, uint64_t bytes);
  uint64_t map_bytes_at(uint64_t time_ns) const;
  // While recording: the map's size, if that may have changed by this time and has.
  std::optional<capture::PerfMapSize> watch_map(uint64_t time_ns);

  // The file that names the code.
  std::string path() const;
  // Why code may be unnamed, and what to do.
  std::string remedy() const;

 private:
  UniqueFd open_trusted(const std::string& path);
  std::optional<MappedFile> open(const std::string& path);
  std::string map_path() const;

  Origin origin_;
  unwind::JitMap dump_, map_;
  std::string dump_path_;
  uint64_t dump_read_ns_ = 0;
  std::vector<capture::PerfMapSize> map_sizes_;  // rising
  uint64_t map_watched_ns_ = 0;
  bool has_file_ = false;
  std::string problem_;
};

}  // namespace scorch
