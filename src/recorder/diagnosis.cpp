#include "scorch/recorder/diagnosis.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc.h"
#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/text.h"

namespace scorch::recorder {
namespace {

bool in_initial_user_namespace() {
  const auto map = read_file("/proc/self/uid_map");
  return !map || map->find(" 4294967295") != std::string::npos;
}

bool in_container() {
  return ::access("/.dockerenv", F_OK) == 0 || ::access("/run/.containerenv", F_OK) == 0 ||
         std::getenv("container") != nullptr || std::getenv("KUBERNETES_SERVICE_HOST") != nullptr;
}

bool in_virtual_machine() {
  return read_file("/proc/cpuinfo").value_or("").find(" hypervisor") != std::string::npos ||
         ::access("/sys/hypervisor/type", F_OK) == 0;
}

std::optional<uid_t> owner_of(pid_t pid) {
  struct stat status {};
  if (pid <= 0 || ::stat(formatted("/proc/{}/stat", pid).c_str(), &status) != 0) return std::nullopt;
  return status.st_uid;
}

std::string explain_denial(const Refusal& refusal, const Privileges& privileges) {
  const int level = refusal.pid == -1     ? kParanoidCpuWide
                    : refusal.kernel_mode ? kParanoidKernelMode
                                          : kParanoidOwnTasks;
  // The kernel's own checks give EACCES; container runtimes' filters give EPERM or ENOSYS.
  if (privileges.seccomp_filter && refusal.error != EACCES) {
    return "a seccomp filter refuses perf_event_open\n"
           "in Docker, start the container with: docker run --cap-add " +
           std::string(privileges.paranoid > kParanoidOwnTasks ? "SYS_ADMIN" : "PERFMON");
  }
  if (!privileges.paranoid) return "this kernel has no perf events\nuse one built with CONFIG_PERF_EVENTS";
  if (!privileges.passes(level)) {
    return formatted("kernel.perf_event_paranoid is {}\n{}", *privileges.paranoid,
                     privilege_remedy(level, privileges));
  }
  if (const auto owner = owner_of(refusal.pid); owner && *owner != ::geteuid()) {
    return formatted("process {} belongs to user {}, or may not be inspected\nrun as root", refusal.pid,
                     *owner);
  }
  return formatted("the kernel or a security module refused ({})\nrun as root, and see: scorch doctor",
                   errno_text(refusal.error));
}

}  // namespace

std::string cause_and_remedy(const Refusal& refusal, const Privileges& privileges) {
  switch (refusal.error) {
    case EACCES:
    case EPERM:
    case ENOSYS:
      return explain_denial(refusal, privileges);
    case ENOENT:
    case ENODEV:
      return formatted("this {} has no such counter\nchoose an event from: scorch list",
                       privileges.virtual_machine ? "virtual machine" : "machine");
    case EOPNOTSUPP:
      return "the hardware cannot do this with it\ntry it without modifiers, or use -e cpu-clock";
    case ESRCH:
      return formatted("task {} has exited", refusal.pid);
    case EMFILE:
    case ENFILE:
      return "too many open files, at one for each thread, CPU and event\nraise the limit with: ulimit -n";
    case EBUSY:
      return "another program has exclusive use of the counters\nstop it, or use -e cpu-clock";
    default:
      return formatted("the kernel does not accept it ({})\nchoose an event from: scorch list",
                       errno_text(refusal.error));
  }
}

Privileges Privileges::of_this_process() {
  const std::string status = read_file("/proc/self/status").value_or("");
  const uint64_t capabilities = in_initial_user_namespace()
                                    ? parse_integer<uint64_t>(status_field(status, "CapEff"), 16).value_or(0)
                                    : 0;
  const auto has = [&](int capability) { return ((capabilities >> capability) & 1) != 0; };
  return {.paranoid = kernel_setting("perf_event_paranoid"),
          .kptr_restrict = kernel_setting("kptr_restrict").value_or(0),
          .ptrace_scope = kernel_setting("yama/ptrace_scope").value_or(0),
          .cap_perfmon = has(CAP_PERFMON),
          .cap_sys_admin = has(CAP_SYS_ADMIN),
          .cap_sys_ptrace = has(CAP_SYS_PTRACE),
          .cap_ipc_lock = has(CAP_IPC_LOCK),
          .seccomp_filter = status_field(status, "Seccomp") == "2",
          .container = in_container(),
          .virtual_machine = in_virtual_machine()};
}

bool Privileges::passes(int level) const {
  if (!paranoid) return false;
  // Levels above 2 are distributions' own, and yield to CAP_SYS_ADMIN alone.
  return *paranoid <= level || cap_sys_admin || (cap_perfmon && *paranoid <= kParanoidOwnTasks);
}

std::string privilege_remedy(int level, const Privileges& privileges) {
  if (!privileges.container)
    return formatted("run as root, or: sudo sysctl kernel.perf_event_paranoid={}", level);
  return formatted(
      "run as root (in Docker, with --cap-add {}), or on the host: sudo sysctl kernel.perf_event_paranoid={}",
      privileges.paranoid > kParanoidOwnTasks ? "SYS_ADMIN" : "PERFMON", level);
}

std::string explain(const Refusal& refusal, const Privileges& privileges) {
  const char* where = refusal.pid == -1 ? " on whole CPUs" : "";
  return formatted("cannot measure {}{}: {}", printable(refusal.event), where,
                   cause_and_remedy(refusal, privileges));
}

// Not a default argument, which could be evaluated first and change the errno that a caller passes.
std::string explain(const Refusal& refusal) { return explain(refusal, Privileges::of_this_process()); }

std::string kernel_symbols_problem(const Privileges& privileges) {
  return formatted(
      "/proc/kallsyms hides its addresses, so kernel frames have no names\n{}",
      privileges.kptr_restrict > 1
          ? "run as root, after: sudo sysctl kernel.kptr_restrict=1"
          : "run as root (in Docker, with --cap-add SYSLOG), or: sudo sysctl kernel.kptr_restrict=0 "
            "kernel.perf_event_paranoid=1");
}

std::string ptrace_problem(int error, const Privileges& privileges) {
  constexpr int kOnlyWithCapability = 2, kNever = 3;
  if (privileges.ptrace_scope == kNever)
    return "kernel.yama.ptrace_scope is 3\nset it to 1 in /etc/sysctl.d, and reboot";
  if (privileges.ptrace_scope == kOnlyWithCapability && !privileges.cap_sys_ptrace)
    return "kernel.yama.ptrace_scope is 2\nrun as root, or: sudo sysctl kernel.yama.ptrace_scope=1";
  return formatted("ptrace is refused ({})\n{}", errno_text(error),
                   privileges.seccomp_filter
                       ? "in Docker, start the container with: docker run --cap-add SYS_PTRACE"
                       : "run scorch outside any debugger or tracer, or as root");
}

}  // namespace scorch::recorder
