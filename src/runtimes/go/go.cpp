#include "go.h"

#include "scorch/base/byte_cursor.h"
#include "scorch/unwind/go_functions.h"
#include "threads.h"

namespace scorch::runtimes::go {
namespace {

using unwind::GoFunction;

constexpr unsigned kGoroutineRegister = 14;
constexpr unsigned kFp = fp_register(Arch::X86_64), kSp = sp_register(Arch::X86_64),
                   kPc = pc_register(Arch::X86_64);

constexpr std::string_view kSystemStack = "runtime.systemstack", kCallC = "runtime.asmcgocall",
                           kMoreStack = "runtime.morestack", kCallback = "runtime.cgocallback",
                           kFromC = "crosscall2", kSchedule = "runtime.schedule";
// The rest call the vDSO on the system stack, and keep their frame pointer.
constexpr std::string_view kFunctionNames[] = {kSystemStack,
                                               kCallC,
                                               kMoreStack,
                                               kCallback,
                                               kFromC,
                                               kSchedule,
                                               "runtime.nanotime1",
                                               "runtime.walltime1",
                                               "runtime.walltime",
                                               "time.now",
                                               "runtime.vgetrandom1"};

struct GoBuild final : Build {
  explicit GoBuild(const elf::ElfFile& file) : binary(file) {}
  std::unique_ptr<Runtime> attach(Host& host, uint64_t bias) const override;

  const GoFunction* function_at(uint64_t address) const {
    for (const GoFunction& function : functions) {
      if (address >= function.start && address < function.end) return &function;
    }
    return nullptr;
  }

  // Where the direct call before a return address leads.
  std::optional<uint64_t> callee_before(uint64_t address) const {
    const Bytes code = binary.bytes_at(elf::ImageAddr{address - 5});
    if (code.size() < 5 || code[0] != std::byte{0xe8}) return std::nullopt;
    return address + static_cast<uint64_t>(ByteCursor{code, 1}.read<int32_t>());
  }

  elf::ElfFile binary;
  std::vector<GoFunction> functions;
  uint64_t goroutine_offset = 0;
};

// Steps over the functions that move between a goroutine's stack and its thread's system stack.
class StackSwitches final : public Runtime {
 public:
  StackSwitches(const GoBuild& build, Host& host, uint64_t bias)
      : build_(build), host_(host), bias_(bias), threads_(host, build.goroutine_offset) {}

  void begin(const capture::Sample& sample) override {
    task_ = sample.task;
    other_ = {sample.outer_stack_address, sample.outer_stack};
    other_sp_ = other_.base + 8;
    ++sample_count_;
    threads_.try_goroutine(task_, sample.registers->value[kGoroutineRegister]);
  }

  bool owns(uint64_t pc, bool) override {
    const GoFunction* function = build_.function_at(pc - bias_);
    return function != nullptr && function->switches_stack && pc - bias_ != function->start;
  }

  std::optional<StackEnd> step(Cursor& cursor, MixedStack& frames) override {
    const uint64_t pc = cursor.registers.value[kPc], sp = cursor.registers.value[kSp];
    const GoFunction& function = *build_.function_at(pc - bias_);
    frames.push_back({capture::ChainWord::native(pc, !cursor.interrupted)});
    if (function.name == kMoreStack && has_scheduled(frames)) return StackEnd::Root;
    if (leave(function, cursor)) return std::nullopt;

    if (!other_.bytes.empty() && function.name != kCallback) return StackEnd::NoUnwindInfo;
    threads_.doubt(task_);
    if (function.name == kCallback) threads_.note_callback(task_);
    // C code has no use for the goroutine's register. The frame keeps it, at one of two places.
    for (const uint64_t at : {sp + 8, sp + 48}) {
      if (function.name == kCallC && cursor.stack.has_word(at))
        threads_.try_goroutine(task_, cursor.stack.word(at));
    }
    // Some samplers must hold a thread to copy more, which is not worth it for a stray sample.
    if (++cut_count_ > 2 + sample_count_ / 100 && host_.requests() != nullptr)
      host_.requests()->has_goroutines(host_.pid());
    return StackEnd::NoUnwindInfo;
  }

 private:
  // Once a preempted goroutine has been put aside, the scheduler is working for none.
  bool has_scheduled(const MixedStack& frames) const {
    return std::any_of(frames.begin(), frames.end(), [&](const MixedFrame& frame) {
      const GoFunction* function = build_.function_at(frame.word.pc() - bias_);
      return function != nullptr && function->name == kSchedule;
    });
  }

