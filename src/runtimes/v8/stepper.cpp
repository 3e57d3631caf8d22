#include "stepper.h"

namespace scorch::runtimes::v8 {
namespace {

constexpr unsigned kRbp = fp_register(Arch::X86_64), kRsp = sp_register(Arch::X86_64),
                   kRip = pc_register(Arch::X86_64);
constexpr unsigned kOffsetRegister = 9, kBytecodeRegister = 12;  // the interpreter's

// Below rbp. A frame without a function has a small even number in place of the context.
constexpr int kContextSlot = -8, kClosureSlot = -16, kBytecodeSlot = -32, kOffsetSlot = -40;

}  // namespace

struct Stepper::Frame {
  Registers& registers;
  unwind::StackView stack;
  bool is_interrupted;
  uint64_t pc = registers.value[kRip], sp = registers.value[kRsp], fp = registers.value[kRbp];

  // 0 for a word that has not been pushed.
  uint64_t word(uint64_t address) const {
    return address >= sp && stack.has_word(address) ? stack.word(address) : 0;
  }
  Tagged slot(int offset) const { return word(fp + offset); }
  // An address within the instruction that is running.
  uint64_t instruction() const { return is_interrupted ? pc : pc - 1; }

  void return_by(uint64_t slot, uint64_t callers_fp) {
    registers.known = 0;
    registers.set(kRip, word(slot));
    registers.set(kRsp, slot + 8);
    registers.set(kRbp, callers_fp);
  }
};

std::optional<StackEnd> Stepper::step(Registers& registers, unwind::StackView stack, bool is_interrupted,
                                      const PlaceOf& place_of, Running& running) {
  running.what = Running::What::Machinery;
  running.positions.clear();
  if (!registers.has(kRbp)) return StackEnd::BadRule;
  Frame frame{registers, stack, is_interrupted};
  const Place place = place_of(frame.pc);
  const Code* code = place == Place::Generated ? code_space_.find(frame.instruction()) : nullptr;
  const Code::Kind kind = code != nullptr ? code->kind : Code::Kind::Other;

  // Optimised code leaves old return addresses in the slots that it has not used yet, so what is on top of
  // the stack is believed only where the code may lack a frame.
  const std::optional<bool> is_between = is_interrupted ? instructions_.is_between_frames(frame.pc) : false;
  bool may_lack_frame = is_between.value_or(true);
  if (kind != Code::Kind::Other) {
    may_lack_frame = may_lack_frame || frame.pc < code->framed_from;
  } else if (is_interrupted && !is_builtins_frame(frame)) {
    may_lack_frame = true;
  }

  if (kind == Code::Kind::Optimised) {
    code->optimised.list_positions(frame.instruction() - code->start, running.positions);
    running.what = running.positions.empty() ? Running::What::Unknown : Running::What::Functions;
  }
  if (kind == Code::Kind::Baseline) name_baseline(*code, frame, !may_lack_frame, running);
  if (kind == Code::Kind::RegExp) running.what = Running::What::RegExp;
  if (may_lack_frame) {
    const std::optional<bool> stepped = is_between ? step_frameless(frame, place_of) : std::nullopt;
    if (!stepped) return StackEnd::BadRule;  // to go on by rbp might skip the caller
    if (*stepped) return std::nullopt;
  }
  // Code that has neither a frame nor its return address in place cannot show who called it.
  const bool is_callers_frame =
      may_lack_frame && (kind == Code::Kind::Optimised ||
                         (kind == Code::Kind::Baseline && frame.slot(kBytecodeSlot) != code->bytecode));
  if (kind == Code::Kind::Other || is_callers_frame) name_by_slots(frame, place_of, running);

  if (frame.fp < frame.sp || frame.fp % 8 != 0) return StackEnd::BadRule;
  if (!stack.has_word(frame.fp + 8)) return StackEnd::SnapshotExhausted;
  frame.return_by(frame.fp + 8, frame.word(frame.fp));
  return std::nullopt;
}

// Whether rbp marks a frame that a built-in routine made, rather than that of a function which called one.
bool Stepper::is_builtins_frame(const Frame& frame) {
  if (!is_object(frame.slot(kContextSlot))) return true;
  const Tagged shared = functions_.shared_of(frame.slot(kClosureSlot));
  return shared != 0 &&
         !heap_.is(heap_.field(shared, heap_.layout().offsets.shared_script), heap_.layout().script);
}

std::optional<bool> Stepper::is_return_address(uint64_t pc, const PlaceOf& place_of) {
  return place_of(pc) != Place::Native ? instructions_.follows_call(pc) : false;
}

std::optional<bool> Stepper::step_frameless(Frame& frame, const PlaceOf& place_of) {
  const uint64_t slot =
      frame.sp + (frame.word(frame.sp) == frame.fp ? 8 : 0);  // rbp may just have been pushed
  if (const auto returns = is_return_address(frame.word(slot), place_of); returns != true) return returns;
  const bool is_in_handler =
      interpreter_returns_.contains(frame.word(slot)) && frame.registers.has(kBytecodeRegister);
  const Tagged bytecode = frame.registers.value[kBytecodeRegister],
               offset = frame.registers.value[kOffsetRegister];
  frame.return_by(slot, frame.fp);
  if (is_in_handler) {
    frame.registers.set(kBytecodeRegister, bytecode);
    frame.registers.set(kOffsetRegister, offset);
  }
  return true;
}

void Stepper::name_baseline(const Code& code, const Frame& frame, bool has_frame, Running& running) {
  const auto bytecode = functions_.of_bytecode(
      code.bytecode, has_frame ? functions_.shared_of(frame.slot(kClosureSlot)) : 0, true);
  running.what = bytecode ? Running::What::Functions : Running::What::Unknown;
  if (!bytecode) return;
  const int32_t offset = code.bytecode_offsets.bytecode_at(frame.instruction() - code.start);
  running.positions.push_back(offset < 0 ? Position{bytecode->function} : bytecode->at(offset));
}

// The code does not say whose frame this is, but a function that is not optimised keeps its bytecode there.
void Stepper::name_by_slots(const Frame& frame, const PlaceOf& place_of, Running& running) {
  running = {};
  const Tagged context = frame.slot(kContextSlot);
  if (!is_object(context)) {
    if (context == 2 * heap_.layout().wasm_frame) running.what = Running::What::WebAssembly;
    return;
  }
  // In other frames the slot may hold bytecode left over from an earlier call.
  const bool is_interpreter = interpreter_returns_.contains(frame.pc);
  const Tagged array = frame.slot(kBytecodeSlot), shared = functions_.shared_of(frame.slot(kClosureSlot));
  const bool is_own = is_interpreter || (array != 0 && functions_.bytecode_of(shared) == array);
  const auto bytecode = is_own ? functions_.of_bytecode(array, shared, is_interpreter) : nullptr;
  if (!bytecode) {
    // Code that has since been freed.
    if (is_interpreter || (place_of(frame.pc) == Place::Generated && !is_builtins_frame(frame)))
      running.what = Running::What::Unknown;
    return;
  }
  const Tagged saved = frame.slot(kOffsetSlot);
  if (!frame.is_interrupted && !is_object(saved) && interpreter_returns_.size() < 64)
    interpreter_returns_.insert(frame.pc);

  // A handler saves the offset only before it calls something.
  const bool in_register =
      frame.registers.has(kOffsetRegister) && frame.registers.value[kBytecodeRegister] == array &&
      frame.registers.value[kOffsetRegister] < uint64_t{heap_.length(array)} + heap_.layout().bytecode_data;
  const int64_t offset =
      (in_register ? static_cast<int64_t>(frame.registers.value[kOffsetRegister]) : small_integer(saved)) +
      1 - heap_.layout().bytecode_data;
  const bool has_offset = (in_register || !is_object(saved)) && offset >= -1;
  running.what = Running::What::Functions;
  running.positions.push_back(has_offset ? bytecode->at(static_cast<int32_t>(offset))
                                         : Position{bytecode->function});
  if (!has_offset && frame.is_interrupted)
    find_baseline_line(frame, *bytecode, place_of, running.positions.back());
}

// A routine that rearranges the arguments of a call holds the return address in a register, or under them.
void Stepper::find_baseline_line(const Frame& frame, const Bytecode& bytecode, const PlaceOf& place_of,
                                 Position& position) {
  constexpr unsigned kWordsTried = 8;
  for (unsigned i = 0; i < kWordsTried + kRip; ++i) {
    const uint64_t pc =
        i < kWordsTried ? frame.word(frame.sp + 8 * i) : frame.registers.value[i - kWordsTried];
    const Code* code = place_of(pc) == Place::Generated && instructions_.follows_call(pc) == true
                           ? code_space_.find(pc - 1)
                           : nullptr;
    if (code == nullptr || code->bytecode != frame.slot(kBytecodeSlot) || pc < code->framed_from) continue;
    if (const int32_t offset = code->bytecode_offsets.bytecode_at(pc - 1 - code->start); offset >= 0)
      position = bytecode.at(offset);
    return;
  }
}

}  // namespace scorch::runtimes::v8
