#pragma once

#include "../process_table.h"
#include "scorch/runtimes/runtime.h"

namespace scorch {

// Some programs copy their code onto anonymous pages, often huge ones, and leave it at its address. The
// kernel then reports it as it does a JIT's. This tells the two apart, for one process.
class MovedCode {
 public:
  // Call it before the address space takes the mapping. It keeps what an anonymous one displaces.
  void before(const capture::Mapping& mapping, const ProcessTable& processes,
              const unwind::AddressSpace& space);

  // If the anonymous memory at `pc` holds a binary's code, the mapping that says so. Its views last until the
  // next call.
  std::optional<capture::Mapping> find(uint64_t pc, const ProcessTable& processes,
                                       const unwind::AddressSpace& space, runtimes::Host& host);

 private:
  // Where a binary's code would lie, were all of it still mapped.
  struct Text {
    uint64_t start = 0;
    uint64_t end = 0;
    elf::ElfFile file;
    uint64_t file_offset = 0;
    RecordedFile recorded;
  };
  void remember(const unwind::MappedCode& code, const ProcessTable& processes);

  std::vector<Text> texts_;
  uint64_t looked_at_version_ = 0;
};

}  // namespace scorch
