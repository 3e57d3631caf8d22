#include "scorch/recorder/recorder.h"

#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <sys/utsname.h>

#include <algorithm>

#include "blind_spots.h"
#include "command_watch.h"
#include "descendants.h"
#include "heap/heap_recording.h"
#include "kernel_namer.h"
#include "proc.h"
#include "sampler.h"
#include "scorch/base/clock.h"
#include "scorch/base/shell_word.h"
#include "scorch/capture/stack_requests.h"
#include "scorch/counters/run_totals.h"
#include "scorch/elf/elf_file.h"
#include "scorch/perf/targets.h"
#include "scorch/recorder/diagnosis.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kTickNs = 100'000'000;

std::string command_text(const RecordOptions& options) {
  const auto as_typed = [](std::string* out, const std::string& word) { *out += shell_word(word); };
  if (!options.command.empty()) return absl::StrJoin(options.command, " ", as_typed);
  std::vector<std::string> targets;
  for (const auto* ids : {&options.pids, &options.tids}) {
    for (const pid_t id : *ids)
      targets.push_back(formatted("{}[{}]", read_task_stat(id, id).value_or(TaskStat{}).name, id));
  }
  if (!options.is_attached()) {
    for (const int cpu : options.cpus) targets.push_back(formatted("CPU{}", cpu));
  }
  return targets.empty() ? "all CPUs" : absl::StrJoin(targets, " ");
}

// Sampling a whole machine this seldom goes on for weeks, and waking up would be most of its cost. A process
// that is gone before a slow drainer hears of it has seldom been sampled.
bool is_always_on(const RecordOptions& options) {
  constexpr uint64_t kSlowHz = 50;
  return options.is_cpu_wide() && options.period == 0 && options.frequency_or_default() <= kSlowHz &&
         !options.off_cpu;
}

Urgency urgency_for(const RecordOptions& options, const RecordHooks& hooks, const CommandWatch& commands) {
  if (is_always_on(options)) return [] { return Pace::Slow; };
  return [is_urgent = hooks.wants_prompt_mappings, &commands] {
    return commands.expects_new_programs() || (is_urgent && is_urgent()) ? Pace::Prompt : Pace::Usual;
  };
}

counters::Target counter_target(const RecordOptions& options, pid_t command) {
  if (command != 0) return counters::Target::held_command(command);
  if (options.is_cpu_wide()) return {.cpus = options.cpus.empty() ? perf::online_cpus() : options.cpus};
  return {.processes = options.pids, .threads = options.tids, .inherit = !options.pids.empty()};
}

RecordOptions with_descendants(RecordOptions options, const Descendants& descendants) {
  options.pids.insert(options.pids.end(), descendants.reachable.begin(), descendants.reachable.end());
  return options;
}

}  // namespace

class Recorder::State final : private capture::RecordSink {
  const RecordOptions named_;  // with only the processes that the user named
  const Descendants descendants_;
  const RecordOptions options_;
  const std::unique_ptr<HeapRecording> heap_;  // null without --heap

 public:
  explicit State(RecordOptions options)
      : named_(options),
        descendants_(options.children ? descendants_of(options.pids) : Descendants{}),
        options_(with_descendants(std::move(options), descendants_)),
        heap_(options_.heap ? std::make_unique<HeapRecording>(options_) : nullptr),
        workload(options_.command, named_.pids, options_.tids,
                 heap_ ? heap_->environment() : std::vector<std::string>{}),
        command_(options_.is_attached() || options_.is_cpu_wide() ? 0 : workload.child()->pid()) {
    workload.accept_pause_signals();
    sampler_ = make_sampler({options_, workload, command_});
    summary_ = sampler_->summary();
    if (descendants_.forbidden != 0)
      summary_.notes.push_back(
          "descendants that belong to another user are left out; record as root to have them");
    open_totals();
    blind_spots_.emplace(summary_, options_);
    for (const std::string& note : summary_.notes) {
      if (options_.announce) options_.announce(note);
    }
  }

