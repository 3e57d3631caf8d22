#pragma once

#include <absl/container/flat_hash_map.h>

#include "program.h"
#include "scorch/capture/stack_requests.h"

namespace scorch::recorder::bpf {

// Passes records on, and tells the program what the live unwinder has asked for the processes in them.
class RequestRelay final : public capture::RecordSink {
 public:
  // All three are borrowed. `requests` may be null.
  RequestRelay(const capture::StackRequests* requests, Program& program, capture::RecordSink& next)
      : requests_(requests), program_(program), next_(next) {}

  void write(const capture::Record& record) override;

 private:
  void relay(int32_t pid);
  void relay_go_thread(capture::Task task);
  void forget(int32_t pid);

  const capture::StackRequests* requests_;
  Program& program_;
  capture::RecordSink& next_;
  absl::flat_hash_map<int32_t, uint32_t> longer_copies_;  // as the program has them
  absl::flat_hash_map<int32_t, GoThread> go_threads_;     // likewise
};

}  // namespace scorch::recorder::bpf
