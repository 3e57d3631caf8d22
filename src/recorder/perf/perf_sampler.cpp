#include <unordered_set>

#include "cpu_accountant.h"
#include "proc.h"
#include "rings/drainer.h"
#include "scorch/base/clock.h"
#include "scorch/counters/run_totals.h"

#include "rings/target_events.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kSwitchesWorthAReading = 20;

class PerfSampler final : public Sampler, private capture::RecordSink {
 public:
  PerfSampler(const RecordOptions& options, pid_t command)
      : options_(options),
        command_(command),
        threads_only_(options.pids.empty() && !options.tids.empty()),
        plan_(plan_sampling(options)),
        rings_(map_rings(plan_, options.ring_bytes)),
        events_(std::in_place, options, command, plan_, rings_, decoder_) {}

  const SamplingSummary& summary() const override { return plan_.summary; }

  void start(capture::RecordSink& sink, Urgency urgency) override {
    sink_ = &sink;
    if (const auto clock = plan_.accounted_clock)
      sink_ = &accountant_.emplace(sink, CpuAccountant::Settings{options_.off_cpu, !threads_only_, *clock});
    if (command_ == 0) {
      // Tracking comes first, so that a mapping is either in /proc or in the rings.
      events_->enable_tracking();
      for (const pid_t process : first_processes()) describe_process(process, now_ns(), sink);
    }
    saw_all_of_command_ = command_ != 0 && !options_.starts_paused();
    if (saw_all_of_command_) resume_at(now_ns(), {});
    const auto on_overflow = [this](RingKind kind) {
      if (accountant_ && !holds_samples(kind)) accountant_->lose_track();
    };
    drainer_.emplace(
        rings_, decoder_, static_cast<RecordSink&>(*this),
        Drainer::Settings{steady_fill_ns(plan_, rings_), events_->repeatable_sources(), std::move(urgency),
                          on_overflow, [this](pid_t thread) { events_->signal_samples_to(thread); }});
    set_paused(options_.starts_paused());
  }

  // The kernel takes a while to reach every event, so it is our own cut that gives the moment.
  void set_paused(bool paused) override {
    if (paused == paused_) return;
    saw_all_of_command_ = false;
    if (paused) {
      pause_now();
      events_->enable_sampling(false);
      return;
    }
    events_->enable_sampling(true);
    drainer_->drain_then([this](uint64_t time_ns) {
      resume_at(time_ns, accountant_ || options_.off_cpu ? sampled_threads() : std::vector<capture::Task>{});
    });
    if (accountant_ && !accountant_->uses_readings()) top_up(0);
  }

  void tick() override {
    tend_bell();
    if (!accountant_ || paused_) return;
    const bool had_readings = accountant_->uses_readings();
    bool wants_readings = false;
    drainer_->drain_then([&](uint64_t time_ns) { wants_readings = accountant_->wants_readings(time_ns); });
    if (had_readings && !wants_readings) wants_readings = !reopen(RingKind::Switches);
    if (had_readings || wants_readings)
      take_readings(wants_readings);
    else
      top_up(kSwitchesWorthAReading);
    if (!had_readings && wants_readings) events_->close(RingKind::Switches);
  }

  void hold_sink(const std::function<void(uint64_t time_ns)>& job) override {
    drainer_->drain_then([&](uint64_t time_ns) {
      if (accountant_) accountant_->flush(time_ns);
      job(time_ns);
    });
  }

