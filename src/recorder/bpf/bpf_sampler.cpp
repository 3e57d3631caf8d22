#include "cpu_events.h"
#include "descendants.h"
#include "drainer.h"
#include "hold/blocked_reader.h"
#include "interpreter_relay.h"
#include "proc.h"
#include "request_relay.h"
#include "scorch/base/clock.h"
#include "target_filter.h"
#include "task_tracker.h"
#include "thread_states.h"
#include "wait_assembler.h"

namespace scorch::recorder {
namespace {

class BpfSampler final : public Sampler {
 public:
  explicit BpfSampler(const SamplerRequest& request)
      : options_(request.options),
        command_(request.command),
        events_(std::in_place, options_),
        summary_(events_->summary()) {}

  const SamplingSummary& summary() const override { return summary_; }

  void start(capture::RecordSink& sink, Urgency urgency, std::vector<RecordSource*> others) override {
    if (options_.stack_requests != nullptr)
      interpreters_.emplace(*options_.stack_requests, events_->program(), options_.off_cpu ? bpf::kLanes : 1);
    relay_.emplace(options_.stack_requests, events_->program(), sink);
    first_sink_ = &tracker_.emplace(options_, command_, *relay_);
    if (!options_.is_cpu_wide()) choose_targets();
    if (command_ == 0) tracker_->describe_running(sink);
    if (options_.off_cpu) {
      waits_.emplace(*relay_);
      threads_.emplace(events_->program(), *relay_, [this](capture::Task task) {
        const uint64_t time_ns = now_ns();
        if (const auto kind = blocked_.read(task, time_ns, *relay_))
          relay_->write(capture::Blocked{time_ns, task, *kind});
      });
    }
    events_->on_snapshot = [this](const bpf::Snapshot& snapshot, const capture::Sample& sample) {
      take(snapshot, sample);
    };
    events_->on_lost_tracking = [this] { tracker_->lose_track(); };
    for (RecordSource* ring : events_->sources()) others.push_back(ring);
    drainer_.emplace(others, *first_sink_, std::move(urgency));
    set_paused(options_.starts_paused());
  }

  void set_paused(bool paused) override {
    if (paused != tracker_->is_paused()) paused ? pause() : resume();
  }

  void hold_sink(const std::function<void(uint64_t time_ns)>& job) override {
    // So that a recording that is killed, as a deadlocked program's may be, has the waits that never end.
    constexpr uint64_t kLastingWaitNs = kNsPerSecond;
    drainer_->drain_then([&](uint64_t time_ns) {
      events_->write_unsampled(time_ns, *relay_);
      if (threads_) threads_->catch_up(time_ns, kLastingWaitNs);
      job(time_ns);
    });
  }

  void end_slice() override {
    if (threads_) drainer_->drain_then([this](uint64_t time_ns) { threads_->catch_up(time_ns, 0); });
  }

  uint64_t stop() override {
    interpreters_.reset();
    set_paused(true);
    const uint64_t stopped_ns = now_ns();
    drainer_->drain_then([this](uint64_t) { events_->write_last_losses(*relay_); });
    drainer_.reset();
    events_.reset();
    return stopped_ns;
  }

 private:
  void resume() {
    uint64_t since_ns = 0;
    std::vector<capture::Task> threads;
    drainer_->drain_then([&](uint64_t) {
      if (threads_) threads = tracker_->sampled_threads();
      since_ns = now_ns();
      tracker_->resume(since_ns, {});
    });
    events_->watch_since(since_ns);
    if (threads_) threads_->add(threads, since_ns);
  }

  void pause() {
    end_slice();
    events_->watch_since(0);
    drainer_->drain_then([this](uint64_t time_ns) {
      events_->write_unsampled(time_ns, *relay_);
      if (waits_) waits_->flush();
      if (threads_) threads_->end_all(time_ns);
      tracker_->pause(time_ns);
    });
  }

  void take(const bpf::Snapshot& snapshot, const capture::Sample& sample) {
    const bool is_stranger = snapshot.head.kind == bpf::kWakerMessage && snapshot.waker.is_target == 0;
    if (filter_ && !(is_stranger ? filter_->passes(snapshot.waker.woken.pid) : filter_->admit(sample)))
      return;
    if (snapshot.head.kind == bpf::kSampleMessage) return tracker_->write(sample);
    if (tracker_->is_paused()) return;
    waits_->take(snapshot, sample);
    if (snapshot.head.kind == bpf::kDeathMessage) threads_->end(sample.task, sample.time_ns, snapshot.weight);
  }

  void choose_targets() {
    using Role = bpf::TargetFilter::Role;
    first_sink_ = &filter_.emplace(*tracker_);
    const auto add = [this](pid_t process, Role role, pid_t id, bpf::TargetBit bit) {
      filter_->add(process, role);
      events_->program().add_target(id, bit);
    };
    if (command_ != 0) add(command_, Role::Held, command_, bpf::kWholeProcess);
    for (const pid_t id : options_.pids) add(process_of(id), Role::Whole, process_of(id), bpf::kWholeProcess);
    for (const pid_t id : options_.tids) add(process_of(id), Role::Single, id, bpf::kOneThread);
    if (!options_.children) return;
    // Some may have started while the program was loading.
    for (const pid_t late : descendants_of(options_.pids).reachable) {
      add(late, Role::Whole, late, bpf::kWholeProcess);
      describe_process(late, now_ns(), *relay_);
    }
  }

  const RecordOptions& options_;
  const pid_t command_;
  std::optional<bpf::CpuEvents> events_;
  const SamplingSummary summary_;
  std::optional<bpf::InterpreterRelay> interpreters_;

  // These change only while the drainer is held off, or on its thread.
  std::optional<bpf::RequestRelay> relay_;
  std::optional<TaskTracker> tracker_;
  std::optional<bpf::TargetFilter> filter_;
  BlockedReader blocked_{options_.stack_requests};
  std::optional<bpf::WaitAssembler> waits_;
  std::optional<bpf::ThreadStates> threads_;
  capture::RecordSink* first_sink_ = nullptr;

  std::optional<Drainer> drainer_;
};

}  // namespace

std::unique_ptr<Sampler> make_bpf_sampler(const SamplerRequest& request) {
  return std::make_unique<BpfSampler>(request);
}

}  // namespace scorch::recorder
