#pragma once

#include "go_table.h"

namespace scorch::unwind {

// From the runtime's module data, whose first word points at the table. Borrows the binary.
GoTable::Extras read_go_module_data(const elf::ElfFile& binary, uint64_t table_address);

}  // namespace scorch::unwind
