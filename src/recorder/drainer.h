#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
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
  };

  // Borrows the first three, and starts at once.
  Drainer(const std::vector<Ring>& rings, capture::PerfDecoder& decoder, capture::RecordSink& sink,
          Settings settings);
  ~Drainer();

  // Drains, then runs `job` with the thread held off. Rethrows what the sink threw on the thread.
  void drain_then(const std::function<void(uint64_t horizon_ns)>& job);
  // For such a job. They are in the order of the rings.
  const std::vector<perf::RingReader>& readers() const { return merger_.rings(); }

 private:
  void run();
  bool drain(uint64_t horizon_ns);
  bool is_repeat(Bytes record, size_t ring);
  size_t choose_poll(uint64_t now_ns);

  const std::vector<Ring>& rings_;
  capture::PerfDecoder& decoder_;
  capture::RecordSink& sink_;
  const Settings settings_;
  UniqueFd stop_event_;
  // Indexed by the kinds of ring that they leave out, to be read on a timer instead.
  static constexpr size_t kBatchSamples = 1, kBatchMappings = 2;
  std::array<UniqueFd, 4> polls_;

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

  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace scorch::recorder
