#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scorch/capture/records.h"
#include "scorch/recorder/child_process.h"

namespace scorch::capture {
class StackRequests;
}
namespace scorch::perf {
class ModelEvents;
}

namespace scorch::recorder {

struct RecordOptions {
  static constexpr uint32_t kMaxStackBytes = 65528;

  // With pids, tids or CPUs as well, the command only decides when the recording ends.
  std::vector<std::string> command;
  std::vector<pid_t> pids;
  bool children = true;  // the running descendants of `pids` are targets too
  std::vector<pid_t> tids;
  bool all_cpus = false;
  std::vector<int> cpus;

  std::string events;                         // empty means cycles if all can be sampled, else a clock
  perf::ModelEvents* model_events = nullptr;  // borrowed
  uint64_t frequency_hz = 0;                  // 0 means 999 Hz, and every occurrence of a tracepoint
  uint64_t period = 0;                        // replaces the frequency
  bool frame_pointers = false;                // the kernel walks them, and no stack is copied
  uint32_t stack_bytes = kMaxStackBytes;
  uint64_t ring_bytes = 0;                           // for each CPU; 0 means chosen from the rate
  capture::StackRequests* stack_requests = nullptr;  // borrowed, from the sink's live unwinder
  bool off_cpu = false;
  bool heap = false;           // sample the command's allocations too
  uint64_t heap_interval = 0;  // mean bytes between those samples; 0 lets it vary
  bool idle = false;           // keep samples of idle CPUs

  std::string sampler;  // empty means the first that works

  uint64_t delay_ns = 0;
  bool start_paused = false;
  uint64_t duration_ns = 0;  // counted from the end of the delay; 0 means no limit

  // Told at once of each change of plan: a clamped rate, the ptrace fallback. The profile has these as notes.
  std::function<void(const std::string&)> announce;

  bool is_attached() const { return !pids.empty() || !tids.empty(); }
  bool is_threads_only() const { return pids.empty() && !tids.empty(); }
  bool is_cpu_wide() const { return !is_attached() && (all_cpus || !cpus.empty()); }
  bool starts_paused() const { return start_paused || delay_ns != 0; }
  uint64_t frequency_or_default() const { return frequency_hz != 0 ? frequency_hz : 999; }
};

// All optional.
struct RecordHooks {
  // Asked on the sink's thread: should each mapping be written as soon as it is made?
  std::function<bool()> wants_prompt_mappings;
  // The rest are called on run()'s thread. This one follows the command's exec, or the attach.
  std::function<void()> started;
  // Called every 100 ms or so. An exception ends the recording, and run() rethrows it.
  std::function<void()> tick;
};

struct RecordResult {
  std::optional<ChildExit> exit;  // empty without a command, or if it would not end
  bool cut_short = false;         // the command was still running when the duration ran out
};

// One recording. While it exists, SIGINT, SIGTERM and SIGHUP end the recording and not the process; SIGUSR1
// pauses it and SIGUSR2 resumes it. Only one may exist at a time.
class Recorder {
 public:
  // Forks and holds the command, and opens the events. Throws Error with the cause and the remedy.
  explicit Recorder(RecordOptions options);
  ~Recorder();

  // Records until the command or the targets end, the duration is over, a signal comes or stop() is called.
  // Call it once, on the thread that made the recorder. The sink gets Session first and End last. It is
  // called by one thread at a time, mostly the one that drains the kernel's rings, so it must not block for
  // long. Throws ExecError if the command cannot be run.
  RecordResult run(capture::RecordSink& sink, const RecordHooks& hooks = {});

  // From a tick: ends a slice of the recording. `job` gets an End with the totals since the previous slice,
  // and runs while nothing else writes to the sink. The sink has every record and kernel symbol of the slice
  // by then, and will be told again of the symbols that the next one needs. The last End likewise covers its
  // slice.
  void end_slice(const std::function<void(const capture::End&)>& job);

  // From a tick: stops sampling for good, and lets run() wait for the command, if there is one.
  void give_up();

  // Safe from any thread.
  void stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::recorder
