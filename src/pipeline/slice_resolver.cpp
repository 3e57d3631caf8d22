#include "slice_resolver.h"

#include "scorch/capture/reader.h"

namespace scorch::pipeline {

void SliceResolver::resolve(Slice& slice) {
  read(slice, true);
  slice.profile = resolver_.take_profile();
  slice.profile->info.labels = labels_;
  slice.missing_binaries = resolver_.missing_binaries();
}

void SliceResolver::skip(const Slice& slice) {
  read(slice, false);
  resolver_.take_profile();
}

void SliceResolver::read(const Slice& slice, bool with_samples) {
  with_samples_ = with_samples;
  const MappedFile file = slice.capture->map();
  MemorySource source(file.bytes());
  if (const auto damage = capture::read_capture(source, *this)) throw Error(*damage);
}

// Apart from the Session, the records that open a capture only repeat what the resolver knows.
void SliceResolver::write(const capture::Record& record) {
  if (const auto* session = std::get_if<capture::Session>(&record)) {
    labels_ = session->labels;
    if (std::exchange(has_session_, true)) return;
  }
  if (with_samples_ || !std::holds_alternative<capture::Sample>(record)) resolver_.write(record);
}

}  // namespace scorch::pipeline