  uint64_t stop() override {
    if (!paused_) pause_now();
    stopped_ns_ = now_ns();
    events_->enable_sampling(false);
    drainer_->drain_then([this](uint64_t) { write_last_losses(); });
    drainer_.reset();
    events_.reset();
    rings_.clear();
    return stopped_ns_;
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
      descendants_.erase(exit->task.tid);
    } else if (const auto* fork = std::get_if<capture::Fork>(&record)) {
      if (!options_.is_cpu_wide() && fork->task.pid != fork->parent.pid) descendants_.insert(fork->task.pid);
    } else if (const auto* lost = std::get_if<capture::Lost>(&record)) {
      lost_written_ += lost->records;
    }
    sink_->write(record);
  }

  bool reopen(RingKind kind) {
    if (options_.is_cpu_wide())
      return events_->reopen(
          kind, [] { return std::vector<capture::Task>(1); }, false);
    const auto list_threads = [this] {
      std::vector<capture::Task> threads;
      drainer_->drain_then([&](uint64_t) { threads = sampled_threads(); });
      return threads;
    };
    return events_->reopen(kind, list_threads, !threads_only_);
  }

  // The bell of chosen threads is on their whole processes, so it is left alone.
  void tend_bell() {
    constexpr int kCalmTicks = 10;
    if (threads_only_) return;
    if (ticks_until_bell_ == 0) {
      if (!drainer_->do_without_bell()) return;
      events_->close(RingKind::Bell);
      ticks_until_bell_ = kCalmTicks;
    } else if (drainer_->batches_mappings()) {
      ticks_until_bell_ = kCalmTicks;
    } else if (--ticks_until_bell_ == 0) {
      if (reopen(RingKind::Bell)) return drainer_->rely_on_bell();
      ticks_until_bell_ = kCalmTicks;
    }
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

  std::vector<pid_t> first_processes() const {
    if (options_.is_cpu_wide()) return all_processes();
    return command_ != 0 ? std::vector{command_} : events_->processes();
  }

  // Empty for chosen CPUs, to which no thread belongs.
  std::vector<capture::Task> sampled_threads() const {
    std::vector<capture::Task> threads;
    for (const pid_t tid : options_.tids) threads.push_back({process_of(tid), tid});
    if (threads_only_ || !options_.cpus.empty()) return threads;
    std::vector<pid_t> processes = options_.is_attached() ? std::vector<pid_t>{} : first_processes();
    for (const pid_t id : options_.pids) processes.push_back(process_of(id));
    processes.insert(processes.end(), descendants_.begin(), descendants_.end());
    for (const capture::Task task : tasks_of(processes)) threads.push_back(task);
    return threads;
  }

  void resume_at(uint64_t time_ns, const std::vector<capture::Task>& threads) {
    paused_ = false;
    // A thread that is already asleep may never switch while we watch.
    for (const capture::Task task : options_.off_cpu ? threads : std::vector<capture::Task>{}) {
      const auto stat = read_task_stat(task.pid, task.tid);
      if (stat && stat->state != 'R' && !stat->is_dead()) write(capture::Switch{time_ns, task, true});
    }
    if (accountant_) accountant_->resume(time_ns, threads);
  }

  void pause_now() {
    if (accountant_ && accountant_->uses_readings())
      take_readings(true);
    else if (accountant_)
      top_up(1);
    drainer_->drain_then([this](uint64_t time_ns) {
      if (accountant_) accountant_->pause(time_ns);
      for (const auto& [tid, pid] : std::exchange(waiting_, {}))
        sink_->write(capture::Switch{time_ns, {pid, tid}});
      paused_ = true;
    });
  }

  // A LOST record comes only ahead of a later one, so the last losses show only in the events' own counts.
  // Some kernels also count there the ticks that a clock skipped, which lose nothing, so a count is trusted
  // only where a ring has been full.
  void write_last_losses() {
    std::array<bool, kRingKinds> overflowed{};
    uint64_t tears = 0;
    for (size_t ring = 0; ring < rings_.size(); ++ring) {
      if (rings_[ring].kind == RingKind::Bell) continue;
      overflowed[static_cast<size_t>(rings_[ring].kind)] |= drainer_->readers()[ring].may_have_overflowed();
      tears += drainer_->readers()[ring].tears();
    }
    const uint64_t counted = events_->lost_records(overflowed);
    const uint64_t unwritten = counted - std::min(counted, lost_written_) + tears;
    if (unwritten != 0) write(capture::Lost{unwritten});
  }

  // Reading many threads takes milliseconds, during which the drainer must be free.
  std::vector<CpuAccountant::Reading> read_threads(uint64_t least_switches) {
    std::vector<CpuAccountant::Reading> readings;
    drainer_->drain_then([&](uint64_t) { readings = accountant_->blank_readings(least_switches); });
    for (auto& [task, cpu_ns] : readings) cpu_ns = read_cpu_time_ns(task.pid, task.tid);
    return readings;
  }

  void take_readings(bool more_follow) {
    const auto readings = read_threads(0);
    drainer_->drain_then(
        [&](uint64_t time_ns) { accountant_->take_readings(readings, time_ns, more_follow); });
  }

  void top_up(uint64_t least_switches) {
    const auto readings = read_threads(least_switches);
    if (!readings.empty())
      drainer_->drain_then([&](uint64_t time_ns) { accountant_->top_up(readings, time_ns); });
  }

  const RecordOptions& options_;
  const pid_t command_;
  const pid_t own_pid_ = ::getpid();
  const bool threads_only_;
  SamplingPlan plan_;
  capture::PerfDecoder decoder_;
  std::vector<Ring> rings_;
  std::optional<TargetEvents> events_;
  bool saw_all_of_command_ = false;
  uint64_t stopped_ns_ = 0;
  int ticks_until_bell_ = 0;  // 0 while it is open

  // These change only while the drainer is held off, or on its thread.
  capture::RecordSink* sink_ = nullptr;
  std::optional<CpuAccountant> accountant_;
  bool paused_ = true;
  uint64_t lost_written_ = 0;
  std::unordered_map<int32_t, int32_t> waiting_;  // pids by tid
  std::unordered_set<int32_t> descendants_;       // live processes that the targets started

  std::optional<Drainer> drainer_;
};

}  // namespace

std::unique_ptr<Sampler> make_perf_sampler(const RecordOptions& options, pid_t command) {
  return std::make_unique<PerfSampler>(options, command);
}

}  // namespace scorch::recorder
