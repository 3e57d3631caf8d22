#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "scorch/capture/pinned_files.h"
#include "scorch/recorder/recorder.h"
#include "scorch/resolve/resolver.h"

namespace scorch::pipeline {

// Prints a message for the user. It may be called from any thread.
using Say = std::function<void(std::string_view)>;

// Where a recording's records end up. write() is called on the pipeline's thread, the rest on run()'s.
class Outlet : public capture::RecordSink {
 public:
  // How often an End record should close a slice; 0 means only once, at the end.
  virtual uint64_t slice_ns() const { return 0; }
  // The command has begun, or the targets are attached.
  virtual void started() = 0;
  // Asked ten times a second. Once it is true, sampling stops and the command runs on.
  virtual bool has_failed() = 0;
  // The time of the oldest record that is still to be resolved. Binaries mapped since then stay pinned.
  virtual uint64_t unresolved_since_ns() { return 0; }
};

// Both optional, and called on run()'s thread.
struct Hooks {
  std::function<void()> started;
  std::function<void()> tick;  // ten times a second
};

// The one path of every live recording:
//
//   recorder -> queue -> | pin binaries -> unwind -> outlet |
//
// What is between the bars runs on a thread of its own, so that the recorder's only drains.
class Pipeline {
 public:
  // Forks and holds the command, and opens the events. Throws Error with the cause and the remedy.
  explicit Pipeline(recorder::RecordOptions options, ResolveOptions resolving = {});
  ~Pipeline();

  // For the Session. Call it before run().
  void set_labels(std::vector<Label> labels);

  const capture::PinnedFiles& pinned_files() const;

  // As Recorder::run. The outlet has every record when it returns.
  recorder::RecordResult run(Outlet& outlet, const Hooks& hooks = {});
  // Safe from any thread.
  void stop();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::pipeline
