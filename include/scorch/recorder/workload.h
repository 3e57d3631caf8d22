#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scorch/recorder/child_process.h"

namespace scorch::recorder {

class SignalPipe;

enum class Wake : uint8_t {
  Ended,        // the command exited, or every attached task has
  Interrupted,  // SIGINT, SIGTERM, SIGHUP, or interrupt()
  Deadline,
  Pause,   // SIGUSR1, after accept_pause_signals()
  Resume,  // SIGUSR2
};

// What decides how long a measurement lasts: a command, attached tasks, and signals. While it exists, the
// signals that would end scorch end the measurement instead. Only one may exist at a time.
//
//   Workload workload{command};
//   ... open events on workload.child()->pid(), with enable_on_exec ...
//   workload.start();
//   while (workload.wait(next_tick_ns) == Wake::Deadline) tick();
//   const std::optional<ChildExit> exit = workload.finish();
class Workload {
 public:
  static constexpr uint64_t kForever = UINT64_MAX;

  // Forks the command, if there is one, and holds it. Throws Error if a pid or tid does not exist.
  // `variables` are as for ChildProcess.
  explicit Workload(const std::vector<std::string>& command, const std::vector<pid_t>& pids = {},
                    const std::vector<pid_t>& tids = {}, const std::vector<std::string>& variables = {});
  ~Workload();

  // Null without a command.
  ChildProcess* child() { return child_ ? &*child_ : nullptr; }

  // Forks and holds the command for another run.
  void hold_again(const std::vector<std::string>& command) { child_.emplace(command); }

  void accept_pause_signals();
  // A tracer must make every wait call itself. `reap` is called whenever a child has changed state.
  void delegate_reaping(std::function<void()> reap) { reap_ = std::move(reap); }

  // Lets the command run. Throws ExecError.
  void start();
  // The deadline is on the monotonic clock.
  Wake wait(uint64_t deadline_ns = kForever);
  // Makes wait() return Interrupted. Safe from any thread.
  void interrupt();

  // Ends a command that still runs: by the signal that interrupted scorch, then by SIGTERM. Empty without a
  // command, or if it outlasts both, when it is left running. Attached tasks are never signalled.
  std::optional<ChildExit> finish();

 private:
  struct Attached {
    pid_t id;
    bool whole_process;
    uint64_t start_ticks;  // tells it from a later task with the same id
  };

  bool child_has_ended();
  bool attached_have_ended();
  bool await_child(uint64_t patience_ns);

  std::unique_ptr<SignalPipe> signals_;
  std::vector<Attached> attached_;
  std::optional<ChildProcess> child_;
  std::function<void()> reap_;
  int stop_signal_ = 0;
  bool child_got_stop_signal_ = false;
};

}  // namespace scorch::recorder
