#include "disassembler.h"

#include <capstone/capstone.h>

#include <algorithm>

#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "scorch/elf/instruction_decoder.h"
#include "scorch/profile/function_name.h"

namespace scorch {
namespace {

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
  if (binary.arch() == Arch::Other) fail("only x86-64 and aarch64 code can be disassembled");
  elf::InstructionDecoder capstone(binary.arch(), elf::InstructionDecoder::Detail::Text);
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
