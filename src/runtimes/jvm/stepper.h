#pragma once

#include "scorch/unwind/generated_code.h"
#include "x86_code.h"

namespace scorch::runtimes::jvm {

// A thread's registers in one frame, and what else a step needs to know.
struct Frame {
  Registers registers;
  unwind::StackView stack;
  uint64_t time_ns = 0;
  bool is_interrupted = false;  // it may be at any instruction; otherwise it has made a call

  uint64_t pc() const { return registers.value[pc_register(Arch::X86_64)]; }
  uint64_t sp() const { return registers.value[sp_register(Arch::X86_64)]; }
};

// What a frame was running: Java methods, or else one of the VM's stubs.
struct Running {
  std::vector<Position> positions;  // innermost first
  std::string stub;
};

// Steps over the frames of one VM's generated code, on x86-64.
class Stepper {
 public:
  Stepper(TargetReader memory, const Layout& layout);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  bool owns(uint64_t pc, uint64_t time_ns) { return code_cache_.contains(pc, time_ns); }

  // Says what the frame runs, and turns it into its caller's, or else says why it cannot.
  std::optional<StackEnd> step(Frame& frame, Running& running);

 private:
  // Each gives whether it found the caller.
  bool step_compiled(Blob& blob, Frame& frame);
  bool step_interpreted(Frame& frame, Running& running);
  bool step_adapter(Frame& frame);
  bool step_stub(Blob& blob, Frame& frame);
  bool step_by_size(uint64_t frame_bytes, Frame& frame);
  bool step_by_tracing(Blob& blob, Frame& frame);
  bool leave_returning_method(Frame& frame, bool is_entry_routine);

  // Goes to the caller if it is a likely one.
  bool go_to(Frame& frame, std::optional<uint64_t> pc, std::optional<uint64_t> sp,
             std::optional<uint64_t> fp);
  struct Caller {
    std::optional<uint64_t> pc, sp;
  };
  bool go_to_first(Frame& frame, std::initializer_list<Caller> callers);
  bool is_return_address(uint64_t pc, uint64_t time_ns);
  std::optional<uint64_t> word(const Frame& frame, uint64_t address);

  void name_compiled(Blob& blob, const Frame& frame, Running& running);
  const MethodEntry* method_entry_at(uint64_t pc);
  FrameState state_of(Blob& blob, const Frame& frame);

  TargetReader memory_;
  Layout layout_;
  UnloadingWatch unloading_{memory_, layout_};
  Methods methods_{memory_, layout_, unloading_};
  CodeCache code_cache_{memory_, layout_, unloading_};
  unwind::GeneratedCode code_;
  std::optional<std::vector<MethodEntry>> method_entries_;
  uint64_t call_stub_return_ = 0;
  size_t site_count_ = 0;
  bool ran_out_of_stack_ = false;  // in this step
};

}  // namespace scorch::runtimes::jvm
