#include "clock_dither.h"
#include "cpu_time_reader.h"
#include "drainer.h"
#include "hold/sample_holder.h"
#include "hold/wait_poller.h"
#include "rings/event_rings.h"
#include "scorch/base/clock.h"
#include "scorch/counters/usage.h"
#include "task_tracker.h"

#include <algorithm>

namespace scorch::recorder {
namespace {

// The events are opened once and never added to or closed. The kernel then keeps related threads' events as
// clones, and hands a running timer from one to the next instead of stopping it and starting another.
class PerfSampler final : public Sampler, private capture::RecordSink {
 public:
  PerfSampler(const SamplerRequest& request, SamplingPlan plan)
      : options_(request.options),
        workload_(request.workload),
        command_(request.command),
        dither_(plan, plan.max_rate_hz),
        rings_(std::in_place, options_, command_, std::move(plan)),
        summary_(rings_->plan().summary) {}

  ~PerfSampler() override {
    if (holder_) holder_->stop();
  }

  const SamplingSummary& summary() const override { return summary_; }

  void start(capture::RecordSink& sink, Urgency urgency, std::vector<RecordSource*> others) override {
    const auto is_blocking = [](const Source& source) { return source.role == capture::EventRole::Blocking; };
    if (options_.off_cpu && std::ranges::none_of(rings_->plan().sources, is_blocking))
      waits_.emplace(options_.stack_requests, sink);
    tracker_.emplace(options_, command_, waits_ ? *waits_ : sink);
    if (command_ == 0) {
      rings_->events().enable_tracking();
      tracker_->describe_running(sink);
    }
    rings_->on_lost_tracking = [this] { tracker_->lose_track(); };
    for (RecordSource* ring : rings_->sources()) others.push_back(ring);
    if (rings_->plan().needs_cpu_time)
      others.push_back(&cpu_times_.emplace(!options_.is_threads_only()).source());
    saw_all_of_command_ = command_ != 0 && !options_.starts_paused();
    if (saw_all_of_command_) {
      tracker_->resume(now_ns(), {});
      write_cpu_total(now_ns(), 0);
      if (cpu_times_) cpu_times_->start_with({command_, command_});
    }
    RecordSink* first = this;
    if (options_.stack_requests != nullptr)
      first = &holder_.emplace(*options_.stack_requests, *rings_, dither_, *first, command_ != 0);
    drainer_.emplace(others, *first, std::move(urgency));
    if (holder_) holder_->start(*drainer_);
    if (waits_) wait_poller_.emplace(*drainer_, *waits_);
    set_paused(options_.starts_paused());
  }

  void set_paused(bool paused) override {
    if (paused == tracker_->is_paused()) return;
    saw_all_of_command_ = false;
    if (paused) {
      pause();
      rings_->events().enable_sampling(false);
    } else {
      resume();
    }
  }

  void hold_sink(const std::function<void(uint64_t time_ns)>& job) override { drainer_->drain_then(job); }

  void end_slice() override {
    saw_all_of_command_ = false;
    if (tracker_->is_paused()) return;
    if (cpu_times_) cpu_times_->read_all();
    const uint64_t used_ns = take_cpu_time();
    drainer_->drain_then([&](uint64_t time_ns) {
      if (waits_) waits_->settle(time_ns);
      write_cpu_total(time_ns, used_ns);
    });
  }

  std::vector<Total> totals() override {
    if (options_.is_cpu_wide()) return {};
    if (whole_command_ns_) return {{"task-clock", *whole_command_ns_, Unit::Nanoseconds}};
    return {{"task-clock", rings_ ? rings_->events().running_ns() : running_ns_, Unit::Nanoseconds}};
  }

  uint64_t stop() override {
    if (!tracker_->is_paused()) pause();
    const uint64_t stopped_ns = now_ns();
    running_ns_ = rings_->events().running_ns();
    drainer_->drain_then([this](uint64_t) { rings_->write_last_losses(*tracker_); });
    if (holder_) holder_->stop();
    wait_poller_.reset();
    drainer_.reset();
    if (holder_) holder_->write_note();
    rings_.reset();
    return stopped_ns;
  }

 private:
  void write(const capture::Record& record) override {
    if (cpu_times_) cpu_times_->observe(record);
    const auto* sample = std::get_if<capture::Sample>(&record);
    if (sample == nullptr || sample->blocking) return tracker_->write(record);
    if (!dither_.keeps(sample->event, sample->time_ns)) return;
    capture::Sample kept = *sample;
    kept.period = dither_.weight(sample->event, sample->period);
    tracker_->write(kept);
  }

  // The kernel takes a while to reach every event, so it is our own cut that gives the moment.
  void resume() {
    rings_->events().enable_sampling(true);
    std::vector<capture::Task> threads;
    if (cpu_times_ || options_.off_cpu)
      drainer_->drain_then([&](uint64_t) { threads = tracker_->sampled_threads(); });
    if (cpu_times_) cpu_times_->resume(threads);
    take_cpu_time();
    drainer_->drain_then([&](uint64_t time_ns) {
      write_cpu_total(time_ns, 0);
      tracker_->resume(time_ns, threads);
    });
  }

  void pause() {
    if (cpu_times_) cpu_times_->pause();
    const uint64_t used_ns = take_cpu_time();
    drainer_->drain_then([&](uint64_t time_ns) {
      tracker_->pause(time_ns);
      if (waits_) waits_->settle(time_ns);
      write_cpu_total(time_ns, used_ns);
    });
  }

  // The targets' CPU time since the last call.
  uint64_t take_cpu_time() {
    if (!cpu_times_) return 0;
    const uint64_t before_ns = std::exchange(running_ns_, rings_->events().running_ns());
    return running_ns_ - std::min(before_ns, running_ns_);
  }

  // wait4 is truer than the events, which miss the end of each exit and go on counting while a virtual
  // machine has lost its CPU. It lacks only the processes that outlive the command.
  void write_cpu_total(uint64_t time_ns, uint64_t used_ns) {
    if (!cpu_times_) return;
    const bool is_whole = saw_all_of_command_ && workload_.child()->exit();
    if (is_whole) {
      used_ns =
          counters::usage_of(workload_.child()->exit()->usage).cpu_ns + cpu_times_->used_by_live_threads();
      whole_command_ns_ = used_ns;
    }
    tracker_->write(capture::CpuTotal{time_ns, used_ns, is_whole});
  }

  const RecordOptions& options_;
  Workload& workload_;
  const pid_t command_;
  const ClockDither dither_;
  std::optional<EventRings> rings_;
  const SamplingSummary summary_;
  bool saw_all_of_command_ = false;  // with no pause, and in one slice
  uint64_t running_ns_ = 0;          // the events' own count, when it was last taken
  std::optional<uint64_t> whole_command_ns_;
  std::optional<CpuTimeReader> cpu_times_;
  std::optional<TaskTracker> tracker_;  // changes only while the drainer is held off, or on its thread
  std::optional<WaitSampler> waits_;    // likewise
  std::optional<SampleHolder> holder_;
  std::optional<Drainer> drainer_;
  std::optional<WaitPoller> wait_poller_;
};

}  // namespace

std::unique_ptr<Sampler> make_perf_sampler(const SamplerRequest& request) {
  return std::make_unique<PerfSampler>(request, plan_sampling(request.options));
}

}  // namespace scorch::recorder
