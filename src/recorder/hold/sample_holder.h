#pragma once

#include <map>

#include "cpu_holder.h"
#include "drainer.h"
#include "perf/clock_dither.h"
#include "rings/event_rings.h"

namespace scorch::recorder {

// Gives the samples of the processes that need it their whole stack and their interpreter's state, which are
// read while the thread is held at the sampled instruction. It does nothing until some process does.
class SampleHolder final : public capture::RecordSink {
 public:
  // Borrows the first four. `can_use_ptrace` says whether that sampler is a remedy.
  SampleHolder(capture::StackRequests& requests, EventRings& rings, const ClockDither& dither,
               capture::RecordSink& next, bool can_use_ptrace);
  ~SampleHolder() override { stop(); }

  // The drainer is borrowed until stop().
  void start(Drainer& drainer);
  void stop();

  void write(const capture::Record& record) override;
  // With the drainer held off: says so, once, if many samples could not be held.
  void note_gain(const capture::Sample& sample);
  void write_note();

 private:
  struct Cpu {
    const Ring* ring = nullptr;
    std::unique_ptr<CpuHolder> holder;  // set once, before the next
    std::atomic<uint64_t> holding_since_ns{UINT64_MAX};
  };

  void set_holding(bool holding);
  void complete(capture::Sample& sample, Cpu& cpu);

  EventRings& rings_;
  capture::RecordSink& next_;
  const bool can_use_ptrace_;
  const CpuHolder::Settings settings_;
  Drainer* drainer_ = nullptr;
  std::map<int, Cpu> cpus_;
  bool holding_ = false;

  // The drainer's.
  CpuHolder::Reading reading_;
  uint64_t held_ = 0;
  uint64_t moved_ = 0;
  uint64_t unreadable_ = 0;
  std::map<int32_t, unsigned> gainless_;  // by pid: held samples in a row that the kernel's copy covered
  bool noted_ = false;
};

}  // namespace scorch::recorder
