#include <unordered_set>

#include "cpu_accountant.h"
#include "drainer.h"
#include "proc.h"
#include "scorch/base/clock.h"
#include "scorch/counters/run_totals.h"
#include "scorch/perf/targets.h"
#include "target_events.h"

namespace scorch::recorder {
namespace {

class PerfSampler final : public Sampler, private capture::RecordSink {
 public:
  PerfSampler(const RecordOptions& options, pid_t command)
      : options_(options),
        command_(command),
        plan_(plan_sampling(options)),
        rings_(map_rings(plan_, options.ring_bytes)),
        events_(std::in_place, options, command, plan_, rings_, decoder_) {}

  const SamplingSummary& summary() const override { return plan_.summary; }

  void start(capture::RecordSink& sink, std::function<bool()> wants_prompt_samples) override {
    sink_ = &sink;
    if (plan_.counts_cpu_time) sink_ = &accountant_.emplace(sink, options_.off_cpu);
    if (command_ == 0) {
      // Tracking comes first, so that a mapping is either in /proc or in the rings.
      events_->enable_tracking();
      for (const pid_t process : running_processes()) describe_process(process, now_ns(), sink);
    }
    drainer_.emplace(rings_, decoder_, static_cast<RecordSink&>(*this),
                     Drainer::Settings{steady_fill_ns(plan_, rings_), events_->repeatable_sources(),
                                       std::move(wants_prompt_samples)});
    saw_all_of_command_ = command_ != 0 && !options_.starts_paused();
    if (saw_all_of_command_) {
      drainer_->drain_then([this](uint64_t) { resume_at(0); });
    } else {
      set_paused(options_.starts_paused());
    }
  }

  // The kernel takes a while to reach every event, so it is our own cut that gives the moment.
  void set_paused(bool paused) override {
    if (paused == paused_) return;
    saw_all_of_command_ = false;
    if (paused) {
      drainer_->drain_then([this](uint64_t time_ns) { pause_at(time_ns); });
      events_->enable_sampling(false);
      return;
    }
    events_->enable_sampling(true);
    drainer_->drain_then([this](uint64_t time_ns) {
      resume_at(time_ns);
      if (options_.off_cpu) begin_waits_of_sleepers(time_ns);
    });
  }

  void hold_sink(const std::function<void(uint64_t time_ns)>& job) override {
    drainer_->drain_then([&](uint64_t time_ns) {
      if (accountant_) accountant_->flush(time_ns);
      job(time_ns);
    });
  }

  void stop() override {
    drainer_->drain_then([this](uint64_t time_ns) {
      if (!paused_) pause_at(time_ns);
      stopped_ns_ = time_ns;
      const uint64_t lost = std::max(events_->lost_records(), lost_written_) + drainer_->tears();
      if (lost > lost_written_) write(capture::Lost{lost - lost_written_});
    });
    drainer_.reset();
    events_.reset();
    rings_.clear();
  }

  void settle(const rusage& usage) override {
    const counters::Usage used = counters::usage_of(usage);
    if (accountant_ && saw_all_of_command_)
      accountant_->settle(used.user_ns + used.system_ns, {command_, command_}, stopped_ns_);
  }

 private:
  void write(const capture::Record& record) override {
    if (const auto* sample = std::get_if<capture::Sample>(&record)) {
      // Tasks outside our pid namespace have id 0 too, but they have a user context.
      const bool idle = sample->task.tid == 0 && sample->registers == nullptr && sample->user_chain.empty();
      if (paused_ || (idle && !options_.idle) || (sample->blocking && !can_wait(sample->task))) return;
    } else if (const auto* change = std::get_if<capture::Switch>(&record)) {
      if (paused_ || !can_wait(change->task)) return;
      if (options_.off_cpu) note_waiting(change->task, change->out);
    } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
      waiting_.erase(exit->task.tid);
      children_.erase(exit->task.tid);
    } else if (const auto* fork = std::get_if<capture::Fork>(&record)) {
      if (options_.off_cpu && fork->task.pid != fork->parent.pid) children_.insert(fork->task.pid);
    } else if (const auto* lost = std::get_if<capture::Lost>(&record)) {
      lost_written_ += lost->records;
    }
    sink_->write(record);
  }

  // The drainer's own waits would give it a record for each record that it takes.
  bool can_wait(capture::Task task) const { return task.tid > 0 && task.pid != own_pid_; }

  void note_waiting(capture::Task task, bool waiting) {
    if (waiting) {
      waiting_[task.tid] = task.pid;
    } else {
      waiting_.erase(task.tid);
    }
  }

  std::vector<pid_t> running_processes() const {
    if (options_.is_cpu_wide()) return all_processes();
    return command_ != 0 ? std::vector{command_} : events_->processes();
  }

  void resume_at(uint64_t time_ns) {
    paused_ = false;
    if (accountant_) accountant_->resume(time_ns);
  }

  void pause_at(uint64_t time_ns) {
    if (accountant_) accountant_->pause(time_ns);
    for (const auto& [tid, pid] : std::exchange(waiting_, {}))
      sink_->write(capture::Switch{time_ns, {pid, tid}});
    paused_ = true;
  }

  // A thread that is already asleep may never switch while we watch. On chosen CPUs it is none of ours.
  void begin_waits_of_sleepers(uint64_t time_ns) {
    if (!options_.cpus.empty()) return;
    std::vector<pid_t> processes = running_processes();
    if (!options_.is_cpu_wide()) processes.insert(processes.end(), children_.begin(), children_.end());
    const bool threads_only = options_.pids.empty() && !options_.tids.empty();
    for (const pid_t pid : processes) {
      for (const pid_t tid : threads_only ? options_.tids : perf::threads_of(pid)) {
        const auto stat = read_task_stat(pid, tid);
        if (!stat || stat->state == 'R' || stat->is_dead() || !can_wait({pid, tid})) continue;
        write(capture::Switch{time_ns, {pid, tid}, true});
      }
    }
  }

  const RecordOptions& options_;
  const pid_t command_;
  const pid_t own_pid_ = ::getpid();
  SamplingPlan plan_;
  capture::PerfDecoder decoder_;
  std::vector<Ring> rings_;
  std::optional<TargetEvents> events_;
  bool saw_all_of_command_ = false;

  // These change only while the drainer is held off, or on its thread.
  capture::RecordSink* sink_ = nullptr;
  std::optional<CpuAccountant> accountant_;
  bool paused_ = true;
  uint64_t lost_written_ = 0;
  uint64_t stopped_ns_ = 0;
  std::unordered_map<int32_t, int32_t> waiting_;  // pids by tid
  std::unordered_set<int32_t> children_;          // live processes that the targets started

  std::optional<Drainer> drainer_;
};

}  // namespace

std::unique_ptr<Sampler> make_perf_sampler(const RecordOptions& options, pid_t command) {
  return std::make_unique<PerfSampler>(options, command);
}

}  // namespace scorch::recorder
