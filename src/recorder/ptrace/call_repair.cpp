#include "call_repair.h"

#include <sys/syscall.h>

#include <cerrno>
#include <tuple>
#include <utility>

#include "scorch/base/clock.h"

namespace scorch::recorder {

#if defined(__x86_64__)

namespace {

constexpr int64_t kRestartCall = -512;  // the kernel's ERESTARTSYS; its other such codes are lower
constexpr uint64_t kCodeSegment64 = 0x33;
constexpr uint64_t kCallInstructionBytes = 2;

int64_t result_of(const user_regs_struct& registers) { return static_cast<int64_t>(registers.rax); }

CallEntry call_of(const user_regs_struct& r) {
  return {r.orig_rax, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
}

void set_up_call(pid_t tid, user_regs_struct r, const CallEntry& call) {
  r.rip -= kCallInstructionBytes;
  r.orig_rax = UINT64_MAX;  // or the kernel would take rax for a result
  r.rax = call.number;
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(call.arguments);
  write_native_registers(tid, r);
}

}  // namespace

bool CallRepair::may_be_broken(const user_regs_struct& registers) const {
  // The `syscall` instruction leaves its return address in rcx. close has taken effect even when it says
  // EINTR.
  return is_under_way() ||
         (is_in_call(registers) && registers.cs == kCodeSegment64 && registers.rcx == registers.rip &&
          registers.orig_rax != SYS_close && (result_of(registers) > 0 || result_of(registers) == -EINTR));
}

void CallRepair::on_stop(capture::Task task, Cause cause, uint64_t wait_began_ns,
                         user_regs_struct& registers) {
  // At a call's exit, any signal has yet to be reported. One that the program sees will then undo the repair.
  bool is_broken = cause != Cause::Signal;
  const bool was_under_way = is_under_way();
  if (was_under_way) {
    const int64_t result = result_of(registers);
    registers = *std::exchange(original_, std::nullopt);
    if (cause == Cause::CallExit && asked_bytes_ == 0) {
      registers.rax = static_cast<uint64_t>(result);
    } else if (cause == Cause::CallExit) {
      if (result > 0) registers.rax += static_cast<uint64_t>(result);
      is_broken = result > 0 || result == -EINTR || result <= kRestartCall;
    }
    if (result_of(registers) == -EINTR && is_broken && deadline_ns_ != 0 && now_ns() >= deadline_ns_) {
      registers.rax = static_cast<uint64_t>(timeout_result_);
      is_broken = false;
    }
  }
  if (is_broken && may_be_broken(registers) && begin(task, registers, wait_began_ns)) return;
  deadline_ns_ = 0;
  if (was_under_way) write_native_registers(task.tid, registers);
}

bool CallRepair::begin(capture::Task task, const user_regs_struct& registers, uint64_t wait_began_ns) {
  Remainder rest{call_of(registers), 0};
  if (result_of(registers) > 0) {
    const auto found = remainder_of(task, rest.call, registers.rax);
    if (!found) return false;
    rest = *found;
    deadline_ns_ = 0;
  } else if (const auto timeout = deadline_ns_ == 0 ? timeout_of(task, rest.call) : std::nullopt) {
    deadline_ns_ = wait_began_ns + timeout->duration_ns;
    timeout_result_ = timeout->result;
  }
  original_ = registers;
  asked_bytes_ = rest.bytes;
  set_up_call(task.tid, registers, rest.call);
  return true;
}

#else

bool CallRepair::may_be_broken(const user_regs_struct&) const { return false; }
void CallRepair::on_stop(capture::Task, Cause, uint64_t, user_regs_struct&) {}

#endif

}  // namespace scorch::recorder