  RecordResult run(capture::RecordSink& sink, const RecordHooks& hooks) {
    try {
      begin(sink, hooks);
      return finish(wait_for_end(hooks));
    } catch (...) {
      // The sink may be about to go, and a command must not be left to run unwatched.
      sampler_.reset();
      if (started_) workload.finish();
      throw;
    }
  }

  void end_slice(const std::function<void(const capture::End&)>& job) {
    // Waiting for kallsyms must not hold up the drainer.
    while (kernel_.is_reading()) {
      ::usleep(1000);
      write_kernel_symbols();
    }
    sampler_->end_slice();
    std::vector<Total> totals = read_totals(now_ns());
    sampler_->hold_sink([&](uint64_t time_ns) {
      job(close_slice(time_ns, std::move(totals)));
      kernel_.forget_written();
    });
  }

  void give_up() {
    gave_up_ = true;
    sampler_->set_paused(true);
    if (workload.child() == nullptr) workload.interrupt();
  }

  Workload workload;

 private:
  // The counters of many threads can take every descriptor, and the recording has more need of the last few.
  void open_totals() {
    constexpr size_t kKeptFree = 160;
    std::vector<UniqueFd> kept_free(command_ != 0 ? 0 : kKeptFree);
    for (UniqueFd& fd : kept_free) fd.reset(::open("/", O_PATH | O_CLOEXEC));
    totals_.emplace(counter_target(named_, command_), descendants_.reachable);
  }

  void begin(capture::RecordSink& sink, const RecordHooks& hooks) {
    sink_ = &sink;
    const std::vector<RecordSource*> others =
        heap_ ? heap_->start(summary_.events) : std::vector<RecordSource*>{};
    utsname system{};
    ::uname(&system);
    const uint64_t start_ns = now_ns();
    sink.write(capture::Session{.start_ns = start_ns,
                                .start_unix_ns = now_ns(CLOCK_REALTIME),
                                .command = command_text(named_),
                                .host = system.nodename,
                                .kernel = system.release,
                                .events = summary_.events,
                                .off_cpu = options_.off_cpu});
    sink.write(capture::Vdso{elf::own_vdso()});
    for (const std::string& note : summary_.notes) sink.write(capture::Note{note});
    sampler_->start(*this, urgency_for(options_, hooks, commands_), others);
    totals_->start(start_ns);
    workload.start();
    started_ = true;
    if (hooks.started) hooks.started();
  }

  Wake wait_for_end(const RecordHooks& hooks) {
    const uint64_t start_ns = now_ns();
    uint64_t resume_ns = options_.delay_ns != 0 ? start_ns + options_.delay_ns : Workload::kForever;
    const uint64_t end_ns =
        options_.duration_ns != 0 ? start_ns + options_.delay_ns + options_.duration_ns : Workload::kForever;
    uint64_t tick_ns = start_ns + kTickNs;
    while (true) {
      const Wake wake = workload.wait(std::min({resume_ns, end_ns, tick_ns}));
      const uint64_t now = now_ns();
      if (wake == Wake::Ended || wake == Wake::Interrupted) return wake;
      if (now >= end_ns) return Wake::Deadline;
      if (wake != Wake::Deadline || now >= resume_ns) {
        resume_ns = Workload::kForever;
        sampler_->set_paused(wake == Wake::Pause || gave_up_);
        blind_spots_->set_paused(wake == Wake::Pause || gave_up_);
      }
      if (now < tick_ns) continue;
      tick_ns = now + kTickNs - (now - start_ns) % kTickNs;
      sampler_->tick();
      totals_->remember();
      if (heap_) heap_->tick();
      write_kernel_symbols();
      sampler_->hold_sink([this](uint64_t) { commands_.read_due(*sink_); });
      if (hooks.tick && !gave_up_) hooks.tick();
    }
  }

  // Also brings CPU time up to date, so that a recording that is killed has both.
  void write_kernel_symbols() {
    sampler_->hold_sink([this](uint64_t) { kernel_.write_pending(*sink_, KernelNamer::Wait::No); });
  }

