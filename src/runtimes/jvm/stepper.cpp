#include "stepper.h"

#include <utility>

#include "scopes.h"
#include "scorch/base/clock.h"

namespace scorch::runtimes::jvm {
namespace {

// DWARF's numbers. The interpreter keeps the method in rbx on entry, and in r13 first its caller's stack
// pointer, then the address of the current bytecode, and last the return address.
constexpr unsigned kRax = 0, kRdx = 1, kRbx = 3, kRdi = 5, kRbp = 6, kR11 = 11, kR13 = 13;

// Bytes below rbp in an interpreted frame.
constexpr uint64_t kCallerSpSlot = 8, kMethodSlot = 24, kBytecodeSlot = 64;

std::optional<uint64_t> value_of(const Frame& frame, unsigned number) {
  return frame.registers.has(number) ? std::optional{frame.registers.value[number]} : std::nullopt;
}

// Whether the address could be in the frame: a method has at most 65,535 variables and as many operands.
bool is_near_above(std::optional<uint64_t> address, uint64_t sp) {
  return address && *address - sp < (1 << 20);
}

CodeSite& site_of(Blob& blob, const Frame& frame) {
  return blob.sites[frame.pc() * 2 + (frame.is_interrupted ? 1 : 0)];
}

bool is_deopt_handler(const Blob& blob, uint64_t pc) {
  return pc == blob.deopt_handler || pc == blob.deopt_mh_handler;
}

}  // namespace

Stepper::Stepper(TargetReader memory, const Layout& layout)
    : memory_(std::move(memory)), layout_(layout), code_(Arch::X86_64, memory_.raw()) {}

std::optional<uint64_t> Stepper::word(const Frame& frame, uint64_t address) {
  if (frame.stack.has_word(address)) return frame.stack.word(address);
  if (is_near_above(address, frame.sp())) ran_out_of_stack_ = true;
  return std::nullopt;
}

bool Stepper::is_return_address(uint64_t pc, uint64_t time_ns) {
  const auto blob = code_cache_.find(pc, time_ns);
  if (!blob) return false;
  // The interpreter pushes return addresses of its own choice, and so does deoptimisation.
  if (blob->kind == Blob::Kind::Interpreter || is_deopt_handler(*blob, pc) || scope_at(*blob, pc) != 0)
    return true;
  std::optional<bool>& answer = blob->sites[pc * 2].is_return_address;
  if (!answer) answer = follows_call_instruction(memory_, pc);
  return *answer;
}

bool Stepper::go_to(Frame& frame, std::optional<uint64_t> pc, std::optional<uint64_t> sp,
                    std::optional<uint64_t> fp) {
  if (!pc || !is_near_above(sp, frame.sp()) || !is_return_address(*pc, frame.time_ns)) return false;
  frame.registers.known = 0;
  frame.registers.set(pc_register(Arch::X86_64), *pc);
  frame.registers.set(sp_register(Arch::X86_64), *sp);
  if (fp) frame.registers.set(kRbp, *fp);
  return true;
}

// Every frame starts with the return address and the caller's rbp.
bool Stepper::step_by_size(uint64_t frame_bytes, Frame& frame) {
  const uint64_t sp = frame.sp() + frame_bytes;
  return go_to(frame, word(frame, sp - 8), sp,
               frame_bytes < 16 ? value_of(frame, kRbp) : word(frame, sp - 16));
}

bool Stepper::step_by_tracing(Blob& blob, Frame& frame) {
  CodeSite& site = site_of(blob, frame);
  if (!std::exchange(site.is_traced, true))
    site.traced_rule = code_.trace_to_return(frame.pc(), !frame.is_interrupted);
  if (!site.traced_rule) return false;
  Frame caller = frame;
  const unwind::Rule rule{.general = &*site.traced_rule, .kind = unwind::Rule::Kind::General};
  if (const auto end = unwind::step(Arch::X86_64, rule, caller.registers, frame.stack).end) {
    ran_out_of_stack_ |= *end == StackEnd::SnapshotExhausted;
    return false;
  }
  // Only stubs are called from native code.
  const bool is_likely = owns(caller.pc(), frame.time_ns) ? is_return_address(caller.pc(), frame.time_ns)
                                                          : blob.kind == Blob::Kind::Stub;
  if (!is_likely || !is_near_above(caller.sp(), frame.sp() + 8)) return false;
  frame = caller;
  return true;
}

FrameState Stepper::state_of(Blob& blob, const Frame& frame) {
  if (!frame.is_interrupted && (is_deopt_handler(blob, frame.pc()) || scope_at(blob, frame.pc()) != 0))
    return FrameState::Whole;
  std::optional<FrameState>& state = site_of(blob, frame).state;
  if (!state) state = frame_state_at(memory_, blob, frame.pc());
  return *state;
}

bool Stepper::step_compiled(Blob& blob, Frame& frame) {
  const uint64_t sp = frame.sp(), size = blob.frame_bytes;
  switch (state_of(blob, frame)) {
    case FrameState::Absent:
      return step_by_size(8, frame);
    case FrameState::RbpPushed:
      return step_by_size(16, frame);
    case FrameState::RbpNotSaved:
      return go_to(frame, word(frame, sp + size - 8), sp + size, value_of(frame, kRbp));
    case FrameState::Whole:
      // Between safepoints, the code may have pushed something.
      return step_by_size(size, frame) || step_by_tracing(blob, frame);
    case FrameState::Unclear:
      break;
  }
  return step_by_tracing(blob, frame) || step_by_size(size, frame) || step_by_size(8, frame);
}

void Stepper::name_compiled(Blob& blob, const Frame& frame, Running& running) {
  if (frame.time_ns < blob.tenure.since_ns) return;
  Frame original = frame;
  // A frame that awaits deoptimisation has had its return address moved into it.
  if (!frame.is_interrupted && is_deopt_handler(blob, frame.pc())) {
    const uint64_t pc = word(frame, frame.sp() + blob.original_pc_offset).value_or(0);
    if (pc >= blob.code && pc < blob.end) original.registers.set(pc_register(Arch::X86_64), pc);
  }
  CodeSite& site = site_of(blob, original);
  if (!site.positions) {
    const FrameState state = state_of(blob, original);
    uint32_t scope = original.is_interrupted ? 0 : scope_at(blob, original.pc());
    if (scope == 0 && (state == FrameState::Whole || state == FrameState::Unclear))
      scope = scope_near(blob, original.pc(), code_);
    auto positions = read_scope(blob, scope, memory_, layout_, methods_, frame.time_ns);
    if (scope == 0 && state == FrameState::Whole) positions.front().line = 0;
    if (code_cache_.find(frame.pc(), now_ns()).get() != &blob) return;
    site.positions = std::move(positions);
    ++site_count_;
  }
  running.positions = *site.positions;
}

const MethodEntry* Stepper::method_entry_at(uint64_t pc) {
  if (!method_entries_) method_entries_ = read_method_entries(memory_, layout_);
  for (const MethodEntry& entry : *method_entries_) {
    if (pc >= entry.begin && pc < entry.end) return &entry;
  }
  return nullptr;
}

// A method ends with "leave; pop r13; mov rsp, rbx; jmp r13", or a native one with rdi and r11. After
// `leave`, rbp is the caller's, which will do if that is interpreted too.
bool Stepper::leave_returning_method(Frame& frame, bool is_entry_routine) {
  for (const auto pc : {value_of(frame, is_entry_routine ? kRdi : kR13), word(frame, frame.sp())}) {
    const auto blob = pc ? code_cache_.find(*pc, frame.time_ns) : nullptr;
    if (blob && blob->kind != Blob::Kind::Interpreter &&
        go_to(frame, pc, value_of(frame, is_entry_routine ? kR11 : kRbx), value_of(frame, kRbp)))
      return true;
  }
  return false;
}

bool Stepper::step_interpreted(Frame& frame, Running& running) {
  const MethodEntry* entry = method_entry_at(frame.pc());
  const auto name = [&](std::optional<uint64_t> address,
                        std::initializer_list<std::optional<uint64_t>> bytecodes) {
    Position& position = running.positions.emplace_back();
    position.method = address ? methods_.at(*address, frame.time_ns) : nullptr;
    if (!position.method) return;
    const auto current = std::find_if(bytecodes.begin(), bytecodes.end(), [&](std::optional<uint64_t> at) {
      return at && *at - position.method->code_begin < position.method->code_size;
    });
    position.line =
        position.method->line_at(current != bytecodes.end() ? **current - position.method->code_begin : 0);
  };
  const auto fp = value_of(frame, kRbp), r13 = value_of(frame, kR13);
  if (entry != nullptr && frame.pc() < entry->framed) {
    // The return address waits in rax while room is made for the variables. An intrinsic reuses rbx.
    if (entry->framed != entry->end) name(value_of(frame, kRbx), {});
    return go_to(frame, word(frame, frame.sp()), r13, fp) || go_to(frame, value_of(frame, kRax), r13, fp);
  }
  if (frame.is_interrupted && leave_returning_method(frame, entry != nullptr)) return true;
  if (!is_near_above(fp, frame.sp())) return false;
  // Slots below the stack pointer have yet to be pushed.
  const auto slot = [&](uint64_t below, std::optional<uint64_t> otherwise) {
    return *fp - below >= frame.sp() ? word(frame, *fp - below) : otherwise;
  };
  const auto caller_sp = slot(kCallerSpSlot, r13);
  // A method handle pops an argument, which leaves it just below the return address.
  if (!is_near_above(caller_sp, *fp + 8)) return false;
  name(slot(kMethodSlot, value_of(frame, kRbx)), {r13, slot(kBytecodeSlot, std::nullopt)});
  return go_to(frame, word(frame, *fp + 8), caller_sp, word(frame, *fp));
}

// A compiled caller is stepped by its size in turn, which tests the stack pointer.
bool Stepper::go_to_first(Frame& frame, std::initializer_list<Caller> callers) {
  for (const auto& [pc, sp] : callers) {
    Frame caller = frame;
    if (!go_to(caller, pc, sp, value_of(frame, kRbp))) continue;
    const auto blob = code_cache_.find(caller.pc(), frame.time_ns);
    Frame next = caller;
    if (!blob || (blob->kind == Blob::Kind::Compiled && !step_by_size(blob->frame_bytes, next))) continue;
    frame = caller;
    return true;
  }
  return false;
}

// Adapters and dispatch stubs jump on to a method. Those that move its arguments keep the return address in
// rax meanwhile, and the caller's stack pointer in r13, though not from their first instruction.
bool Stepper::step_adapter(Frame& frame) {
  const uint64_t sp = frame.sp();
  const auto r13 = value_of(frame, kR13), rax = value_of(frame, kRax), top = word(frame, sp);
  const auto at_r13 = r13 && frame.stack.has_word(*r13) ? word(frame, *r13) : std::nullopt;
  return go_to_first(frame,
                     {{top, sp + 8}, {top, r13}, {at_r13, r13.value_or(0) + 8}, {rax, sp}, {rax, r13}});
}

bool Stepper::step_stub(Blob& blob, Frame& frame) {
  const auto by_size = [&] { return blob.frame_bytes != 0 && step_by_size(blob.frame_bytes, frame); };
  if ((!frame.is_interrupted && by_size()) || step_by_tracing(blob, frame)) return true;
  // It ends in a jump, as when it resolves a call or throws. An exception's stubs pass on its place in rdx.
  const uint64_t sp = frame.sp();
  return go_to_first(frame, {{word(frame, sp), sp + 8}}) || by_size() ||
         go_to_first(frame, {{word(frame, sp + 8), sp + 16}, {value_of(frame, kRdx), sp}});
}

std::optional<StackEnd> Stepper::step(Frame& frame, Running& running) {
  constexpr size_t kMostKept = 400'000;
  if (site_count_ + code_cache_.size() + methods_.size() > kMostKept) {
    code_cache_.clear();
    methods_.clear();
    site_count_ = 0;
  }
  running.positions.clear();
  running.stub.clear();
  ran_out_of_stack_ = false;
  const uint64_t pc = frame.pc();
  const auto blob = code_cache_.find(pc, frame.time_ns);
  bool found_caller = false;
  try {
    if (!blob) {
      running.positions.emplace_back();
    } else if (blob->kind == Blob::Kind::Compiled) {
      running.positions.emplace_back();
      Frame callee = frame;
      found_caller = step_compiled(*blob, frame);
      name_compiled(*blob, callee, running);
    } else if (blob->kind == Blob::Kind::Interpreter) {
      found_caller = step_interpreted(frame, running);
    } else {
      if (call_stub_return_ == 0) call_stub_return_ = memory_.get(layout_.call_stub_return_at);
      found_caller = blob->kind == Blob::Kind::Adapter ? step_adapter(frame) : step_stub(*blob, frame);
    }
  } catch (const Error&) {
    // The process has ended, or its code has changed.
  }
  if (running.positions.empty()) running.stub = pc == call_stub_return_ ? "call_stub" : blob->name;
  frame.is_interrupted = false;
  if (found_caller) return std::nullopt;
  return ran_out_of_stack_ ? StackEnd::SnapshotExhausted : StackEnd::NoUnwindInfo;
}

}  // namespace scorch::runtimes::jvm
