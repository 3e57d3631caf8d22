#include <capstone/capstone.h>
#include <dwarf.h>

#include <algorithm>

#include "architecture.h"
#include "scorch/base/text.h"

namespace scorch::unwind {
namespace {

using namespace std::string_view_literals;

constexpr uint8_t kRbp = 6;
constexpr uint8_t kRsp = 7;
constexpr uint8_t kRip = 16;

// By DWARF number, the whole register first.
constexpr std::array<std::array<x86_reg, 5>, 16> kX86Names{{
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
}};

uint8_t x86_number(unsigned name, size_t widths = 1) {
  for (uint8_t number = 0; name != X86_REG_INVALID && number < kX86Names.size(); ++number) {
    if (std::count(kX86Names[number].begin(), kX86Names[number].begin() + widths, name) != 0) return number;
  }
  return Effect::kNoRegister;
}

uint8_t whole_register(const cs_x86_op& operand) {
  return operand.type == X86_OP_REG ? x86_number(operand.reg) : Effect::kNoRegister;
}

uint8_t base_register(const cs_x86_op& operand) {
  const bool is_plain = operand.type == X86_OP_MEM && operand.mem.index == X86_REG_INVALID &&
                        operand.mem.segment == X86_REG_INVALID;
  return is_plain ? x86_number(operand.mem.base) : Effect::kNoRegister;
}

// Empty unless the instruction moves addresses about in a way that can be followed.
std::vector<Effect> x86_moves(const cs_insn& instruction) {
  using enum Effect::Kind;
  const cs_x86& detail = instruction.detail->x86;
  const cs_x86_op& to = detail.operands[0];
  const cs_x86_op& from = detail.operands[1];
  const uint8_t target = detail.op_count > 0 ? whole_register(to) : Effect::kNoRegister;
  const bool has_target = target != Effect::kNoRegister;
  switch (instruction.id) {
    case X86_INS_PUSH:
    case X86_INS_PUSHFQ:
      return {{Store, target, kRsp, -8}, {Set, kRsp, kRsp, -8}};
    case X86_INS_POP:
    case X86_INS_POPFQ:
      return {{Set, kRsp, kRsp, 8}, {Load, target, kRsp, -8}};
    case X86_INS_LEAVE:
      return {{Set, kRsp, kRbp, 8}, {Load, kRbp, kRsp, -8}};
    case X86_INS_MOV:
      if (to.type == X86_OP_MEM) return {{Store, whole_register(from), base_register(to), to.mem.disp}};
      if (has_target && from.type == X86_OP_MEM) return {{Load, target, base_register(from), from.mem.disp}};
      if (has_target) return {{Set, target, whole_register(from)}};
      return {};
    case X86_INS_LEA:
      if (has_target) return {{Set, target, base_register(from), from.mem.disp}};
      return {};
    case X86_INS_ADD:
    case X86_INS_SUB:
      if (has_target && from.type == X86_OP_IMM)
        return {{Set, target, target, instruction.id == X86_INS_ADD ? from.imm : -from.imm}};
      return {};
    default:
      return {};
  }
}

Instruction translate_x86(size_t capstone, const cs_insn& instruction) {
  using enum Instruction::Flow;
  const cs_x86& detail = instruction.detail->x86;
  const cs_x86_op& operand = detail.operands[0];
  const bool is_direct = detail.op_count == 1 && operand.type == X86_OP_IMM;
  const auto returning = [](int64_t popped) {
    return Instruction{
        .flow = Return,
        .effects = {{Effect::Kind::Load, kRip, kRsp}, {Effect::Kind::Set, kRsp, kRsp, 8 + popped}}};
  };
  switch (instruction.id) {
    case X86_INS_RET:
      return returning(is_direct ? operand.imm : 0);
    case X86_INS_CALL:
      return {.flow = Call, .destination = is_direct ? static_cast<uint64_t>(operand.imm) : 0};
    case X86_INS_UD2:
    case X86_INS_HLT:
    case X86_INS_INT3:
      return {Lost};
    case X86_INS_JMP:
      if (is_direct) return {.flow = Jump, .destination = static_cast<uint64_t>(operand.imm)};
      return operand.type == X86_OP_MEM && operand.mem.base == X86_REG_RIP ? returning(0) : Instruction{Lost};
    default:
      break;
  }
  if (is_direct && cs_insn_group(capstone, &instruction, CS_GRP_BRANCH_RELATIVE)) {
    return {.flow = Branch, .destination = static_cast<uint64_t>(operand.imm)};
  }
  Instruction result{.effects = x86_moves(instruction)};
  cs_regs read, written;
  uint8_t read_count = 0, written_count = 0;
  if (result.effects.empty())
    cs_regs_access(capstone, &instruction, read, &read_count, written, &written_count);
  for (uint8_t i = 0; i < written_count; ++i)
    result.effects.push_back({Effect::Kind::Clobber, x86_number(written[i], 5)});
  return result;
}

// The length of "ff /2", an indirect call, at the start of the code; else 0.
size_t indirect_call_length(std::string_view code) {
  if (code.size() < 2 || code[0] != '\xff' || (code[1] & 0x38) != 0x10) return 0;
  const unsigned mode = static_cast<uint8_t>(code[1]) >> 6;
  const bool has_index = mode != 3 && (code[1] & 7) == 4;
  if (has_index && code.size() < 3) return 0;
  const bool is_absolute = mode == 0 && (code[has_index ? 2 : 1] & 7) == 5;
  return 2 + (has_index ? 1 : 0) + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

bool x86_follows_call(const elf::ElfFile& binary, uint64_t return_address) {
  constexpr size_t kLongestCall = 7;
  for (size_t length = 2; length <= kLongestCall; ++length) {
    const std::string_view code =
        as_text(binary.bytes_at(elf::ImageAddr{return_address - length})).substr(0, length);
    if ((length == 5 && code.starts_with('\xe8')) || indirect_call_length(code) == length) return true;
  }
  return false;
}

std::optional<Rule> x86_known_stub(const elf::ElfFile& binary, uint64_t pc) {
  constexpr std::string_view kSignalReturn = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv;  // mov $15, %rax; syscall
  if (code_is(binary, pc, kSignalReturn) || code_is(binary, pc - 7, kSignalReturn) ||
      code_is(binary, pc - 9, kSignalReturn)) {
    constexpr uint64_t kMachineContextOffset = 40;
    constexpr uint8_t kOrder[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, kRbp, 3, 1, 0, 2, kRsp, kRip};
    static const GeneralRule context = saved_context_rule(Arch::X86_64, kMachineContextOffset, kOrder);
    return Rule{.general = &context, .kind = Rule::Kind::General, .interrupted_caller = true};
  }
  constexpr std::string_view kMuslThreadStart =
      "\x31\xed\x5f\x41\xff\xd1";  // xor %ebp, %ebp; pop %rdi; call *%r9
  constexpr std::string_view kGlibcContextEnd =
      "\x48\x89\xdc\x48\x8b\x3c\x24";  // mov %rbx, %rsp; mov (%rsp), %rdi
  // Boost.Context: push %rbp; jmp *%rbx; and then what its fibers return to: xor %rdi, %rdi; call _exit
  constexpr std::string_view kBoostContextEnd = "\xff\xe3\x48\x31\xff\xe8";
  if (code_is(binary, pc - kMuslThreadStart.size(), kMuslThreadStart) ||
      code_is(binary, pc - 2, kBoostContextEnd) || code_is(binary, pc, kGlibcContextEnd)) {
    return Rule::stop(StackEnd::Root);
  }
  return std::nullopt;
}

// OpenSSL's SHA-2 slides its stack pointer, and keeps the old one just below it, where the kernel's copy does
// not reach. The prologue saved that value in the frame too, as one of the words that point a little way up.
std::vector<GeneralRule> x86_other_rules(const Rule& rule, StackView stack, uint64_t sp) {
  constexpr uint64_t kLargestFrame = 8192;
  const Expression& cfa = rule.general->cfa;
  std::vector<GeneralRule> rules;
  if (cfa.size() < 2 || cfa[0].code != DW_OP_breg7 || static_cast<int64_t>(cfa[0].operand) >= 0 ||
      cfa[1].code != DW_OP_deref)
    return rules;
  for (uint64_t offset = 0; offset < kLargestFrame && stack.has_word(sp + offset); offset += 8) {
    if (stack.word(sp + offset) - (sp + offset) < kLargestFrame)
      rules.emplace_back(*rule.general).cfa[0].operand = offset;
  }
  return rules;
}

// The code that Python 3.12's -X perf generates only aligns the stack and calls.
std::optional<Registers> leave_python_trampoline(const AddressSpace& space, const Registers& registers,
                                                 StackView stack) {
  const uint64_t sp = registers.value[kRsp];
  if (registers.value[kRbp] == sp || !stack.has_word(sp + 8)) return std::nullopt;
  const MappedCode* code = space.find(RuntimeAddr{stack.word(sp + 8)});
  const std::string_view name = code != nullptr ? base_name(code->module->path()) : "";
  if (!name.starts_with("python") && !name.starts_with("libpython")) return std::nullopt;
  Registers caller = registers;
  caller.set(kRip, stack.word(sp + 8));
  caller.set(kRsp, sp + 16);
  return caller;
}

}  // namespace

const Architecture& x86_64() {
  static const Architecture kX86{.frame_pointer_rule = {.cfa_offset = 16,
                                                        .return_offset = -8,
                                                        .saved = 1U << kRbp,
                                                        .slots = {-1},
                                                        .cfa_register = kRbp,
                                                        .kind = Rule::Kind::Offsets,
                                                        .guessed = true},
                                 .pushed_by_call = 8,
                                 .translate = translate_x86,
                                 .follows_call = x86_follows_call,
                                 .known_stub = x86_known_stub,
                                 .other_rules = x86_other_rules,
                                 .leave_frameless_call = leave_python_trampoline};
  return kX86;
}

}  // namespace scorch::unwind
