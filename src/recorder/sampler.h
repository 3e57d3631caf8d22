#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "scorch/capture/records.h"
#include "scorch/recorder/diagnosis.h"
#include "scorch/recorder/recorder.h"
#include "scorch/recorder/workload.h"

namespace scorch::recorder {

// What a sampler has settled on, which may be less than was asked for.
struct SamplingSummary {
  std::vector<capture::EventInfo> events;
  std::vector<std::string> notes;
  bool kernel_hidden = false;  // kernel mode was wanted, and refused
};

// Asked on the sampler's thread, which otherwise hands over a few milliseconds' worth at a time when it is
// busy.
struct Urgency {
  std::function<bool()> samples;
  std::function<bool()> mappings;
};

// A source of records, with a thread of its own. Its methods are for the thread that made it.
class Sampler {
 public:
  virtual ~Sampler() = default;

  virtual const SamplingSummary& summary() const = 0;

  // Describes the tasks that already run, and starts writing to the sink, which it borrows until stop().
  virtual void start(capture::RecordSink& sink, Urgency urgency) = 0;
  virtual void set_paused(bool paused) = 0;
  // Runs `job` while the sampler leaves the sink alone. Every record and all CPU time up to the time given
  // has been written by then. Rethrows what the sink threw on the sampler's thread.
  virtual void hold_sink(const std::function<void(uint64_t time_ns)>& job) = 0;
  // For upkeep, ten times a second.
  virtual void tick() {}
  // Writes what is left, lets go of the targets, and returns when the recording ended.
  virtual uint64_t stop() = 0;
  // After stop(): writes the CPU time that `usage`, the command's, shows to have gone unseen.
  virtual void settle(const rusage& /*usage*/) {}
};

// perf_event_open is refused outright, as opposed to one event or target.
class NoPerfEvents : public Error {
 public:
  explicit NoPerfEvents(const Refusal& refusal) : Error(explain(refusal)), refusal(refusal) {}

  Refusal refusal;
};

// `command` is the held command's pid, when it is the target, and else 0.
std::unique_ptr<Sampler> make_perf_sampler(const RecordOptions& options, pid_t command);
// The fallback for a held command. Throws Error if it cannot do what the options ask, or ptrace is refused
// too.
std::unique_ptr<Sampler> make_ptrace_sampler(const RecordOptions& options, Workload& workload,
                                             const NoPerfEvents& refusal);

// Asks that the calling thread run soon after it wakes, even when every CPU is busy.
void request_prompt_wakeups();

}  // namespace scorch::recorder
