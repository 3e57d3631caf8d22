#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace scorch::recorder {

// The settings that decide what this process may measure.
struct Privileges {
  std::optional<int> paranoid;  // empty when the kernel has no perf events
  int kptr_restrict = 0;
  int ptrace_scope = 0;
  bool cap_perfmon = false;  // capabilities count only in the initial user namespace
  bool cap_sys_admin = false;
  bool cap_sys_ptrace = false;
  bool cap_ipc_lock = false;
  bool seccomp_filter = false;
  bool container = false;
  bool virtual_machine = false;

  static Privileges of_this_process();

  // Whether kernel.perf_event_paranoid lets us do what needs it to be at most `level`.
  bool passes(int level) const;
};

// The highest values of kernel.perf_event_paranoid that allow each.
inline constexpr int kParanoidOwnTasks = 2;
inline constexpr int kParanoidKernelMode = 1;
inline constexpr int kParanoidCpuWide = 0;

// The one-line remedy for something that needs that level.
std::string privilege_remedy(int level, const Privileges& privileges);

struct Refusal {
  int error = 0;  // perf_event_open's errno
  std::string event;
  pid_t pid = 0;  // -1 for a CPU-wide event
  bool kernel_mode = false;
};

// "cause\nremedy", for an Error.
std::string explain(const Refusal& refusal, const Privileges& privileges);
std::string explain(const Refusal& refusal);

// The same, without naming the event.
std::string cause_and_remedy(const Refusal& refusal, const Privileges& privileges);

// Each is "cause\nremedy".
std::string kernel_symbols_problem(const Privileges& privileges);
std::string ptrace_problem(int error, const Privileges& privileges);

}  // namespace scorch::recorder
