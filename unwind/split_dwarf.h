#pragma once

#include <deque>
#include <mutex>

#include "dwarf_handle.h"
#include "scorch/elf/debug_files.h"

namespace scorch::unwind {

// Finds the entries that -gsplit-dwarf left out of a binary, in its .dwp package or in .dwo files.
//
// libdw reads no package before version 0.191, and finds a .dwo only by the absolute path in its skeleton
// unit. So each unit is copied to a file in memory, and libdw is given a new skeleton that names that file.
class SplitDwarf {
 public:
  // `holder` has the skeletons of the binary that was at `path`.
  SplitDwarf(elf::ElfFile holder, std::string path, elf::SearchPaths search)
      : holder_(std::move(holder)), path_(std::move(path)), search_(std::move(search)) {}

  // The root of the skeleton's entries, which lasts as long as `owners`. Safe from any thread.
  std::optional<Dwarf_Die> entries_of(Dwarf_Die skeleton, std::deque<DwarfHandle>& owners);

 private:
  const std::optional<elf::ElfFile>& package();
  std::vector<std::string> places_of(Dwarf_Die skeleton) const;

  elf::ElfFile holder_;
  std::string path_;
  elf::SearchPaths search_;
  std::once_flag looked_for_package_;
  std::optional<elf::ElfFile> package_;
};

}  // namespace scorch::unwind
