#include "scorch/pipeline/pipeline.h"

#include <sys/resource.h>

#include <atomic>

#include "file_pins.h"
#include "record_queue.h"
#include "scorch/base/clock.h"
#include "scorch/base/secrets.h"
#include "scorch/base/signal_free_thread.h"
#include "scorch/capture/stack_requests.h"
#include "scorch/resolve/live_unwinder.h"
#include "scorch/runtimes/python/stack_reader.h"

namespace scorch::pipeline {
namespace {

constexpr size_t kQueueBytes = size_t{128} << 20;
// A tick that comes a little early still ends the slice, which would otherwise last a whole tick longer.
constexpr uint64_t kTickSlackNs = 20'000'000;
constexpr uint64_t kTicksPerUpkeep = 10;

// Runs the stages on a thread of their own, from construction until finish().
class Stages final : private capture::RecordSink {
 public:
  Stages(FilePins& pins, std::vector<Label> labels, Outlet& outlet, const ResolveOptions& options,
         capture::StackRequests& requests)
      : pins_(pins), labels_(std::move(labels)), unwinder_(outlet, options, requests) {
    thread_ = signal_free_thread([this] { work(); });
  }
  ~Stages() override { finish(); }

  capture::RecordSink& input() { return queue_; }

  void finish() {
    queue_.close();
    if (thread_.joinable()) thread_.join();
  }

  void rethrow_failure() const {
    if (failed_) std::rethrow_exception(failure_);
  }

 private:
  void work() {
    // Where that is allowed, this thread alone: it reads from processes that may be about to exit.
    ::setpriority(PRIO_PROCESS, 0, PRIO_MIN / 2);
    while (queue_.pass_next(*this)) {
    }
  }

  // After a failure the queue is still emptied, so that its writer never waits for ever.
  void write(const capture::Record& record) override {
    if (failed_) return;
    try {
      if (const auto* session = std::get_if<capture::Session>(&record)) return begin(*session);
      pins_.pass(record, unwinder_);
    } catch (...) {
      failure_ = std::current_exception();
      failed_ = true;
    }
  }

  void begin(capture::Session session) {
    session.command = without_secrets(session.command);
    session.labels = labels_;
    unwinder_.write(session);
  }

  FilePins& pins_;
  const std::vector<Label> labels_;
  RecordQueue queue_{kQueueBytes};
  LiveUnwinder unwinder_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false;
  std::thread thread_;
};

}  // namespace

class Pipeline::State {
 public:
  State(recorder::RecordOptions options, ResolveOptions resolving)
      : recorder(with_requests(std::move(options))), resolving_(std::move(resolving)) {
    resolving_.pinned = &pins;
  }

  recorder::RecordResult run(Outlet& outlet, const Hooks& hooks) {
    Stages stages(pins, labels, outlet, resolving_, requests);
    recorder::RecordHooks own;
    own.wants_prompt_mappings = [this] { return pins.expects_new_files(); };
    own.started = [&] {
      slice_due_ns_ = now_ns() + outlet.slice_ns() - kTickSlackNs;
      outlet.started();
      if (hooks.started) hooks.started();
    };
    own.tick = [&] {
      stages.rethrow_failure();
      if (outlet.has_failed()) return recorder.give_up();
      if (outlet.slice_ns() != 0) end_slice_if_due(outlet.slice_ns(), stages.input());
      if (++ticks_ % kTicksPerUpkeep == 0) pins.let_go(outlet.unresolved_since_ns());
      if (hooks.tick) hooks.tick();
    };
    const recorder::RecordResult result = recorder.run(stages.input(), own);
    stages.finish();
    stages.rethrow_failure();
    return result;
  }

  FilePins pins;
  std::vector<Label> labels;
  capture::StackRequests requests;
  recorder::Recorder recorder;

 private:
  recorder::RecordOptions with_requests(recorder::RecordOptions options) {
    requests.make_state_reader = [this] { return runtimes::python::make_stack_reader(requests); };
    options.stack_requests = &requests;
    return options;
  }

  void end_slice_if_due(uint64_t slice_ns, capture::RecordSink& input) {
    const uint64_t time_ns = now_ns();
    if (time_ns < slice_due_ns_) return;
    slice_due_ns_ += ((time_ns - slice_due_ns_) / slice_ns + 1) * slice_ns;
    recorder.end_slice([&](const capture::End& end) { input.write(end); });
  }

  ResolveOptions resolving_;
  uint64_t slice_due_ns_ = 0;
  uint64_t ticks_ = 0;
};

Pipeline::Pipeline(recorder::RecordOptions options, ResolveOptions resolving)
    : state_(std::make_unique<State>(std::move(options), std::move(resolving))) {}
Pipeline::~Pipeline() = default;

void Pipeline::set_labels(std::vector<Label> labels) { state_->labels = std::move(labels); }
const capture::PinnedFiles& Pipeline::pinned_files() const { return state_->pins; }
recorder::RecordResult Pipeline::run(Outlet& outlet, const Hooks& hooks) {
  return state_->run(outlet, hooks);
}
void Pipeline::stop() { state_->recorder.stop(); }

}  // namespace scorch::pipeline
