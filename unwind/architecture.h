#pragma once

#include "instruction.h"
#include "scorch/elf/elf_file.h"
#include "scorch/unwind/address_space.h"

namespace scorch::unwind {

inline constexpr unsigned kLinkRegister = 30;

// The registers that a callee preserves, less the stack pointer.
constexpr uint32_t preserved_registers(Arch arch) { return arch == Arch::Aarch64 ? 0x3ff80000 : 0xf048; }

// Takes pointer authentication bits off a return address.
constexpr uint64_t code_address(Arch arch, uint64_t value) {
  return arch == Arch::Aarch64 ? value & ((uint64_t{1} << 48) - 1) : value;
}

// All else that unwinding must know of an instruction set.
struct Architecture {
  Rule frame_pointer_rule;
  uint64_t pushed_by_call;  // bytes
  Instruction (*translate)(size_t capstone, const cs_insn& instruction);
  bool (*follows_call)(const elf::ElfFile& binary, uint64_t return_address);
  // For code that C libraries and kernels ship without CFI: signal returns and the starts of threads.
  std::optional<Rule> (*known_stub)(const elf::ElfFile& binary, uint64_t pc);
  // Rules to try, in order, where a general rule needs memory that no copy of the stack holds.
  std::vector<GeneralRule> (*other_rules)(const Rule& rule, StackView stack, uint64_t sp);
  // The caller's registers, if the generated code that made a call is known to keep no frame pointer.
  std::optional<Registers> (*leave_frameless_call)(const AddressSpace& space, const Registers& registers,
                                                   StackView stack);
};

const Architecture& x86_64();
const Architecture& aarch64();
inline const Architecture& architecture(Arch arch) { return arch == Arch::Aarch64 ? aarch64() : x86_64(); }

inline bool code_is(const elf::ElfFile& binary, uint64_t address, std::string_view code) {
  return as_text(binary.bytes_at(elf::ImageAddr{address})).starts_with(code);
}

// A signal frame whose saved registers, in `order`, start at `offset` from the stack pointer.
GeneralRule saved_context_rule(Arch arch, uint64_t offset, std::span<const uint8_t> order);

}  // namespace scorch::unwind
