#include "scorch/elf/instruction_decoder.h"

#include <capstone/capstone.h>

#include "scorch/base/error.h"

namespace scorch::elf {

InstructionDecoder::InstructionDecoder(Arch arch, Detail detail) {
  if (arch == Arch::Other) return;
  const cs_err error = arch == Arch::X86_64 ? cs_open(CS_ARCH_X86, CS_MODE_64, &handle_)
                                            : cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle_);
  if (error != CS_ERR_OK) fail("cannot start the disassembler: {}", cs_strerror(error));
  if (detail == Detail::Operands) cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  instruction_ = cs_malloc(handle_);
}

InstructionDecoder::~InstructionDecoder() {
  if (instruction_ != nullptr) cs_free(instruction_, 1);
  cs_close(&handle_);
}

const cs_insn* InstructionDecoder::decode(Bytes code, uint64_t address) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
  size_t size = code.size();
  const bool decoded =
      instruction_ != nullptr && size > 0 && cs_disasm_iter(handle_, &bytes, &size, &address, instruction_);
  return decoded ? instruction_ : nullptr;
}

}  // namespace scorch::elf
