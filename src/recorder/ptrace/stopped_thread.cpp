#include "stopped_thread.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <cerrno>

#include "scorch/base/format.h"
#include "scorch/base/unique_fd.h"

namespace scorch::recorder {
namespace {

std::optional<user_regs_struct> native_registers(pid_t tid) {
  user_regs_struct native{};
  iovec space{&native, sizeof native};
  if (::ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &space) != 0 || space.iov_len != sizeof native)
    return std::nullopt;
  return native;
}

}  // namespace

std::optional<Registers> read_stopped_registers(pid_t tid) {
  const auto native = native_registers(tid);
  if (!native) return std::nullopt;
  Registers registers;
  unsigned number = 0;
  const user_regs_struct& r = *native;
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

Bytes read_stopped_memory(pid_t tid, uint64_t address, std::span<std::byte> buffer) {
  // Some container filters allow ptrace and refuse process_vm_readv.
  const UniqueFd memory{::open(formatted("/proc/{}/mem", tid).c_str(), O_RDONLY | O_CLOEXEC)};
  const ssize_t got = ::pread(memory.get(), buffer.data(), buffer.size(), static_cast<off_t>(address));
  return buffer.first(got > 0 ? static_cast<size_t>(got) : 0);
}

void restart_interrupted_call([[maybe_unused]] pid_t tid) {
#if defined(__x86_64__)
  constexpr int64_t kRestartUnlessHandled = -514;  // the kernel's ERESTARTNOHAND
  auto native = native_registers(tid);
  // close has taken effect even when it says EINTR.
  if (!native || static_cast<int64_t>(native->orig_rax) < 0 || native->orig_rax == SYS_close ||
      static_cast<int64_t>(native->rax) != -EINTR)
    return;
  native->rax = static_cast<uint64_t>(kRestartUnlessHandled);
  ::ptrace(PTRACE_SETREGS, tid, nullptr, &*native);
#endif
}

}  // namespace scorch::recorder
