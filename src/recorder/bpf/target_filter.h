#pragma once

#include <absl/container/flat_hash_map.h>

#include "scorch/capture/records.h"

namespace scorch::recorder::bpf {

// The kernel tells of every process's mappings, names, forks and exits. This passes on the targets',
// following forks by the same rule as the BPF program.
class TargetFilter final : public capture::RecordSink {
 public:
  enum class Role : uint8_t {
    Held,    // a command that is a target from its exec on
    Whole,   // its children are targets too
    Single,  // they are not
  };

  // `next` is borrowed.
  explicit TargetFilter(capture::RecordSink& next) : next_(next) {}

  void add(pid_t process, Role role) { roles_.try_emplace(process, role); }
  // For a process that the program has taken for a target. If it is not known here, its fork was lost.
  bool admit(const capture::Sample& sample);
  void write(const capture::Record& record) override;
  bool passes(pid_t process) const;

 private:
  bool follow(const capture::Fork& fork);

  capture::RecordSink& next_;
  // An id stays after its exit, whose end is still to be sampled, until it is given out again.
  absl::flat_hash_map<pid_t, Role> roles_;
};

}  // namespace scorch::recorder::bpf
