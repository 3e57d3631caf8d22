#pragma once

// What a tracer can do with a thread that is in a ptrace stop.

#include <sys/types.h>
#include <sys/user.h>

#include <optional>

#include "scorch/base/arch.h"
#include "scorch/base/bytes.h"

namespace scorch::recorder {

// Asks a thread that is traced to stop.
void interrupt(pid_t tid);

// Empty for a thread that has been killed, and on aarch64 for a 32-bit one.
std::optional<user_regs_struct> read_native_registers(pid_t tid);
void write_native_registers(pid_t tid, user_regs_struct native);
Registers to_registers(const user_regs_struct& native);
// Whether they show that the thread entered the kernel by a system call. Those of aarch64 never do.
bool is_in_call(const user_regs_struct& native);

// Whether the thread's process would have thrown the signal away, had it not been traced.
bool is_ignored(pid_t tid, int signal);

struct CallEntry {
  uint64_t number;
  std::array<uint64_t, 6> arguments;
};

// At a system call stop: the call that the thread is about to make. Empty if it has just made it.
std::optional<CallEntry> call_being_entered(pid_t tid);

}  // namespace scorch::recorder
