#pragma once

#include <deque>
#include <mutex>

#include "record_source.h"
#include "scorch/capture/owned.h"

namespace scorch::recorder {

// A source that other threads write records to. Each is copied, and handed on in the order of writing.
class QueuedSource final : public RecordSource, public capture::RecordSink {
 public:
  void write(const capture::Record& record) override;

  void refresh() override;
  std::optional<Front> front() override;
  void pop(capture::RecordSink& sink) override;

 private:
  using Queue = std::deque<capture::Owned<capture::Record>>;

  std::mutex mutex_;  // guards written_
  Queue written_;
  Queue taken_;
  size_t old_ = 0;  // how many at the front of taken_
};

}  // namespace scorch::recorder
