#include "cpu_accountant.h"
#include "drainer.h"
#include "proc.h"
#include "rings/event_rings.h"
#include "scorch/base/clock.h"
#include "scorch/counters/run_totals.h"
#include "task_tracker.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kSwitchesWorthAReading = 20;

class PerfSampler final : public Sampler {
 public:
  explicit PerfSampler(const SamplerRequest& request)
      : options_(request.options),
        command_(request.command),
        rings_(std::in_place, options_, command_, plan_sampling(options_)),
        summary_(rings_->plan().summary) {}

  const SamplingSummary& summary() const override { return summary_; }

  void start(capture::RecordSink& sink, Urgency urgency, std::vector<RecordSource*> others) override {
    capture::RecordSink* next = &sink;
    if (const auto clock = rings_->plan().accounted_clock) {
      next = &accountant_.emplace(
          sink, CpuAccountant::Settings{options_.off_cpu, !options_.is_threads_only(), *clock});
    }
    tracker_.emplace(options_, command_, *next);
    if (command_ == 0) {
      rings_->events().enable_tracking();
      tracker_->describe_running(sink);
    }
    saw_all_of_command_ = command_ != 0 && !options_.starts_paused();
    if (saw_all_of_command_) resume_at(now_ns(), {});
    rings_->on_overflow = [this](RingKind kind) {
      if (accountant_ && !holds_samples(kind)) accountant_->lose_track();
    };
    for (RecordSource* ring : rings_->sources()) others.push_back(ring);
    drainer_.emplace(others, *tracker_, std::move(urgency));
    set_paused(options_.starts_paused());
  }

  // The kernel takes a while to reach every event, so it is our own cut that gives the moment.
  void set_paused(bool paused) override {
    if (paused == tracker_->is_paused()) return;
    saw_all_of_command_ = false;
    if (paused) {
      pause_now();
      rings_->events().enable_sampling(false);
      return;
    }
    rings_->events().enable_sampling(true);
    drainer_->drain_then([this](uint64_t time_ns) {
      resume_at(time_ns,
                accountant_ || options_.off_cpu ? tracker_->sampled_threads() : std::vector<capture::Task>{});
    });
    if (accountant_ && !accountant_->uses_readings()) top_up(0);
  }

  void tick() override {
    if (!accountant_ || tracker_->is_paused()) return;
    const bool had_readings = accountant_->uses_readings();
    bool wants_readings = false;
    drainer_->drain_then([&](uint64_t time_ns) { wants_readings = accountant_->wants_readings(time_ns); });
    if (had_readings && !wants_readings) wants_readings = !reopen(RingKind::Switches);
    if (had_readings || wants_readings)
      take_readings(wants_readings);
    else
      top_up(kSwitchesWorthAReading);
    if (!had_readings && wants_readings) rings_->events().close(RingKind::Switches);
  }

  void hold_sink(const std::function<void(uint64_t time_ns)>& job) override {
    drainer_->drain_then([&](uint64_t time_ns) {
      if (accountant_) accountant_->flush(time_ns);
      job(time_ns);
    });
  }

  uint64_t stop() override {
    if (!tracker_->is_paused()) pause_now();
    stopped_ns_ = now_ns();
    rings_->events().enable_sampling(false);
    drainer_->drain_then([this](uint64_t) { rings_->write_last_losses(*tracker_); });
    drainer_.reset();
    rings_.reset();
    return stopped_ns_;
  }

  void settle(const rusage& usage) override {
    const counters::Usage used = counters::usage_of(usage);
    if (accountant_ && saw_all_of_command_)
      accountant_->settle(used.user_ns + used.system_ns, {command_, command_}, stopped_ns_);
  }

 private:
  bool reopen(RingKind kind) {
    const auto list_threads = [this] {
      std::vector<capture::Task> threads;
      drainer_->drain_then([&](uint64_t) { threads = tracker_->sampled_threads(); });
      return threads;
    };
    return rings_->events().reopen(kind, list_threads, !options_.is_threads_only());
  }

  void resume_at(uint64_t time_ns, const std::vector<capture::Task>& threads) {
    tracker_->resume(time_ns, threads);
    if (accountant_) accountant_->resume(time_ns, threads);
  }

  void pause_now() {
    if (accountant_ && accountant_->uses_readings())
      take_readings(true);
    else if (accountant_)
      top_up(1);
    drainer_->drain_then([this](uint64_t time_ns) {
      if (accountant_) accountant_->pause(time_ns);
      tracker_->pause(time_ns);
    });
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
  std::optional<EventRings> rings_;
  const SamplingSummary summary_;
  bool saw_all_of_command_ = false;
  uint64_t stopped_ns_ = 0;

  // These change only while the drainer is held off, or on its thread.
  std::optional<CpuAccountant> accountant_;
  std::optional<TaskTracker> tracker_;

  std::optional<Drainer> drainer_;
};

}  // namespace

std::unique_ptr<Sampler> make_perf_sampler(const SamplerRequest& request) {
  return std::make_unique<PerfSampler>(request);
}

}  // namespace scorch::recorder
