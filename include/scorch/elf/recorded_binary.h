#pragma once

#include <memory>
#include <string>

#include "scorch/base/mapped_file.h"

// Decides whether a file is the binary that ran. Any other would give names that are plausible and wrong.
namespace scorch::elf {

// What is known of a binary that ran. The build id decides if there is one, and else all of the rest must
// fit.
struct RecordedBinary {
  std::string path;
  std::string build_id;             // raw bytes
  FileStamp stamp;                  // fields that are not known are 0
  uint64_t written_by_unix_ns = 0;  // a file modified later is another one; 0 when not known
  bool path_is_evidence = true;     // false if it may have run on another machine, or at any time
};

enum class Match : uint8_t { Same, Missing, Unreadable, Rebuilt, Changed, Unverifiable };

// For a file at the recorded path.
Match compare(const RecordedBinary& recorded, const MappedFile& file);

struct FoundBinary {
  std::shared_ptr<const MappedFile> file;  // null unless the match is Same
  Match match = Match::Missing;
  bool downloaded = false;
};

// Looks under `symfs` if that is not empty, at the recorded path, in perf's build-id cache, and last on the
// debuginfod servers. Throws Error only if those cannot be asked.
FoundBinary find_binary(const RecordedBinary& recorded, const std::string& symfs, bool debuginfod);

}  // namespace scorch::elf
