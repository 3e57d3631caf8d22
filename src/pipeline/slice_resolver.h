#pragma once

#include "scorch/pipeline/slices.h"

namespace scorch::pipeline {

// Reads the captures of successive slices as the one recording that they are.
class SliceResolver final : private capture::RecordSink {
 public:
  explicit SliceResolver(ResolveOptions options) : resolver_(std::move(options)) {}

  // Fills in the slice from its capture. Throws Error.
  void resolve(Slice& slice);
  // Follows only its processes, which is quick, and which the slices after it need.
  void skip(const Slice& slice);

 private:
  void read(const Slice& slice, bool with_samples);
  void write(const capture::Record& record) override;

  Resolver resolver_;
  std::vector<Label> labels_;
  bool has_session_ = false;
  bool with_samples_ = true;
};

}  // namespace scorch::pipeline
