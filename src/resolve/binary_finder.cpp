#include "binary_finder.h"

#include <sys/utsname.h>

#include "scorch/base/byte_cursor.h"
#include "scorch/elf/recorded_binary.h"

namespace scorch {
namespace {

bool has_recorded_id(const RecordedFile& recorded, Bytes image) {
  return elf::same_build_id(as_bytes(recorded.build_id), elf::build_id_of(image));
}

// A pin survives deletion, but not writing into the file itself.
bool pin_is_intact(const RecordedFile& recorded) {
  return recorded.build_id.empty() ? !recorded.pinned->was_overwritten_at(recorded.path)
                                   : has_recorded_id(recorded, recorded.pinned->bytes());
}

std::string_view cause_of(elf::Match match) {
  switch (match) {
    case elf::Match::Rebuilt:
      return "it has been rebuilt or replaced since the recording";
    case elf::Match::Changed:
      return "it has no build id, and has changed since the recording";
    case elf::Match::Unverifiable:
      return "it was recorded on another machine, without a build id";
    default:
      return "it was not found";
  }
}

}  // namespace

void BinaryFinder::set_session(const capture::Session& session) {
  utsname here{};
  ::uname(&here);
  host_is_known_ = !session.host.empty();
  is_local_ = !session.imported || (session.host == here.nodename && session.kernel == here.release);
  written_unix_ns_ = session.written_unix_ns;
}

std::string BinaryFinder::remedy() const {
  return symfs_.empty() ? "put the recorded file in a folder and resolve again with --symfs FOLDER"
                        : formatted("put the recorded file in {} and resolve again", symfs_);
}

void BinaryFinder::set_vdso(Bytes image) {
  (elf::is_32_bit(image) ? narrow_vdso_ : vdso_) = std::make_shared<const std::string>(as_text(image));
}

elf::ElfFile BinaryFinder::open_vdso(const RecordedFile& file) const {
  if (file.path == kNarrowVdso) {
    if (!narrow_vdso_) fail("the recording has no copy of it");
    return {as_bytes(*narrow_vdso_), narrow_vdso_};
  }
  if (vdso_) return {as_bytes(*vdso_), vdso_};
  if (file.build_id.empty() ? is_local_ : has_recorded_id(file, elf::own_vdso()))
    return {elf::own_vdso(), nullptr};
  fail("it belongs to another kernel");
}

elf::ElfFile BinaryFinder::open(const RecordedFile& file) const {
  if (file.path == "[vdso]" || file.path == kNarrowVdso) return open_vdso(file);
  if (!file.path.starts_with('/')) fail("it is not a file");
  if (file.pinned && pin_is_intact(file)) return elf::ElfFile{file.pinned};

  const bool path_is_evidence = is_local_ || (!host_is_known_ && file.stamp.inode != 0);
  const elf::FoundBinary found = elf::find_binary(
      {file.path, file.build_id, file.stamp, written_unix_ns_, path_is_evidence}, symfs_, debuginfod_);
  if (found.file) return elf::ElfFile{found.file};
  if (found.match == elf::Match::Unreadable)
    fail("it cannot be read by this user; resolve again as one who can");
  fail("{}; {}", cause_of(found.match), remedy());
}

}  // namespace scorch
