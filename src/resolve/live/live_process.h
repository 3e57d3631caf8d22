#pragma once

#include <absl/container/flat_hash_set.h>

#include "../process_table.h"
#include "moved_code.h"
#include "scorch/capture/stack_requests.h"
#include "scorch/runtimes/runtime.h"
#include "script_functions.h"

namespace scorch {

// What is kept of a running program for as long as it runs: its binaries, and the runtimes among them.
class LiveProcess final : public runtimes::Host {
 public:
  // What all processes share. It outlives them.
  struct Shared {
    capture::RecordSink& records;
    capture::StackRequests& requests;
    ScriptFunctions functions;
    absl::flat_hash_set<std::string> notes;
    capture::Task sampled;  // of the sample in hand
    uint64_t time_ns = 0;
    const unwind::AddressSpace* space = nullptr;
  };

  LiveProcess(int32_t pid, Shared& shared) : pid_(pid), shared_(shared) {}
  ~LiveProcess() override;

  void inherit(const LiveProcess& parent);
  void add_runtime(const std::shared_ptr<const runtimes::Build>& build, uint64_t bias);
  std::span<runtimes::Runtime* const> runtimes() const { return runtimes_; }

  int32_t pid() const override { return pid_; }
  bool read(uint64_t address, std::span<std::byte> into) override;
  const unwind::AddressSpace& space() const override { return *shared_.space; }
  uint32_t function_id(const capture::ScriptFunction& function) override;
  void name_thread(capture::Task task, std::string_view name) override;
  void note(std::string_view text) override;
  void request_state(std::shared_ptr<const capture::Interpreter> interpreter) override {
    shared_.requests.has_interpreter(pid_, std::move(interpreter));
  }
  capture::StackRequests* requests() override { return &shared_.requests; }

  MovedCode moved_code;

 private:
  struct Attached {
    std::shared_ptr<const runtimes::Build> build;
    uint64_t bias = 0;
    std::unique_ptr<runtimes::Runtime> runtime;
  };

  int32_t pid_;
  Shared& shared_;
  absl::flat_hash_set<uint32_t> held_functions_;
  std::vector<Attached> attached_;
  std::vector<runtimes::Runtime*> runtimes_;
};

}  // namespace scorch
