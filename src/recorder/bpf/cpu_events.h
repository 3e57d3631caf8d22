#pragma once

#include <deque>

#include "message_decoder.h"
#include "program.h"
#include "rings/ring_source.h"
#include "rings/rings.h"

namespace scorch::recorder::bpf {

// The program at work: each CPU's events, which no task inherits, and the rings that they fill.
class CpuEvents {
 public:
  // Tracking is on from here, and sampling is off. Throws SamplerUnavailable.
  explicit CpuEvents(const RecordOptions& options);

  const SamplingSummary& summary() const { return plan_.summary; }
  Program& program() { return program_; }
  // For a drainer, which must not outlive this.
  std::vector<RecordSource*> sources();
  // Turns sampling on, or with 0 off.
  void watch_since(uint64_t since_ns);

  // Set both before draining. The sources write every other record to the drainer's sink.
  MessageDecoder::Taker on_snapshot;
  std::function<void()> on_lost_tracking;

  // These two are for when the drainer is held off.
  void write_unsampled(uint64_t time_ns, capture::RecordSink& sink);
  // After the last drain: the losses that no record has told of.
  void write_last_losses(capture::RecordSink& sink);

 private:
  struct Reader {
    MessageDecoder messages;
    std::optional<RingSource> source;
    UniqueFd writer;  // the event that fills its ring
  };

  const Ring& ring_for(RingKind kind, int cpu) const;
  void open_reader(const Ring& ring);
  void open_sampled(const Source& source);
  void add_sampled(perf_event_attr attr, const Source& source, Cookie cookie);

  SamplingPlan plan_;
  std::vector<Ring> rings_;
  Program program_;
  capture::PerfDecoder decoder_;
  std::deque<Reader> readers_;
  std::vector<UniqueFd> sampled_;
  std::vector<UniqueFd> tracepoints_;  // never enabled: they only hold the program
  uint64_t lost_written_ = 0;
};

}  // namespace scorch::recorder::bpf
