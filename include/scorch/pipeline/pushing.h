#pragma once

#include "scorch/pipeline/slices.h"
#include "scorch/store/address.h"

namespace scorch::pipeline {

// Sends slices to a store. Each goes to disk first, and a thread of this object's own sends it from there,
// with those that earlier runs left. So a store that is down, slow or refusing holds up nothing.
class Pusher final : public SliceDestination {
 public:
  // With `holds_captures`, the slice being recorded lies among the waiting ones, and after a kill the next
  // run sends it. Throws Error.
  Pusher(const store::Address& store, bool holds_captures, Say say);
  ~Pusher() override;

  std::unique_ptr<CaptureFile> open_capture(std::vector<Label>& labels) override;
  void take(const Slice& slice) override;
  // For a profile that is no slice. Throws Error.
  void add(const Profile& profile);

  // Goes on sending for a few seconds at most, and says what is left. Returns whether nothing is.
  bool finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Sends what was read from a file at once, with these labels in place of its own of the same key. One that
// has no date gets the file's. Then sends what waits on disk. Throws Error.
void push_file(Profile profile, const std::string& path, const std::vector<Label>& labels,
               const store::Address& store, const Say& say);

}  // namespace scorch::pipeline
