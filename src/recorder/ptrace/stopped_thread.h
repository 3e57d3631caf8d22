#pragma once

// What a tracer can do with a thread that is in a ptrace stop.

#include <sys/types.h>

#include <optional>
#include <span>

#include "scorch/base/arch.h"
#include "scorch/base/bytes.h"

namespace scorch::recorder {

// Empty for a 32-bit thread, or one that has been killed.
std::optional<Registers> read_stopped_registers(pid_t tid);

// As much as is mapped from `address` on, in `buffer`.
Bytes read_stopped_memory(pid_t tid, uint64_t address, std::span<std::byte> buffer);

// A few calls, such as epoll_wait, fail with EINTR when a thread is stopped just as it enters them. This
// makes the kernel restart them, unless a signal handler is about to run. It can only be done on x86-64.
void restart_interrupted_call(pid_t tid);

}  // namespace scorch::recorder