  RecordResult finish(Wake cause) {
    const uint64_t end_ns = sampler_->stop();
    // What the command does from here on, in answer to a signal, is not part of the recording.
    const bool ended_itself = workload.child() != nullptr && workload.child()->exit();
    if (ended_itself) blind_spots_->note_command_ended();
    std::vector<Total> totals;
    if (!ended_itself) totals = read_totals(end_ns);
    RecordResult result{workload.finish(), cause == Wake::Deadline && !ended_itself};
    if (result.exit && command_ != 0) {
      totals = read_totals(end_ns, result.exit->usage);
    } else if (ended_itself) {
      totals = read_totals(end_ns);
    }
    sampler_.reset();
    for (const std::string& note : heap_ ? heap_->take_notes() : std::vector<std::string>{})
      sink_->write(capture::Note{note});
    sink_->write(close_slice(end_ns, std::move(totals)));
    return result;
  }

  // Each way of counting misses some tasks, so where there are two figures the larger is the truer.
  std::vector<Total> read_totals(uint64_t end_ns, const std::optional<rusage>& command = std::nullopt) {
    std::vector<Total> totals = totals_->read(command, end_ns);
    for (const Total& own : sampler_->totals()) {
      const auto same = std::ranges::find(totals, own.name, &Total::name);
      if (same == totals.end()) {
        totals.push_back(own);
      } else {
        same->value = std::max(same->value, own.value);
      }
    }
    return totals;
  }

  capture::End close_slice(uint64_t time_ns, std::vector<Total> totals) {
    kernel_.write_pending(*sink_, KernelNamer::Wait::Yes);
    const std::vector<Total> earlier = std::exchange(slice_start_totals_, totals);
    for (Total& total : totals) {
      if (total.combine != Combine::Sum) continue;
      for (const Total& before : earlier) {
        if (before.name == total.name) total.value -= std::min(before.value, total.value);
      }
    }
    for (const std::string& note : blind_spots_->take_notes(totals)) sink_->write(capture::Note{note});
    if (kernel_.is_hidden())
      sink_->write(capture::Note{kernel_symbols_problem(Privileges::of_this_process())});
    return {time_ns, std::move(totals)};
  }

  void write(const capture::Record& record) override {
    blind_spots_->observe(record);
    if (heap_) heap_->observe(record);
    if (const auto* sample = std::get_if<capture::Sample>(&record)) kernel_.note(sample->kernel_chain);
    if (const auto* fork = std::get_if<capture::Fork>(&record)) pass_on_interpreter(*fork);
    sink_->write(record);
    commands_.observe(record, *sink_);
  }

  // The live unwinder does this too, but may be so far behind that a short worker would have ended.
  void pass_on_interpreter(const capture::Fork& fork) const {
    capture::StackRequests* requests = options_.stack_requests;
    if (requests != nullptr && fork.task.pid != fork.parent.pid && requests->of(fork.parent.pid).interpreter)
      requests->inherit(fork.task.pid, fork.parent.pid);
  }

  const pid_t command_;  // 0 unless the command is the target
  SamplingSummary summary_;
  std::optional<counters::RunTotals> totals_;
  std::optional<BlindSpots> blind_spots_;
  KernelNamer kernel_;
  CommandWatch commands_{is_always_on(options_)};
  capture::RecordSink* sink_ = nullptr;
  std::vector<Total> slice_start_totals_;
  bool started_ = false;
  bool gave_up_ = false;
  std::unique_ptr<Sampler> sampler_;  // last, since its thread uses the rest
};

Recorder::Recorder(RecordOptions options) {
  if (options.command.empty() && !options.is_attached() && !options.is_cpu_wide())
    throw UsageError("nothing to record\ngive a command, as in: scorch record -- ./app, or -p PID, or -a");
  state_ = std::make_unique<State>(std::move(options));
}

Recorder::~Recorder() = default;

RecordResult Recorder::run(capture::RecordSink& sink, const RecordHooks& hooks) {
  return state_->run(sink, hooks);
}
void Recorder::end_slice(const std::function<void(const capture::End&)>& job) { state_->end_slice(job); }
void Recorder::give_up() { state_->give_up(); }
void Recorder::stop() { state_->workload.interrupt(); }

}  // namespace scorch::recorder
