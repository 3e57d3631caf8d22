#pragma once

#include <optional>
#include <vector>

#include "scorch/pipeline/capture_file.h"
#include "scorch/pipeline/pipeline.h"
#include "scorch/resolve/resolver.h"

namespace scorch::pipeline {

// One period of a recording. It starts where the previous one ended.
struct Slice {
  std::unique_ptr<CaptureFile> capture;
  std::optional<Profile> profile;  // empty if resolving is off, or has fallen too far behind
  std::vector<std::string> missing_binaries;
};

// Where slices go: files, top's screen, a store. To add one, implement this and pass it to Slicer.
class SliceDestination {
 public:
  virtual ~SliceDestination() = default;

  // A destination may give the next slice's capture a file, which then outlasts a kill of scorch, and add to
  // its labels. Otherwise it is kept in memory. Called on the pipeline's thread.
  virtual std::unique_ptr<CaptureFile> open_capture(std::vector<Label>& /*labels*/) { return nullptr; }
  // Called for each slice in turn, on a thread that sampling never waits for. An Error stops the sampling.
  virtual void take(const Slice& slice) = 0;
};

// Cuts a recording into slices. Each is gathered in a capture, and resolved on another thread once it is
// over. One resolver serves them all, so a binary's tables are read once.
class Slicer final : public Outlet {
 public:
  struct Settings {
    uint64_t slice_ns = 0;
    std::optional<ResolveOptions> resolve;  // empty leaves the slices as captures
    size_t most_waiting = 16;               // with more slices waiting, the oldest get no profile
  };

  // Borrows the destinations. Throws Error if the first capture cannot be written.
  Slicer(Settings settings, std::vector<SliceDestination*> destinations);
  ~Slicer() override;

  void write(const capture::Record& record) override;
  uint64_t slice_ns() const override;
  void started() override;
  bool has_failed() override;
  uint64_t unresolved_since_ns() override;

  // Waits until every slice is delivered. Throws the first Error that any met.
  void finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::pipeline
