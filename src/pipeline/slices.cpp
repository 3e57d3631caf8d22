#include "scorch/pipeline/slices.h"

#include <malloc.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "interrupt_downloads.h"
#include "scorch/base/signal_free_thread.h"
#include "scorch/resolve/live_state.h"
#include "slice_resolver.h"

namespace scorch::pipeline {

class Slicer::State final : private capture::RecordSink {
 public:
  State(Settings settings, std::vector<SliceDestination*> destinations)
      : settings(std::move(settings)), destinations_(std::move(destinations)), current_(open_capture()) {
    if (this->settings.resolve) resolver_.emplace(*this->settings.resolve);
    first = current_.get();
    worker_ = signal_free_thread([this] { work(); });
  }

  void add(const capture::Record& record) {
    if (cannot_write_) return;
    try {
      // Only a further record shows that an End was not the last.
      if (!current_) begin_slice();
      live_.write(record);
      write(record);
      if (current_->writer().failed()) current_->writer().finish();
      if (const auto* end = std::get_if<capture::End>(&record)) end_slice(end->time_ns);
    } catch (const Error&) {
      cannot_write_ = true;
      note_failure();
    }
  }

  uint64_t unresolved_since_ns() {
    const std::lock_guard lock(mutex_);
    return delivered_until_ns_;
  }

  std::exception_ptr failure() {
    const std::lock_guard lock(mutex_);
    return failure_;
  }

  void end_worker() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    changed_.notify_one();
    if (worker_.joinable()) worker_.join();
  }

  const Settings settings;
  CaptureFile* first = nullptr;  // until its slice is over

 private:
  struct Waiting {
    Slice slice;
    uint64_t end_ns = 0;
  };

  std::unique_ptr<CaptureFile> open_capture() {
    labels_.clear();
    for (SliceDestination* destination : destinations_) {
      if (auto file = destination->open_capture(labels_)) return file;
    }
    return std::make_unique<CaptureFile>();
  }

  void write(const capture::Record& record) override {
    const auto* session = std::get_if<capture::Session>(&record);
    if (session == nullptr) return current_->writer().write(record);
    capture::Session labelled = *session;
    labelled.labels.insert(labelled.labels.end(), labels_.begin(), labels_.end());
    current_->writer().write(labelled);
  }

  void begin_slice() {
    current_ = open_capture();
    current_->publish();
    live_.replay(last_end_ns_, *this,
                 current_->path().empty() ? LiveState::Reader::KnowsProcesses : LiveState::Reader::New);
  }

  void end_slice(uint64_t time_ns) {
    last_end_ns_ = time_ns;
    const std::lock_guard lock(mutex_);
    waiting_.push_back({{.capture = std::move(current_)}, time_ns});
    changed_.notify_one();
  }

  void note_failure() {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
      if (waiting_.empty()) return;
      Waiting next = std::move(waiting_.front());
      waiting_.pop_front();
      const bool is_behind = waiting_.size() >= settings.most_waiting;
      lock.unlock();
      deliver(std::move(next.slice), is_behind);
      ::malloc_trim(0);
      lock.lock();
      delivered_until_ns_ = next.end_ns;
    }
  }

  void deliver(Slice slice, bool is_behind) {
    try {
      slice.capture->writer().finish();
      // Without the mappings of a slice that failed, those that follow it could get wrong names.
      if (cannot_deliver_) return;
      if (resolver_) is_behind ? resolver_->skip(slice) : resolver_->resolve(slice);
      for (SliceDestination* destination : destinations_) destination->take(slice);
    } catch (...) {
      cannot_deliver_ = true;
      note_failure();
    }
  }

  const std::vector<SliceDestination*> destinations_;

  // The pipeline thread's.
  LiveState live_;
  std::vector<Label> labels_;  // those of the current slice alone
  std::unique_ptr<CaptureFile> current_;
  uint64_t last_end_ns_ = 0;
  bool cannot_write_ = false;

  // The worker's.
  std::optional<SliceResolver> resolver_;
  bool cannot_deliver_ = false;

  std::mutex mutex_;  // guards the next four
  std::deque<Waiting> waiting_;
  uint64_t delivered_until_ns_ = 0;
  std::exception_ptr failure_;
  bool closing_ = false;
  std::condition_variable changed_;
  std::thread worker_;
};

Slicer::Slicer(Settings settings, std::vector<SliceDestination*> destinations)
    : state_(std::make_unique<State>(std::move(settings), std::move(destinations))) {}
Slicer::~Slicer() { state_->end_worker(); }

void Slicer::write(const capture::Record& record) { state_->add(record); }
uint64_t Slicer::slice_ns() const { return state_->settings.slice_ns; }
void Slicer::started() { state_->first->publish(); }
bool Slicer::has_failed() { return state_->failure() != nullptr; }
uint64_t Slicer::unresolved_since_ns() { return state_->unresolved_since_ns(); }

void Slicer::finish() {
  const InterruptDownloads interruptible;
  state_->end_worker();
  if (const std::exception_ptr failure = state_->failure()) std::rethrow_exception(failure);
}

}  // namespace scorch::pipeline
