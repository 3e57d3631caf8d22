#pragma once

#include "scorch/capture/records.h"

namespace scorch::capture {

// Fills in what the records of a version 1 capture told only through their names and shapes.
class Version1Upgrader final : public RecordSink {
 public:
  explicit Version1Upgrader(RecordSink& next) : next_(next) {}
  void write(const Record& record) override;

 private:
  RecordSink& next_;
};

}  // namespace scorch::capture
