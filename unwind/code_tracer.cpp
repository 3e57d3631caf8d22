#include "code_tracer.h"

#include <absl/container/flat_hash_set.h>
#include <capstone/capstone.h>
#include <dwarf.h>

#include <algorithm>
#include <deque>

#include "step.h"

namespace scorch::unwind {
namespace {

// A term plus a constant. Terms below Registers::kMax are the registers as they were when tracing began.
struct Value {
  uint32_t term = 0;
  uint64_t offset = 0;
  bool operator==(const Value&) const = default;
};

struct Path {
  uint64_t pc = 0;
  std::array<Value, Registers::kMax> registers;
  std::vector<std::pair<Value, Value>> stores;  // address and content
  std::optional<Value> sp_at_call;
};

// Runs code on symbolic values, each instruction at most once.
class Explorer {
 public:
  Explorer(CodeTracer& code, Arch arch) : code_(code), arch_(arch) {}

  // Gives each path that returns or reaches `goal` to `accept`, until that makes a rule of one.
  template <class Accept>
  std::optional<GeneralRule> explore(uint64_t start, uint64_t end, uint64_t goal, bool after_call,
                                     Accept accept) {
    constexpr size_t kMaxInstructions = 20'000;
    Path first{.pc = start};
    for (uint32_t number = 0; number < Registers::kMax; ++number) first.registers[number] = {number};
    if (after_call) return_from_call(first);
    std::deque<Path> paths{first};
    absl::flat_hash_set<uint64_t> seen;
    while (!paths.empty()) {
      Path path = std::move(paths.front());
      paths.pop_front();
      while (seen.size() < kMaxInstructions &&
             (path.pc == goal || (path.pc != end && seen.insert(path.pc).second))) {
        if (path.pc == goal) return accept(path);
        const Instruction& instruction = code_.decode(path.pc);
        for (const Effect& effect : instruction.effects) apply(effect, path);
        path.pc = instruction.flow == Instruction::Flow::Jump ? instruction.destination
                                                              : path.pc + instruction.size;
        if (instruction.flow == Instruction::Flow::Next || instruction.flow == Instruction::Flow::Jump)
          continue;
        if (instruction.flow == Instruction::Flow::Branch) {
          paths.emplace_front(path).pc = instruction.destination;
          continue;
        }
        if (instruction.flow == Instruction::Flow::Call) {
          // The callee may never return, so paths without calls go first.
          return_from_call(path);
          paths.push_back(std::move(path));
        } else if (instruction.flow == Instruction::Flow::Return && goal == 0) {
          if (auto rule = accept(path)) return rule;
        }
        break;
      }
    }
    return std::nullopt;
  }

  // The address that the value was loaded from, if it is just that.
  std::optional<Value> source_of(Value value) const {
    return value.term >= Registers::kMax && value.offset == 0 ? loads_[value.term - Registers::kMax]
                                                              : std::nullopt;
  }

  // Empty if the value depends on something unknown.
  Expression compute(Value value) const {
    if (value.term < Registers::kMax) return {{DW_OP_bregx, value.term, value.offset}};
    const std::optional<Value> address = source_of({value.term});
    Expression expression = address ? compute(*address) : Expression{};
    if (!expression.empty())
      expression.insert(expression.end(), {{DW_OP_deref}, {DW_OP_plus_uconst, value.offset}});
    return expression;
  }

  Expression locate(Value value) const {
    if (const auto address = source_of(value)) return compute(*address);
    Expression expression = compute(value);
    if (!expression.empty()) expression.push_back({DW_OP_stack_value});
    return expression;
  }

 private:
  Value new_term(std::optional<Value> loaded_from = std::nullopt) {
    // Pointer chasing never leads to a return address, and would only deepen the expressions.
    const auto is_loaded = [&](Value value) { return source_of({value.term}).has_value(); };
    if (loaded_from && is_loaded(*loaded_from) && is_loaded(*source_of({loaded_from->term})))
      loaded_from.reset();
    loads_.push_back(loaded_from);
    return {static_cast<uint32_t>(Registers::kMax + loads_.size() - 1)};
  }

  void return_from_call(Path& path) {
    path.sp_at_call = path.registers[sp_register(arch_)];
    for (unsigned number = 0; number < pc_register(arch_); ++number) {
      if (number != sp_register(arch_) && ((preserved_registers(arch_) >> number) & 1) == 0)
        path.registers[number] = new_term();
    }
  }

  void apply(const Effect& effect, Path& path) {
    constexpr size_t kMaxStores = 128;
    const auto read = [&](uint8_t number) {
      return number == Effect::kNoRegister ? new_term() : path.registers[number];
    };
    Value value = read(effect.base);
    value.offset = offset_by(value.offset, effect.offset);
    if (effect.kind == Effect::Kind::Load || effect.kind == Effect::Kind::Store) {
      const auto stored = std::find_if(path.stores.begin(), path.stores.end(),
                                       [&](const auto& store) { return store.first == value; });
      if (effect.kind == Effect::Kind::Load) {
        value = stored != path.stores.end() ? stored->second : new_term(value);
      } else if (stored != path.stores.end()) {
        stored->second = read(effect.target);
      } else if (effect.base != Effect::kNoRegister && path.stores.size() < kMaxStores) {
        path.stores.emplace_back(value, read(effect.target));
      }
    }
    if (effect.kind != Effect::Kind::Store && effect.target != Effect::kNoRegister)
      path.registers[effect.target] = value;
  }

