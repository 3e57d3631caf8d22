#include "disassembler.h"

#include <capstone/capstone.h>

#include <algorithm>

#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "scorch/profile/function_name.h"

namespace scorch {
namespace {

class Capstone {
 public:
  explicit Capstone(Arch arch) {
    if (arch == Arch::Other) fail("only x86-64 and aarch64 code can be disassembled");
    const cs_err error = arch == Arch::X86_64 ? cs_open(CS_ARCH_X86, CS_MODE_64, &handle_)
                                              : cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle_);
    if (error != CS_ERR_OK) fail("cannot start the disassembler: {}", cs_strerror(error));
    instruction_ = cs_malloc(handle_);
  }
  Capstone(const Capstone&) = delete;
  Capstone& operator=(const Capstone&) = delete;
  ~Capstone() {
    cs_free(instruction_, 1);
    cs_close(&handle_);
  }

  // Null if the bytes start no instruction. Lasts until the next call.
  const cs_insn* decode(Bytes code, uint64_t address) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
    size_t size = code.size();
    return size > 0 && cs_disasm_iter(handle_, &bytes, &size, &address, instruction_) ? instruction_
                                                                                      : nullptr;
  }

 private:
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

// Names the function that a direct call or jump goes to.
std::string target_comment(const cs_insn& instruction, const elf::SymbolIndex& symbols) {
  const std::string_view mnemonic = instruction.mnemonic;
  std::string_view operand = instruction.op_str;
  if (operand.starts_with('#')) operand.remove_prefix(1);
  const bool branches =
      mnemonic.ends_with("call") || mnemonic.starts_with('j') || mnemonic == "b" || mnemonic == "bl";
  const auto target =
      branches && operand.starts_with("0x") ? parse_integer<uint64_t>(operand.substr(2), 16) : std::nullopt;
  const elf::Symbol* symbol = target ? symbols.find(elf::ImageAddr{*target}) : nullptr;
  return symbol != nullptr && symbol->start == *target ? formatted(" <{}>", function_name(symbol->name)) : "";
}

}  // namespace

std::vector<Instruction> disassemble(const elf::ElfFile& binary, const elf::SymbolIndex& symbols,
                                     uint64_t start, uint64_t end,
                                     const std::vector<uint64_t>& known_starts) {
  Capstone capstone(binary.arch());
  std::vector<Instruction> instructions;
  for (uint64_t address = start; address >= start && address < end; address += instructions.back().size) {
    const Bytes code = binary.bytes_at(elf::ImageAddr{address});
    if (const cs_insn* decoded = capstone.decode(code, address)) {
      const std::string text =
          formatted("{:<7} {}{}", decoded->mnemonic, decoded->op_str, target_comment(*decoded, symbols));
      instructions.push_back({address, decoded->size, std::string(trim(text))});
      continue;
    }
    const auto next = std::upper_bound(known_starts.begin(), known_starts.end(), address);
    const bool fixed_size = binary.arch() == Arch::Aarch64 && !code.empty();
    const uint64_t size = fixed_size ? 4 : std::min(end, next == known_starts.end() ? end : *next) - address;
    instructions.push_back({address, size, formatted("({} bytes not decoded)", size)});
  }
  return instructions;
}

}  // namespace scorch
