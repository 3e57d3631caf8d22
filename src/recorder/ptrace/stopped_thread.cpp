#include "stopped_thread.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <csignal>

#include "proc.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/proc_status.h"
#include "scorch/base/text.h"

namespace scorch::recorder {

void interrupt(pid_t tid) { ::ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr); }

std::optional<user_regs_struct> read_native_registers(pid_t tid) {
  user_regs_struct native{};
#if defined(__x86_64__)
  // Unlike a register set, this has one layout for threads of both widths.
  if (::ptrace(PTRACE_GETREGS, tid, nullptr, &native) != 0) return std::nullopt;
#else
  iovec space{&native, sizeof native};
  if (::ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &space) != 0 || space.iov_len != sizeof native)
    return std::nullopt;
#endif
  return native;
}

void write_native_registers(pid_t tid, user_regs_struct native) {
  iovec space{&native, sizeof native};
  ::ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &space);
}

Registers to_registers(const user_regs_struct& native) {
  Registers registers;
  unsigned number = 0;
  const user_regs_struct& r = native;
#if defined(__x86_64__)
  for (const uint64_t word : {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
                              r.r11, r.r12, r.r13, r.r14, r.r15, r.rip})
    registers.set(number++, word);
#else
  for (const uint64_t word : r.regs) registers.set(number++, word);
  for (const uint64_t word : {r.sp, r.pc}) registers.set(number++, word);
#endif
  return registers;
}

bool is_in_call([[maybe_unused]] const user_regs_struct& native) {
#if defined(__x86_64__)
  return static_cast<int64_t>(native.orig_rax) >= 0;
#else
  return false;
#endif
}

bool is_ignored(pid_t tid, int signal) {
  const std::string status = read_file(formatted("/proc/{}/status", tid)).value_or("");
  const auto is_in = [&](std::string_view set) {
    return ((parse_integer<uint64_t>(status_field(status, set), 16).value_or(0) >> (signal - 1)) & 1) != 0;
  };
  const bool by_default = signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
  return is_in("SigIgn") || (by_default && !is_in("SigCgt"));
}

std::optional<CallEntry> call_being_entered(pid_t tid) {
  __ptrace_syscall_info info{};
  if (::ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) <= 0 || info.op != PTRACE_SYSCALL_INFO_ENTRY)
    return std::nullopt;
  CallEntry entry{info.entry.nr, {}};
  std::ranges::copy(info.entry.args, entry.arguments.begin());
  return entry;
}

}  // namespace scorch::recorder