  CodeTracer& code_;
  Arch arch_;
  std::vector<std::optional<Value>> loads_;  // for each later term: its address, or nothing if it is unknown
};

template <class Visit>
void for_each_preserved(Arch arch, Visit visit) {
  for (uint32_t rest = preserved_registers(arch); rest != 0; rest &= rest - 1)
    visit(static_cast<uint8_t>(std::countr_zero(rest)));
}

// An expression for the address `term + offset`, from a register that still leads there.
Expression reach(const Path& path, Arch arch, Value address) {
  Expression expression;
  const auto try_register = [&](unsigned number) {
    const Value held = path.registers[number];
    if (held.term == address.term) expression = {{DW_OP_bregx, number, address.offset - held.offset}};
  };
  // The last match wins: a frame pointer stays right when a loop pushes, and the stack pointer does not.
  for_each_preserved(arch, try_register);
  try_register(sp_register(arch));
  try_register(fp_register(arch));
  return expression;
}

// Where the value that a register had at the function's start is now.
Expression find_original(const Path& path, Arch arch, uint8_t number) {
  for (const auto& [address, content] : path.stores) {
    if (content == Value{number}) return reach(path, arch, address);
  }
  return path.registers[number] == Value{number} ? Expression{{DW_OP_regx, number}} : Expression{};
}

}  // namespace

CodeTracer::CodeTracer(const elf::ElfFile& binary)
    : CodeTracer(binary.arch(),
                 [&binary](uint64_t address) { return binary.bytes_at(elf::ImageAddr{address}); }) {}

CodeTracer::CodeTracer(Arch arch, std::function<Bytes(uint64_t)> code_at)
    : arch_(arch), code_at_(std::move(code_at)), decoder_(arch, elf::InstructionDecoder::Detail::Operands) {}

const Instruction& CodeTracer::decode(uint64_t address) {
  const auto [entry, is_new] = decoded_.try_emplace(address, Instruction{Instruction::Flow::Lost});
  if (!is_new) return entry->second;
  if (const cs_insn* decoded = decoder_.decode(code_at_(address), address)) {
    entry->second = architecture(arch_).translate(decoder_.handle(), *decoded);
    entry->second.size = static_cast<uint8_t>(decoded->size);
  }
  return entry->second;
}

std::optional<GeneralRule> CodeTracer::trace_to_return(uint64_t pc, uint64_t function_end, bool after_call) {
  const Arch arch = arch_;
  Explorer explorer{*this, arch};
  return explorer.explore(
      pc, function_end, 0, after_call, [&](const Path& path) -> std::optional<GeneralRule> {
        const Value cfa = path.registers[sp_register(arch)];
        // Calls are made on 16-byte boundaries. A path that breaks this ran on from a call that does not
        // return.
        if (path.sp_at_call && path.sp_at_call->term == cfa.term &&
            (cfa.offset - path.sp_at_call->offset) % 16 != 0)
          return std::nullopt;
        GeneralRule rule{explorer.compute(cfa), explorer.locate(path.registers[pc_register(arch)])};
        if (rule.cfa.empty() || rule.return_address.empty()) return std::nullopt;
        for_each_preserved(arch, [&](uint8_t number) {
          if (path.registers[number] != Value{number})
            rule.registers.push_back({number, explorer.locate(path.registers[number])});
        });
        return rule;
      });
}

std::optional<GeneralRule> CodeTracer::trace_from_start(uint64_t function_start, uint64_t function_end,
                                                        uint64_t pc) {
  const Arch arch = arch_;
  const uint64_t pushed = architecture(arch).pushed_by_call;
  Explorer explorer{*this, arch};
  return explorer.explore(
      function_start, function_end, pc, false, [&](const Path& path) -> std::optional<GeneralRule> {
        GeneralRule rule{
            reach(path, arch, {sp_register(arch), pushed}),
            pushed != 0 ? reach(path, arch, {sp_register(arch)}) : find_original(path, arch, kLinkRegister)};
        if (rule.cfa.empty() || rule.return_address.empty()) return std::nullopt;
        for_each_preserved(arch, [&](uint8_t number) {
          rule.registers.push_back({number, find_original(path, arch, number)});
        });
        return rule;
      });
}

std::optional<uint64_t> CodeTracer::frame_pointer_offset(uint64_t function_start, uint64_t pc) {
  const Arch arch = arch_;
  std::optional<uint64_t> offset;
  Explorer{*this, arch}.explore(function_start, 0, pc, false, [&](const Path& path) {
    const Value sp = path.registers[sp_register(arch)];
    const Value fp = path.registers[fp_register(arch)];
    if (sp.term == fp.term) offset = fp.offset - sp.offset;
    return std::optional<GeneralRule>{};
  });
  return offset;
}

}  // namespace scorch::unwind
