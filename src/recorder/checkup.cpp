#include "scorch/recorder/checkup.h"

#include <sys/ptrace.h>

#include "bpf/cpu_events.h"
#include "bpf/symbol_finder.h"
#include "proc.h"
#include "rings/rings.h"
#include "scorch/base/suggestion.h"
#include "scorch/base/text.h"
#include "scorch/capture/kernel_symbols.h"
#include "scorch/perf/open.h"
#include "scorch/perf/pmus.h"
#include "scorch/perf/targets.h"
#include "scorch/recorder/diagnosis.h"

namespace scorch::recorder {
namespace {

using Verdict = Finding::Verdict;

class Examiner {
 public:
  Checkup run() && {
    perf_event_attr clock = dummy_event();
    clock.config = PERF_COUNT_SW_CPU_CLOCK;
    const int own_error = perf::open_event(clock, 0, -1) ? 0 : errno;
    checkup_.has_perf_events = own_error == 0;
    check_settings(own_error);
    check_event("perf events", clock, 0, "your own programs can be sampled", "refused");
    if (checkup_.has_perf_events) {
      clock.exclude_kernel = 0;
      check_event("kernel stacks", clock, 0, "system time and --off-cpu have stacks",
                  "system time stays [unsampled]");
      check_event("whole machine", clock, -1, "-a and -C work", "-a and -C are refused");
      check_hardware_counters();
      check_tracepoints();
      check_locked_memory();
      check_sample_rate();
    }
    check_bpf();
    check_kernel_symbols();
    check_ptrace();
    return std::move(checkup_);
  }

 private:
  void add(Verdict verdict, std::string topic, std::string text) {
    checkup_.findings.push_back({verdict, std::move(topic), std::move(text)});
  }

  void check_settings(int own_error) {
    if (const auto level = privileges_.paranoid) {
      const char* meaning = privileges_.passes(kParanoidCpuWide)      ? "which does not limit this user"
                            : privileges_.passes(kParanoidKernelMode) ? "which allows your own tasks"
                            : privileges_.passes(kParanoidOwnTasks)
                                ? "which allows your own tasks in user mode"
                                : "which allows this user nothing";
      add(privileges_.passes(kParanoidCpuWide)    ? Verdict::Works
          : privileges_.passes(kParanoidOwnTasks) ? Verdict::Limited
                                                  : Verdict::Refused,
          "paranoid level", formatted("kernel.perf_event_paranoid is {}, {}", *level, meaning));
    }
    std::vector<std::string> capabilities;
    for (const auto& [has, name] : {std::pair{privileges_.cap_perfmon, "CAP_PERFMON"},
                                    {privileges_.cap_sys_admin, "CAP_SYS_ADMIN"},
                                    {privileges_.cap_sys_ptrace, "CAP_SYS_PTRACE"},
                                    {privileges_.cap_ipc_lock, "CAP_IPC_LOCK"}}) {
      if (has) capabilities.emplace_back(name);
    }
    const std::string held = capabilities.empty() ? "none that matter here" : comma_list(capabilities);
    add(privileges_.cap_sys_ptrace ? Verdict::Works : Verdict::Limited, "capabilities",
        privileges_.cap_sys_ptrace ? held
                                   : held +
                                         "; other users' processes are out of reach\n"
                                         "run as root; in Docker: docker run --cap-add SYS_PTRACE");
    const bool filtered = privileges_.seccomp_filter && (own_error == EPERM || own_error == ENOSYS);
    add(filtered ? Verdict::Refused : Verdict::Works, "seccomp",
        filtered                     ? "a filter refuses perf_event_open"
        : privileges_.seccomp_filter ? "a filter is in force, and lets perf_event_open through"
                                     : "no filter");
  }

