#pragma once

#include <unistd.h>

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "scorch/recorder/recorder.h"

namespace scorch::recorder {

// Follows the targets through the kernel's records, and passes on those that belong in the recording: no
// samples or switches from a pause, none of an idle CPU, and none of our own waits. It starts paused.
class TaskTracker final : public capture::RecordSink {
 public:
  // `command` is as in SamplerRequest. The options and `next` are borrowed.
  TaskTracker(const RecordOptions& options, pid_t command, capture::RecordSink& next)
      : options_(options), command_(command), next_(next) {}

  void write(const capture::Record& record) override;

  // Writes the names and mappings of the targets that already run. Enable the tracking events first, so that
  // a mapping is either in /proc or in the rings.
  void describe_running(capture::RecordSink& sink) const;
  // Those alive now. Empty for chosen CPUs, to which no thread belongs.
  std::vector<capture::Task> sampled_threads() const;

  // Records of mappings or names may have been lost. Each process is described afresh before its next sample.
  void lose_track() { ++losses_; }

  bool is_paused() const { return paused_; }
  // Those of `threads` that are asleep start a wait now, since they may never switch while we watch.
  void resume(uint64_t time_ns, const std::vector<capture::Task>& threads);
  // Ends every wait.
  void pause(uint64_t time_ns);

 private:
  struct Description {
    uint64_t losses = 0;
    uint64_t time_ns = 0;
  };

  void write_idle_or_outsider(capture::Sample sample);
  void describe_after_loss(const capture::Sample& sample);
  // The drainer's own waits would give it a record for each record that it takes.
  bool can_wait(capture::Task task) const { return task.tid > 0 && task.pid != own_pid_; }

  const RecordOptions& options_;
  const pid_t command_;
  const pid_t own_pid_ = ::getpid();
  capture::RecordSink& next_;
  bool has_seen_outsider_ = false;
  bool is_zero_an_outsider_ = false;  // as id 0 was last named
  bool paused_ = true;
  std::unordered_map<int32_t, int32_t> waiting_;  // pids by tid
  std::unordered_set<int32_t> descendants_;       // live processes that the targets started
  uint64_t losses_ = 0;
  std::unordered_map<int32_t, Description> described_;  // by pid
};

}  // namespace scorch::recorder