  // Goes to the caller whose return address is at `slot`, if there is one.
  bool return_to(Cursor& cursor, const unwind::StackView stack, uint64_t slot, bool has_frame) const {
    if (!stack.has_word(slot)) return false;
    const Bytes before = build_.binary.bytes_at(elf::ImageAddr{stack.word(slot) - bias_ - 2});
    const bool follows_indirect_call = !before.empty() && before[0] == std::byte{0xff};
    if (!build_.callee_before(stack.word(slot) - bias_) && !follows_indirect_call) return false;
    cursor.stack = stack;
    cursor.registers.set(kPc, stack.word(slot));
    cursor.registers.set(kSp, slot + 8);
    if (has_frame && stack.has_word(slot - 8)) cursor.registers.set(kFp, stack.word(slot - 8));
    return true;
  }

  bool switch_to_other(Cursor& cursor, uint64_t slot, bool has_frame, uint64_t sp_left_behind) {
    const unwind::StackView left = cursor.stack;
    if (!return_to(cursor, other_, slot, has_frame)) return false;
    other_ = left;
    other_sp_ = sp_left_behind;
    return true;
  }

  bool is_called_from(const unwind::StackView& stack, uint64_t slot, std::string_view name) const {
    const GoFunction* caller = stack.has_word(slot) ? build_.function_at(stack.word(slot) - bias_) : nullptr;
    return caller != nullptr && caller->name == name;
  }

  bool leave(const GoFunction& function, Cursor& cursor) {
    const uint64_t sp = cursor.registers.value[kSp], size = function.frame_bytes;
    if (function.name == kCallback) {
      if (is_called_from(cursor.stack, sp + size, kFromC))
        return return_to(cursor, cursor.stack, sp + size, true);
      // It has a frame on both stacks. Of the system stack, only a place a little below that frame is known.
      constexpr uint64_t kMostPadding = 96;
      for (uint64_t slot = other_sp_ + size; slot <= other_sp_ + size + kMostPadding; slot += 8) {
        if (is_called_from(other_, slot, kFromC)) return switch_to_other(cursor, slot, true, sp + size + 8);
      }
      return false;
    }
    if (function.name != kSystemStack && function.name != kCallC && function.name != kMoreStack) {
      const uint64_t slot = cursor.registers.value[kFp] + 8;
      return (switch_to_other(cursor, slot, true, sp) || return_to(cursor, cursor.stack, slot, true));
    }
    // It has not switched yet, or has switched back.
    if (cursor.interrupted && cursor.stack.has_word(sp + size) &&
        build_.callee_before(cursor.stack.word(sp + size) - bias_) == function.start)
      return return_to(cursor, cursor.stack, sp + size, size != 0);
    // A call from the system stack itself stays on it, and keeps the old stack pointer beside a null
    // goroutine.
    for (const uint64_t at : {sp, sp + 40}) {
      if (function.name == kCallC && cursor.stack.has_word(at + 8) && cursor.stack.word(at + 8) == 0 &&
          cursor.stack.word(at) - at < 64 &&
          return_to(cursor, cursor.stack, cursor.stack.word(at) + size, size != 0))
        return true;
    }
    // morestack saves its caller's stack pointer and address, and the others their own stack pointer.
    if (function.name == kMoreStack &&
        !(other_.has_word(other_sp_ - 8) && build_.callee_before(other_.word(other_sp_ - 8) - bias_)))
      return false;
    return switch_to_other(cursor, function.name == kMoreStack ? other_sp_ - 8 : other_sp_ + size, size != 0,
                           sp);
  }

  const GoBuild& build_;
  Host& host_;
  const uint64_t bias_;
  Threads threads_;
  uint64_t sample_count_ = 0, cut_count_ = 0;

  // Of the sample in hand: the stack that the walk is not on, and where it goes on there.
  capture::Task task_;
  unwind::StackView other_;
  uint64_t other_sp_ = 0;
};

std::unique_ptr<Runtime> GoBuild::attach(Host& host, uint64_t bias) const {
  return std::make_unique<StackSwitches>(*this, host, bias);
}

}  // namespace

std::shared_ptr<const Build> recognise(const elf::ElfFile& file, std::string_view) {
  if (file.arch() != Arch::X86_64 || file.section(".go.buildinfo") == nullptr) return nullptr;
  auto build = std::make_shared<GoBuild>(file);
  build->functions = unwind::find_go_functions(file, kFunctionNames);
  for (const GoFunction& function : build->functions) {
    if (function.name != kSystemStack || !function.switches_stack) continue;
    // It switches back by "mov rax, [rbx + offset]", the only load of that form with so long an offset.
    const std::string_view code =
        as_text(file.bytes_at(elf::ImageAddr{function.start})).substr(0, function.end - function.start);
    if (const size_t load = code.find("\x48\x8b\x83"); load != std::string_view::npos)
      build->goroutine_offset = ByteCursor{as_bytes(code), load + 3}.read<uint32_t>();
  }
  return build->goroutine_offset != 0 ? build : nullptr;
}

}  // namespace scorch::runtimes::go
