#pragma once

#include <memory>

#include "scorch/capture/records.h"

namespace scorch {

// Remembers what the records say of the processes that still live, so that a recording can go on in a new
// capture.
class LiveState final : public capture::RecordSink {
 public:
  // Who will read the new capture: anyone, or only a resolver that has read those before it.
  enum class Reader : bool { New, KnowsProcesses };

  LiveState();
  ~LiveState() override;

  void write(const capture::Record& record) override;

  // Writes the opening records of a capture that starts at `time_ns`.
  void replay(uint64_t time_ns, capture::RecordSink& sink, Reader reader = Reader::New);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch
