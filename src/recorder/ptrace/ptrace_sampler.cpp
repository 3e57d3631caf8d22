#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <mutex>
#include <thread>

#include "sampler.h"
#include "scorch/base/clock.h"
#include "scorch/base/text.h"
#include "scorch/perf/event.h"
#include "scorch/recorder/diagnosis.h"
#include "signal_pipe.h"
#include "tracees.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kMaxPtraceHz = 4000;  // a sample stops its thread for tens of microseconds
constexpr uint64_t kLongestTracerSleepNs = 50'000'000;
constexpr uint64_t kRestPerScan = 9;  // with many threads, looking at them takes at most a tenth of a CPU

sigset_t child_signal() {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, SIGCHLD);
  return set;
}

bool asks_only_for_time(const RecordOptions& options) {
  if (options.events.empty()) return true;
  const auto groups = perf::parse_events(options.events, options.model_events);
  if (groups.size() != 1 || groups[0].events.size() != 1) return false;
  const perf::Event& event = groups[0].events[0];
  return event.is_clock() && event.encodings.at(0).attr.exclude_user == 0;
}

// The tracer is a thread of its own, because the kernel detaches every tracee when that thread ends. It takes
// SIGCHLD with sigtimedwait, so the other threads, which inherit our mask, must have it blocked.
class PtraceSampler final : public Sampler {
 public:
  PtraceSampler(const RecordOptions& options, Workload& workload, const std::optional<Refusal>& refusal)
      : options_(options), workload_(workload), command_(workload.child()->pid()) {
    const uint64_t asked_ns =
        options.period != 0 ? options.period : kNsPerSecond / options.frequency_or_default();
    period_ns_ = std::max(asked_ns, kNsPerSecond / kMaxPtraceHz);
    summary_.events = {{"cpu-clock", Unit::Nanoseconds, std::max<uint64_t>(kNsPerSecond / period_ns_, 1), 0,
                        EventKind::CpuTime, true}};
    if (refusal) {
      const std::string reason = cause_and_remedy(*refusal, Privileges::of_this_process());
      const auto lines = split(reason, '\n');
      summary_.notes = {
          formatted("sampling with ptrace, because {}; for less overhead, {}", lines.front(), lines.back())};
    }
    if (period_ns_ != asked_ns)
      summary_.notes.push_back(
          formatted("the rate is clamped to {} Hz, the maximum with ptrace", kMaxPtraceHz));

    const sigset_t blocked = child_signal();
    ::pthread_sigmask(SIG_BLOCK, &blocked, &original_mask_);
    std::promise<int> seized;
    std::future<int> outcome = seized.get_future();
    thread_ = std::thread(&PtraceSampler::trace, this, std::move(seized));
    workload.delegate_reaping([this] { hand_over_exit(); });
    if (const int error = outcome.get(); error != 0) {
      end_tracing();
      const std::string problem = ptrace_problem(error, Privileges::of_this_process());
      if (!refusal) throw SamplerUnavailable(problem);
      fail("{}\nthe fallback fails too: {}", explain(*refusal), problem);
    }
  }

  ~PtraceSampler() override { end_tracing(); }

  const SamplingSummary& summary() const override { return summary_; }

  void start(capture::RecordSink& sink, Urgency, std::vector<RecordSource*>) override {
    const std::lock_guard lock(mutex_);
    tracees_.emplace(command_, Tracees::Settings{period_ns_, options_.stack_bytes, options_.off_cpu}, sink);
    tracees_->set_paused(options_.starts_paused(), now_ns());
    ::pthread_kill(thread_.native_handle(), SIGCHLD);
  }

  void set_paused(bool paused) override {
    hold_sink([&](uint64_t time_ns) { tracees_->set_paused(paused, time_ns); });
  }

  void hold_sink(const std::function<void(uint64_t time_ns)>& job) override {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    const uint64_t time_ns = now_ns();
    tracees_->flush_cpu_time(time_ns);
    job(time_ns);
  }

