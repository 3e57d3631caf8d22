#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>

#include "ring_merger.h"
#include "rings.h"

namespace scorch::recorder {

// The thread that empties the rings into a sink, and decides how soon after a sample to do so.
class Drainer {
 public:
  struct Settings {
    uint64_t steady_fill_ns = 0;
    // Which source each event id belongs to, where a thread may have two events from one; else empty.
    std::unordered_map<uint64_t, size_t> repeatable_sources;
    Urgency urgency;
    std::function<void(RingKind)> on_overflow;  // called just before the sink hears of a loss
    // Has each steady sample send SIGIO to that thread, or with 0 to none. Called on the drainer's thread.
    std::function<void(pid_t thread)> signal_samples_to;
  };

  // Borrows the first three, and starts at once.
  Drainer(const std::vector<Ring>& rings, capture::PerfDecoder& decoder, capture::RecordSink& sink,
          Settings settings);
  ~Drainer();

  // Drains, then runs `job` with the thread held off. Rethrows what the sink threw on the thread.
  void drain_then(const std::function<void(uint64_t horizon_ns)>& job);
  // For such a job. They are in the order of the rings.
  const std::vector<perf::RingReader>& readers() const { return merger_.rings(); }

  // True while mappings come so fast that they are read on a timer, and the bell rings for nothing.
  bool batches_mappings() const { return batches_mappings_; }
  // If it batches them now, it goes on reading them on a timer until it is told to rely on the bell again.
  bool do_without_bell() {
    has_bell_ = false;  // first, since the thread may be about to sleep
    has_bell_ = !batches_mappings_;
    return !has_bell_;
  }
  void rely_on_bell() { has_bell_ = true; }

 private:
  void run();
  bool drain(uint64_t horizon_ns);
  bool is_repeat(Bytes record, size_t ring);
  size_t choose_poll(uint64_t now_ns);
  void tend_sample_signal(bool is_wanted);

  const std::vector<Ring>& rings_;
  capture::PerfDecoder& decoder_;
  capture::RecordSink& sink_;
  const Settings settings_;
  UniqueFd stop_event_;
  UniqueFd sample_signal_;
  // Indexed by the kinds of ring that they leave out, to be read on a timer instead.
  static constexpr size_t kBatchSamples = 1, kBatchMappings = 2;
  std::array<UniqueFd, 4> polls_;

  std::optional<uint64_t> signal_wanted_ns_;  // when last it was; empty while it is off

  std::mutex mutex_;  // guards the rest, and the sink
  RingMerger merger_;
  std::exception_ptr failure_;
  uint64_t window_start_ns_ = 0;
  uint64_t window_samples_ = 0;
  uint64_t window_mappings_ = 0;
  bool many_samples_ = false;
  bool many_mappings_ = false;
  // By thread, then by ring and attribute: the event whose samples are kept.
  std::unordered_map<int32_t, std::unordered_map<uint64_t, uint64_t>> chosen_ids_;

  std::atomic<bool> batches_mappings_{false};
  std::atomic<bool> has_bell_{true};
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace scorch::recorder
