#include "binary_finder.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "scorch/base/byte_cursor.h"
#include "scorch/elf/binary_places.h"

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

}  // namespace

void BinaryFinder::set_session(const capture::Session& session) {
  utsname here{};
  ::uname(&here);
  host_is_known_ = !session.host.empty();
  is_local_ = !session.imported || (session.host == here.nodename && session.kernel == here.release);
  written_unix_ns_ = session.written_unix_ns;
}

std::string BinaryFinder::objection(const RecordedFile& recorded, const MappedFile& found,
                                    bool is_at_recorded_path) const {
  if (!recorded.build_id.empty()) {
    return has_recorded_id(recorded, found.bytes()) ? ""
                                                    : "it has been rebuilt or replaced since the recording";
  }
  const FileStamp& then = recorded.stamp;
  const FileStamp& now = found.stamp();
  constexpr const char* kChanged = "it has no build id, and has changed since the recording";
  if (then.size != 0 && then.size != now.size) return kChanged;
  // A copy under --symfs has another inode and time, and the user vouches for it.
  if (!is_at_recorded_path) return "";
  if (then.modified_ns != 0) return then.modified_ns == now.modified_ns ? "" : kChanged;
  if (!is_local_ && (host_is_known_ || then.inode == 0))
    return "it was recorded on another machine, without a build id";
  const bool is_newer = written_unix_ns_ != 0 && now.modified_ns > written_unix_ns_;
  return is_newer || (then.inode != 0 && then.inode != now.inode) ? kChanged : "";
}

elf::ElfFile BinaryFinder::open_vdso(const RecordedFile& file) const {
  if (vdso_) return {as_bytes(*vdso_), vdso_};
  if (file.build_id.empty() ? is_local_ : has_recorded_id(file, elf::own_vdso()))
    return {elf::own_vdso(), nullptr};
  fail("it belongs to another kernel");
}

elf::ElfFile BinaryFinder::open(const RecordedFile& file) const {
  if (file.path == "[vdso]") return open_vdso(file);
  if (!file.path.starts_with('/')) fail("it is not a file");
  if (file.pinned && pin_is_intact(file)) return elf::ElfFile{file.pinned};

  std::string cause = "it was not found";
  const auto try_path = [&](const std::string& path) -> std::shared_ptr<const MappedFile> {
    std::shared_ptr<const MappedFile> found;
    try {
      found = std::make_shared<const MappedFile>(path);
    } catch (const Error&) {
      if (::access(path.c_str(), R_OK) != 0 && errno == EACCES) cause = "it cannot be read by this user";
      return nullptr;
    }
    const std::string why_not = objection(file, *found, path == file.path);
    if (why_not.empty()) return found;
    cause = why_not;
    return nullptr;
  };
  const std::string id = to_hex(as_bytes(file.build_id));
  for (const std::string& path : elf::binary_places(file.path, id, symfs_)) {
    if (const auto found = try_path(path)) return elf::ElfFile{found};
  }
  if (debuginfod_ && !id.empty()) {
    const auto path = elf::fetch_from_debuginfod(as_bytes(file.build_id), elf::Download::Executable);
    if (const auto found = path ? try_path(*path) : nullptr) return elf::ElfFile{found};
  }
  fail("{}; put the recorded file in a folder and resolve again with --symfs FOLDER", cause);
}

}  // namespace scorch