  void check_event(const char* topic, const perf_event_attr& attr, pid_t pid, const char* works,
                   const char* lacks) {
    if (perf::open_event(attr, pid, pid == -1 ? cpus_.front() : -1)) return add(Verdict::Works, topic, works);
    add(Verdict::Refused, topic,
        formatted("{}: {}", lacks,
                  cause_and_remedy({errno, "", pid, attr.exclude_kernel == 0}, privileges_)));
  }

  void check_hardware_counters() {
    perf_event_attr cycles = dummy_event();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    cycles.sample_period = 1'000'000;
    if (perf::open_event(cycles, 0, -1))
      return add(Verdict::Works, "hardware counters", "cycles can be sampled");
    add(Verdict::Limited, "hardware counters",
        privileges_.virtual_machine
            ? "none in this virtual machine, so a clock is sampled instead\n"
              "give the VM a PMU (QEMU: -cpu host), or use a bare-metal instance"
            : formatted("cycles cannot be sampled ({}), so a clock is instead\n"
                        "in a VM, give it a PMU; else use a kernel that knows this CPU",
                        errno_text(errno)));
  }

  void check_tracepoints() {
    if (!perf::Pmus{}.tracepoint_folder().empty())
      return add(Verdict::Works, "tracepoints", "tracefs can be read");
    add(Verdict::Limited, "tracepoints",
        "tracefs is not mounted, or this user may not read it\n"
        "run as root, after: sudo mount -t tracefs tracefs /sys/kernel/tracing");
  }

  void check_locked_memory() {
    constexpr uint64_t kComfortableBytes = 2 << 20;
    const uint64_t allowance = ring_allowance(cpus_.size());
    if (allowance == UINT64_MAX) return add(Verdict::Works, "mlock", "no limit on the rings");
    const std::string text = formatted("{} KB of rings for each CPU", allowance / 1024);
    if (allowance > kComfortableBytes) return add(Verdict::Works, "mlock", text);
    add(Verdict::Limited, "mlock",
        text +
            ", so a busy machine may lose records\n"
            "sudo sysctl kernel.perf_event_mlock_kb=8800; in Docker: docker run --ulimit memlock=-1");
  }

  void check_sample_rate() {
    const int rate = kernel_setting("perf_event_max_sample_rate").value_or(0);
    const std::string text = formatted("at most {} Hz", rate);
    if (static_cast<uint64_t>(rate) >= RecordOptions{}.frequency_or_default())
      return add(Verdict::Works, "sample rate", text);
    add(Verdict::Limited, "sample rate", text + "\nsudo sysctl kernel.perf_event_max_sample_rate=100000");
  }

  void check_bpf() {
    try {
      const bpf::CpuEvents events(RecordOptions{.ring_bytes = 1});
      checkup_.has_bpf = true;
      add(Verdict::Works, "bpf", "whole stacks at any depth, at the least cost to the program");
    } catch (const Error& unavailable) {
      add(Verdict::Refused, "bpf", unavailable.what());
    }
  }

  void check_kernel_symbols() {
    if (bpf::SymbolFinder::load()) return add(Verdict::Works, "kernel symbols", "BPF can ask for them");
    if (!capture::KernelSymbols::of_file("/proc/kallsyms").empty())
      return add(Verdict::Works, "kernel symbols", "/proc/kallsyms shows addresses");
    add(Verdict::Limited, "kernel symbols", kernel_symbols_problem(privileges_));
  }

  void check_ptrace() {
    // It is never released, so it runs nothing.
    const ChildProcess child({"true"});
    checkup_.has_ptrace = ::ptrace(PTRACE_SEIZE, child.pid(), nullptr, nullptr) == 0;
    if (checkup_.has_ptrace)
      return add(Verdict::Works, "ptrace", "a command can be sampled even without perf events");
    add(Verdict::Refused, "ptrace", ptrace_problem(errno, privileges_));
  }

  const Privileges privileges_ = Privileges::of_this_process();
  const std::vector<int> cpus_ = perf::online_cpus();
  Checkup checkup_;
};

}  // namespace

Checkup run_checkup() { return Examiner{}.run(); }

}  // namespace scorch::recorder