  uint64_t stop() override {
    end_tracing();
    set_paused(true);
    return now_ns();
  }

 private:
  void trace(std::promise<int> seized) {
    constexpr long kFollow =
        PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    seized.set_value(::ptrace(PTRACE_SEIZE, command_, nullptr, kFollow) == 0 ? 0 : errno);
    request_prompt_wakeups();
    ::prctl(PR_SET_TIMERSLACK, 1);
    const sigset_t wanted = child_signal();
    while (!stopping_) {
      const uint64_t wake_ns = step();
      const uint64_t now = now_ns();
      const timespec left{
          0, static_cast<long>(std::min(wake_ns - std::min(now, wake_ns), kLongestTracerSleepNs))};
      ::sigtimedwait(&wanted, nullptr, &left);
    }
  }

  // Returns when it should next be called.
  uint64_t step() {
    const std::lock_guard lock(mutex_);
    if (!tracees_) return Workload::kForever;
    try {
      for (size_t handled = 0; handled < 1000; ++handled) {
        if (!handle_one_change()) return run_round_if_due();
      }
    } catch (...) {
      failure_ = std::current_exception();
      stopping_ = true;
    }
    return 0;
  }

  uint64_t run_round_if_due() {
    const uint64_t now = now_ns();
    if (now < next_round_ns_) return next_round_ns_;
    const uint64_t cpu_before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    tracees_->interrupt_running();
    const uint64_t rest_ns = (now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns) * kRestPerScan;
    next_round_ns_ = std::max(now + period_ns_ - (now - next_round_ns_) % period_ns_, now + rest_ns);
    return next_round_ns_;
  }

  bool handle_one_change() {
    // Looking without reaping keeps a dead thread's CPU time in /proc.
    siginfo_t change{};
    if (::waitid(P_ALL, 0, &change, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || change.si_pid == 0)
      return false;
    if (change.si_code != CLD_TRAPPED && change.si_code != CLD_STOPPED) tracees_->on_exit(change.si_pid);
    int status = 0;
    rusage usage{};
    if (::wait4(change.si_pid, &status, WNOHANG | __WALL, &usage) <= 0) return true;
    if (WIFSTOPPED(status)) {
      tracees_->on_stop(change.si_pid, status);
      return true;
    }
    tracees_->on_exit(change.si_pid);
    if (change.si_pid == command_) {
      command_exit_ = {status, usage};
      SignalPipe::post({SIGCHLD});
    }
    return true;
  }

  void hand_over_exit() {
    const std::lock_guard lock(mutex_);
    if (command_exit_) workload_.child()->set_ended(command_exit_->first, command_exit_->second);
  }

  void end_tracing() {
    if (!thread_.joinable()) return;
    stopping_ = true;
    ::pthread_kill(thread_.native_handle(), SIGCHLD);
    thread_.join();
    hand_over_exit();
    workload_.delegate_reaping(nullptr);
    ::pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
  }

  const RecordOptions& options_;
  Workload& workload_;
  const pid_t command_;
  uint64_t period_ns_ = 0;
  SamplingSummary summary_;
  sigset_t original_mask_{};

  std::mutex mutex_;  // guards the next four, and the sink
  std::optional<Tracees> tracees_;
  std::optional<std::pair<int, rusage>> command_exit_;
  std::exception_ptr failure_;
  uint64_t next_round_ns_ = 0;

  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Sampler> make_ptrace_sampler(const SamplerRequest& request) {
  if (request.command == 0)
    throw SamplerUnavailable("it samples only a command that it starts\nleave out -p, -t, -a and -C");
  if (!asks_only_for_time(request.options)) {
    if (!request.perf_refusal) throw SamplerUnavailable("it samples only CPU time\nleave out -e");
    fail("{}\nor leave out -e, to sample CPU time with ptrace", explain(*request.perf_refusal));
  }
  return std::make_unique<PtraceSampler>(request.options, request.workload, request.perf_refusal);
}

}  // namespace scorch::recorder
