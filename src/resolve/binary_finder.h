#pragma once

#include "scorch/capture/pinned_files.h"
#include "scorch/elf/debug_files.h"

namespace scorch {

// A 32-bit process has a vDSO of its own kind, under the same name.
inline constexpr std::string_view kNarrowVdso = "[vdso32]";
inline bool is_narrow_vdso(const capture::Mapping& mapping) {
  return mapping.path == "[vdso]" && mapping.start <= UINT32_MAX;
}

// A mapping's file, as recorded.
struct RecordedFile {
  std::string path;
  std::string build_id;  // raw bytes
  FileStamp stamp;
  std::shared_ptr<const MappedFile> pinned;
};

// Opens the very file that was mapped, or says why it cannot.
class BinaryFinder {
 public:
  BinaryFinder(std::string symfs, bool debuginfod) : symfs_(std::move(symfs)), debuginfod_(debuginfod) {}

  void set_session(const capture::Session& session);
  void set_vdso(Bytes image);
  // Whether paths and pids in the recording are this machine's.
  bool is_local() const { return is_local_; }

  // Throws Error, with the cause and the remedy. Safe from any thread.
  elf::ElfFile open(const RecordedFile& file) const;

 private:
  elf::ElfFile open_vdso(const RecordedFile& file) const;
  std::string remedy() const;

  std::string symfs_;
  bool debuginfod_;
  std::shared_ptr<const std::string> vdso_, narrow_vdso_;
  bool is_local_ = true;
  bool host_is_known_ = true;
  uint64_t written_unix_ns_ = 0;
};

}  // namespace scorch
