#pragma once

#include <memory>
#include <vector>

#include "scorch/capture/records.h"

namespace scorch::recorder {

// Remembers what the records say of the processes that still live, so that a recording can go on in a new
// capture that stands alone.
class LiveState final : public capture::RecordSink {
 public:
  LiveState();
  ~LiveState() override;

  void write(const capture::Record& record) override;

  // Writes the opening records of a capture that starts at `time_ns`.
  void replay(uint64_t time_ns, capture::RecordSink& sink) const;
  // Their views last until the next write().
  std::vector<capture::Mapping> mappings() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::recorder
