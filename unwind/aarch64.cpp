#include <capstone/capstone.h>

#include <numeric>

#include "architecture.h"
#include "scorch/base/byte_cursor.h"

namespace scorch::unwind {
namespace {

using namespace std::string_view_literals;

constexpr uint8_t kX29 = 29;
constexpr uint8_t kSp = 31;
constexpr uint8_t kPc = 32;

uint8_t arm_number(unsigned name) {
  if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28) return static_cast<uint8_t>(name - ARM64_REG_X0);
  if (name == ARM64_REG_X29) return kX29;
  if (name == ARM64_REG_X30) return kLinkRegister;
  return name == ARM64_REG_SP ? kSp : Effect::kNoRegister;
}

uint8_t arm_register(const cs_arm64_op& operand) {
  return operand.type == ARM64_OP_REG ? arm_number(operand.reg) : Effect::kNoRegister;
}

// ldr, str, ldp and stp: `count` registers, the address, and for post-indexing an increment.
std::vector<Effect> transfers(const cs_arm64& detail, Effect::Kind kind, int count) {
  const cs_arm64_op& memory = detail.operands[count];
  if (detail.op_count <= count || memory.type != ARM64_OP_MEM || memory.mem.index != ARM64_REG_INVALID)
    return {};
  const uint8_t base = arm_number(memory.mem.base);
  const unsigned first = detail.operands[0].reg;
  if (kind == Effect::Kind::Load && first >= ARM64_REG_W0 && first <= ARM64_REG_W30) return {};
  std::vector<Effect> effects;
  for (int i = 0; i < count; ++i)
    effects.push_back({kind, arm_register(detail.operands[i]), base, memory.mem.disp + 8 * i});
  if (effects.front().target == base) std::swap(effects.front(), effects.back());
  if (detail.writeback) {
    effects.push_back({Effect::Kind::Set, base, base,
                       detail.op_count > count + 1 ? detail.operands[count + 1].imm : memory.mem.disp});
  }
  return effects;
}

// Empty unless the instruction moves addresses about in a way that can be followed.
std::vector<Effect> arm_moves(const cs_insn& instruction) {
  using enum Effect::Kind;
  const cs_arm64& detail = instruction.detail->arm64;
  const uint8_t target = arm_register(detail.operands[0]);
  switch (instruction.id) {
    case ARM64_INS_LDR:
    case ARM64_INS_LDUR:
      return transfers(detail, Load, 1);
    case ARM64_INS_STR:
    case ARM64_INS_STUR:
      return transfers(detail, Store, 1);
    case ARM64_INS_LDP:
      return transfers(detail, Load, 2);
    case ARM64_INS_STP:
      return transfers(detail, Store, 2);
    case ARM64_INS_MOV:
      if (target == Effect::kNoRegister) return {};
      return {{Set, target, arm_register(detail.operands[1])}};
    case ARM64_INS_ADD:
    case ARM64_INS_SUB: {
      const cs_arm64_op& amount = detail.operands[2];
      if (target == Effect::kNoRegister || detail.op_count != 3 || amount.type != ARM64_OP_IMM) return {};
      const int64_t value = amount.imm << amount.shift.value;
      return {
          {Set, target, arm_register(detail.operands[1]), instruction.id == ARM64_INS_ADD ? value : -value}};
    }
    default:
      return {};
  }
}

Instruction translate_arm(size_t capstone, const cs_insn& instruction) {
  using enum Instruction::Flow;
  const cs_arm64& detail = instruction.detail->arm64;
  const auto going = [&](Instruction::Flow flow) {
    return Instruction{.flow = flow,
                       .destination = static_cast<uint64_t>(detail.operands[detail.op_count - 1].imm)};
  };
  const Instruction returning{.flow = Return, .effects = {{Effect::Kind::Set, kPc, kLinkRegister}}};
  switch (instruction.id) {
    case ARM64_INS_RET:
      return returning;
    case ARM64_INS_BR:
      return detail.operands[0].reg == ARM64_REG_X17 ? returning : Instruction{Lost};
    case ARM64_INS_BL:
      return going(Call);
    case ARM64_INS_BLR:
      return {Call};
    case ARM64_INS_BRK:
      return {Lost};
    case ARM64_INS_B:
      return going(detail.cc == ARM64_CC_INVALID || detail.cc == ARM64_CC_AL ? Jump : Branch);
    case ARM64_INS_CBZ:
    case ARM64_INS_CBNZ:
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
      return going(Branch);
    // Capstone 4 lists the first operand of a comparison as written.
    case ARM64_INS_CMP:
    case ARM64_INS_CMN:
    case ARM64_INS_TST:
      return {};
    default:
      break;
  }
  Instruction result{.effects = arm_moves(instruction)};
  cs_regs read, written;
  uint8_t read_count = 0, written_count = 0;
  if (result.effects.empty())
    cs_regs_access(capstone, &instruction, read, &read_count, written, &written_count);
  for (uint8_t i = 0; i < written_count; ++i) {
    const bool is_half = written[i] >= ARM64_REG_W0 && written[i] <= ARM64_REG_W30;
    result.effects.push_back({Effect::Kind::Clobber, is_half ? static_cast<uint8_t>(written[i] - ARM64_REG_W0)
                                                             : arm_number(written[i])});
  }
  return result;
}

bool arm_follows_call(const elf::ElfFile& binary, uint64_t return_address) {
  const Bytes code = binary.bytes_at(elf::ImageAddr{return_address - 4});
  if (code.size() < 4 || return_address % 4 != 0) return false;
  const auto word = ByteCursor{code}.read<uint32_t>();
  return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;  // bl, or blr in any form
}

std::optional<Rule> arm_known_stub(const elf::ElfFile& binary, uint64_t pc) {
  // Boost.Context: ret; and then what its fibers return to: mov x0, #0; bl _exit
  constexpr std::string_view kBoostContextEnd = "\xc0\x03\x5f\xd6\0\0\x80\xd2"sv;
  if (code_is(binary, pc - 4, kBoostContextEnd) && arm_follows_call(binary, pc + 8))
    return Rule::stop(StackEnd::Root);
  constexpr std::string_view kSignalReturn = "\x68\x11\x80\xd2\x01\0\0\xd4"sv;  // mov x8, #139; svc #0
  if (!code_is(binary, pc, kSignalReturn) && !code_is(binary, pc - 4, kSignalReturn) &&
      !code_is(binary, pc - 8, kSignalReturn)) {
    return std::nullopt;
  }
  // siginfo, then the ucontext up to its sigcontext, then the fault address.
  constexpr uint64_t kRegistersOffset = 128 + 176 + 8;
  static const GeneralRule context = [] {
    std::array<uint8_t, Registers::kMax> order;
    std::iota(order.begin(), order.end(), 0);
    return saved_context_rule(Arch::Aarch64, kRegistersOffset, order);
  }();
  return Rule{.general = &context, .kind = Rule::Kind::General, .interrupted_caller = true};
}

}  // namespace

const Architecture& aarch64() {
  static const Architecture kArm{
      .frame_pointer_rule = {.cfa_offset = 16,
                             .return_offset = -8,
                             .saved = 1U << kX29,
                             .slots = {-1},
                             .cfa_register = kX29,
                             .kind = Rule::Kind::Offsets,
                             .guessed = true},
      .pushed_by_call = 0,
      .translate = translate_arm,
      .follows_call = arm_follows_call,
      .known_stub = arm_known_stub,
      .other_rules = [](const Rule&, StackView, uint64_t) { return std::vector<GeneralRule>{}; },
      .leave_frameless_call = [](const AddressSpace&, const Registers&,
                                 StackView) { return std::optional<Registers>{}; }};
  return kArm;
}

}  // namespace scorch::unwind
