#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "record_source.h"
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
  // Why CPU time goes unsampled, when nothing else explains it.
  std::string_view usual_gap =
      "the timer came late, as it does when a virtual machine loses its CPU or interrupts are off";
};

// How soon records are handed over: at once, within a few milliseconds, or a few times in a tick.
enum class Pace : uint8_t { Prompt, Usual, Slow };
// Asked on the sampler's thread. May be empty.
using Urgency = std::function<Pace()>;

// A source of records, with a thread of its own. Its methods are for the thread that made it.
class Sampler {
 public:
  virtual ~Sampler() = default;

  virtual const SamplingSummary& summary() const = 0;

  // Describes the tasks that already run, and starts writing to the sink, which it borrows until stop().
  // The records of `others`, which it borrows too, are merged with its own by time.
  virtual void start(capture::RecordSink& sink, Urgency urgency, std::vector<RecordSource*> others) = 0;
  virtual void set_paused(bool paused) = 0;
  // Runs `job` while the sampler leaves the sink alone. Every record and all CPU time up to the time given
  // has been written by then. Rethrows what the sink threw on the sampler's thread.
  virtual void hold_sink(const std::function<void(uint64_t time_ns)>& job) = 0;
  // For upkeep, ten times a second.
  virtual void tick() {}
  // Writes what is left, lets go of the targets, and returns when the recording ended.
  virtual uint64_t stop() = 0;
  // Called just before a slice of the recording is cut, to write what must be in it.
  virtual void end_slice() {}
  // Totals since the start that the sampler counts itself. It may be asked after stop().
  virtual std::vector<Total> totals() { return {}; }
};

// This sampler cannot work here, though the next one may. Any other Error ends the search.
class SamplerUnavailable : public Error {
 public:
  using Error::Error;
};

// perf_event_open is refused outright, as opposed to one event or target.
class NoPerfEvents : public SamplerUnavailable {
 public:
  explicit NoPerfEvents(const Refusal& refusal) : SamplerUnavailable(explain(refusal)), refusal(refusal) {}

  Refusal refusal;
};

// The sampler borrows the options and the workload.
struct SamplerRequest {
  const RecordOptions& options;
  Workload& workload;
  pid_t command = 0;                    // the held command's pid when it is the target, and else 0
  std::optional<Refusal> perf_refusal;  // set if an earlier sampler found perf events refused
};

// The sampler that the options name, or else the first that works. Throws Error with the cause.
std::unique_ptr<Sampler> make_sampler(SamplerRequest request);
// In the order in which they are tried.
std::vector<std::string> sampler_names();

std::unique_ptr<Sampler> make_bpf_sampler(const SamplerRequest& request);
std::unique_ptr<Sampler> make_perf_sampler(const SamplerRequest& request);
std::unique_ptr<Sampler> make_ptrace_sampler(const SamplerRequest& request);

// Asks that the calling thread run soon after it wakes, even when every CPU is busy.
void request_prompt_wakeups();

}  // namespace scorch::recorder
