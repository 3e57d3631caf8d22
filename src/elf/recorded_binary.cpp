#include "scorch/elf/recorded_binary.h"

#include <unistd.h>

#include <cstdlib>

#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "scorch/elf/debug_files.h"

namespace scorch::elf {
namespace {

std::vector<std::string> places_for(const RecordedBinary& recorded, const std::string& symfs) {
  std::vector<std::string> places;
  if (!symfs.empty()) places = {symfs + recorded.path, formatted("{}/{}", symfs, base_name(recorded.path))};
  places.push_back(recorded.path);
  const std::string hex = to_hex(as_bytes(recorded.build_id));
  if (const char* home = std::getenv("HOME"); home != nullptr && hex.size() > 2) {
    const std::string in_perf_cache =
        formatted("{}/.debug/.build-id/{}/{}", home, hex.substr(0, 2), hex.substr(2));
    places.insert(places.end(), {in_perf_cache + "/elf", in_perf_cache});
  }
  return places;
}

FoundBinary examine(const RecordedBinary& recorded, const std::string& place) {
  std::shared_ptr<const MappedFile> file;
  try {
    file = std::make_shared<const MappedFile>(place);
  } catch (const Error&) {
    return {nullptr,
            ::access(place.c_str(), R_OK) != 0 && errno == EACCES ? Match::Unreadable : Match::Missing};
  }
  // A copy under --symfs has another inode and time, and the user vouches for it.
  const Match match =
      place == recorded.path
          ? compare(recorded, *file)
          : compare({.build_id = recorded.build_id, .stamp = {.size = recorded.stamp.size}}, *file);
  return {match == Match::Same ? std::move(file) : nullptr, match};
}

}  // namespace

Match compare(const RecordedBinary& recorded, const MappedFile& file) {
  if (!recorded.build_id.empty())
    return same_build_id(as_bytes(recorded.build_id), build_id_of(file.bytes())) ? Match::Same
                                                                                 : Match::Rebuilt;
  const FileStamp& then = recorded.stamp;
  const FileStamp& now = file.stamp();
  if (then.size != 0 && then.size != now.size) return Match::Changed;
  if (then.modified_ns != 0) return then.modified_ns == now.modified_ns ? Match::Same : Match::Changed;
  if (!recorded.path_is_evidence) return Match::Unverifiable;
  // A deleted file's inode number is soon reused, so the time counts too.
  const bool is_newer = recorded.written_by_unix_ns != 0 && now.modified_ns > recorded.written_by_unix_ns;
  return is_newer || (then.inode != 0 && then.inode != now.inode) ? Match::Changed : Match::Same;
}

FoundBinary find_binary(const RecordedBinary& recorded, const std::string& symfs, bool debuginfod) {
  FoundBinary best;
  for (const std::string& place : places_for(recorded, symfs)) {
    FoundBinary found = examine(recorded, place);
    if (found.file) return found;
    if (found.match != Match::Missing) best = found;
  }
  if (!debuginfod || recorded.build_id.empty()) return best;
  const auto place = fetch_from_debuginfod(as_bytes(recorded.build_id), Download::Executable);
  const FoundBinary fetched = place ? examine(recorded, *place) : FoundBinary{};
  return fetched.file ? FoundBinary{fetched.file, Match::Same, true} : best;
}

}  // namespace scorch::elf
