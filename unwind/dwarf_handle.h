#pragma once

#include <elfutils/libdw.h>

#include "scorch/base/error.h"
#include "scorch/elf/elf_file.h"

namespace scorch::unwind {

// libdw's view of a file whose sections are not compressed. For one thread.
class DwarfHandle {
 public:
  explicit DwarfHandle(const elf::ElfFile& file)
      : file_(file),
        elf_(file.open_handle()),
        dwarf_(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr), dwarf_end) {
    if (!dwarf_) fail("{}", dwarf_errmsg(-1));
  }

  Dwarf* get() const { return dwarf_.get(); }

 private:
  elf::ElfFile file_;
  elf::ElfHandle elf_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_;
};

}  // namespace scorch::unwind
