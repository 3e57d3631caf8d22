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
#include "source_merger.h"
#include "tracees.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kMaxPtraceHz = 4000;  // a sample stops its thread for tens of microseconds
constexpr uint64_t kLongestTracerSleepNs = 8'000'000;
constexpr uint64_t kLateRoundNs = 100'000;
constexpr size_t kChangesInAStep = 16;
constexpr uint64_t kRestPerScan = 9;  // with many threads, looking at them takes at most a tenth of a CPU

sigset_t child_signal() {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, SIGCHLD);
  return set;
}

bool has_exited(pid_t child) {
  siginfo_t change{};
  return ::waitid(P_PID, static_cast<id_t>(child), &change, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         change.si_pid != 0;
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
class PtraceSampler final : public Sampler, private capture::RecordSink {
 public:
  PtraceSampler(const RecordOptions& options, Workload& workload, const std::optional<Refusal>& refusal)
      : options_(options), workload_(workload), command_(workload.child()->pid()) {
    const uint64_t asked_ns =
        options.period != 0 ? options.period : kNsPerSecond / options.frequency_or_default();
    period_ns_ = std::max(asked_ns, kNsPerSecond / kMaxPtraceHz);
    summary_.events = {{"cpu-clock", Unit::Nanoseconds, std::max<uint64_t>(kNsPerSecond / period_ns_, 1), 0,
                        EventKind::CpuTime, true}};
    summary_.usual_gap =
        "threads left the CPU before ptrace could stop them, as they do when they run for only microseconds "
        "at a time";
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

  void start(capture::RecordSink& sink, Urgency, std::vector<RecordSource*> others) override {
    const std::lock_guard lock(mutex_);
    sink_ = &sink;
    tracees_.emplace(command_, options_, sink);
    if (!others.empty()) tracees_->read_mappings_at_exits();
    others_.emplace(std::move(others));
    period_start_ns_ = next_round_ns_ = now_ns();
    tracees_->set_paused(options_.starts_paused(), now_ns());
    write_total(now_ns());
    ::pthread_kill(thread_.native_handle(), SIGCHLD);
  }

  void set_paused(bool paused) override {
    hold_sink([&](uint64_t time_ns) {
      tracees_->set_paused(paused, time_ns);
      write_total(time_ns);
    });
  }

  void end_slice() override {
    hold_sink([this](uint64_t time_ns) { write_total(time_ns); });
  }

  void hold_sink(const std::function<void(uint64_t time_ns)>& job) override {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    const uint64_t time_ns = now_ns();
    others_->drain(time_ns, *this);
    tracees_->flush_cpu_time(time_ns);
    job(time_ns);
  }

  uint64_t stop() override {
    end_tracing();
    set_paused(true);
    return now_ns();
  }

 private:
  // It bounds the time that the waits must add up to. The threads' own readings leave no CPU time to add.
  void write_total(uint64_t time_ns) {
    if (options_.off_cpu) sink_->write(capture::CpuTotal{.time_ns = time_ns, .polling_ns = period_ns_});
  }

  // For the records of other sources.
  void write(const capture::Record& record) override {
    if (const auto* sample = std::get_if<capture::Sample>(&record);
        sample != nullptr && sample->registers != nullptr)
      tracees_->refresh_mappings(sample->task, sample->registers->value[pc_register(kHostArch)]);
    sink_->write(record);
  }

  void trace(std::promise<int> seized) {
    seized.set_value(::ptrace(PTRACE_SEIZE, command_, nullptr, Tracees::kOptions) == 0 ? 0 : errno);
    request_prompt_wakeups();
    ::prctl(PR_SET_TIMERSLACK, 1);
    while (!stopping_) sleep_until(step());
    finish_repairs();
  }

  // Or until a tracee stops or ends.
  static void sleep_until(uint64_t wake_ns) {
    const sigset_t wanted = child_signal();
    const uint64_t now = now_ns();
    const timespec left{0,
                        static_cast<long>(std::min(wake_ns - std::min(now, wake_ns), kLongestTracerSleepNs))};
    ::sigtimedwait(&wanted, nullptr, &left);
  }

  // Returns when it should next be called.
  uint64_t step() {
    const uint64_t woke_ns = now_ns();
    const std::lock_guard lock(mutex_);
    if (!tracees_) return Workload::kForever;
    try {
      others_->drain(woke_ns, *this);
      // A command that we have let go of is the main thread's to reap, but SIGCHLD comes to us.
      has_let_go_ = !tracees_->has(command_);
      if (has_let_go_ && has_exited(command_)) SignalPipe::post({SIGCHLD});
      if (woke_ns >= next_round_ns_) run_round();
      for (size_t handled = 0; handled < kChangesInAStep; ++handled) {
        if (!handle_one_change()) return std::min(next_round_ns_, tracees_->interrupt_overdue());
      }
    } catch (...) {
      failure_ = std::current_exception();
      stopping_ = true;
    }
    return 0;
  }

  // Each period has one round, at a random moment in it, so that no loop in the program can keep in step.
  void run_round() {
    const uint64_t now = now_ns();
    const uint64_t periods = 1 + (now - next_round_ns_) / period_ns_;
    const uint64_t cpu_before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    tracees_->interrupt_running({next_round_ns_, (periods + rested_periods_) * period_ns_, ::sched_getcpu(),
                                 now - next_round_ns_ > kLateRoundNs});
    rested_periods_ = (now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns) * kRestPerScan / period_ns_;
    period_start_ns_ += (periods + rested_periods_) * period_ns_;
    next_round_ns_ = period_start_ns_ + random_() % period_ns_;
  }

  bool handle_one_change() {
    // Looking without reaping keeps a dead thread's CPU time in /proc.
    constexpr int kOurs = WNOHANG | __WALL | __WNOTHREAD;
    siginfo_t change{};
    if (::waitid(P_ALL, 0, &change, WEXITED | WNOWAIT | kOurs) != 0 || change.si_pid == 0) return false;
    const pid_t tid = change.si_pid;
    int status = 0;
    rusage usage{};
    bool has_changed = false;
    const auto take = [&] { has_changed = ::wait4(tid, &status, kOurs, &usage) > 0; };
    if (change.si_code != CLD_TRAPPED && change.si_code != CLD_STOPPED) {
      tracees_->on_exit(tid, take);
    } else if (take(); has_changed && WIFSTOPPED(status)) {
      others_->drain(now_ns(), *this);
      tracees_->on_stop(tid, status);
      return true;
    } else if (has_changed) {
      tracees_->on_exit(tid, [] {});
    }
    if (has_changed && tid == command_) {
      command_exit_ = {status, usage};
      SignalPipe::post({SIGCHLD});
    }
    return true;
  }

  void finish_repairs() try {
    const std::lock_guard lock(mutex_);
    const uint64_t deadline_ns = now_ns() + kNsPerSecond;
    while (tracees_ && tracees_->let_go_of_repairs() && now_ns() < deadline_ns) {
      if (!handle_one_change()) sleep_until(deadline_ns);
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }

  void hand_over_exit() {
    const std::lock_guard lock(mutex_);
    if (command_exit_)
      workload_.child()->set_ended(command_exit_->first, command_exit_->second);
    else if (has_let_go_)
      workload_.child()->has_ended();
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

  std::mutex mutex_;  // guards the rest of this block, and the sink
  capture::RecordSink* sink_ = nullptr;
  std::optional<SourceMerger> others_;
  std::optional<Tracees> tracees_;
  std::optional<std::pair<int, rusage>> command_exit_;
  bool has_let_go_ = false;
  std::exception_ptr failure_;
  uint64_t period_start_ns_ = 0;
  uint64_t next_round_ns_ = 0;
  uint64_t rested_periods_ = 0;
  std::mt19937_64 random_{std::random_device{}()};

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
