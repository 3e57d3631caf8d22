#pragma once

#include "broken_call.h"

namespace scorch::recorder {

// Tracing wakes a thread as a signal does: for our own stops, and for signals that the program ignores. A
// system call may then fail with EINTR, or move only part of its data. This has the thread make the rest of
// the call, and then gives it the registers of one whole call. It does nothing on aarch64.
class CallRepair {
 public:
  enum class Cause : uint8_t {
    Ours,    // or a signal that is ignored
    Signal,  // one that the program sees, and that may rightly break a call
    CallExit,
  };

  // Whether these registers are of a call that may have been broken, so that the cause matters.
  bool may_be_broken(const user_regs_struct& registers) const;

  // For such a stop, and for each while a repair is under way, except that at the entry of a call.
  // `wait_began_ns` is no earlier than the start of the call. Leaves in `registers` those that the program
  // would see.
  void on_stop(capture::Task task, Cause cause, uint64_t wait_began_ns, user_regs_struct& registers);

  // While this holds, the thread must not be let go without abandon(), after on_stop().
  bool has_changed_arguments() const { return is_under_way() && asked_bytes_ != 0; }
  void abandon(pid_t tid) {
    if (has_changed_arguments()) write_native_registers(tid, *original_);
  }

  // While it is, the thread must be resumed with PTRACE_SYSCALL.
  bool is_under_way() const { return original_.has_value(); }
  // When the thread must be interrupted, since the call's timeout will have run out; or 0.
  uint64_t deadline_ns() const { return deadline_ns_; }

 private:
  bool begin(capture::Task task, const user_regs_struct& registers, uint64_t wait_began_ns);

  std::optional<user_regs_struct> original_;  // with the result so far
  uint64_t asked_bytes_ = 0;                  // 0 if the whole call is being made again
  uint64_t deadline_ns_ = 0;
  int64_t timeout_result_ = 0;
};

}  // namespace scorch::recorder
