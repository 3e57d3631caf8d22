#include "queued_source.h"

#include <algorithm>

namespace scorch::recorder {
namespace {

// A record without a time is due at once.
uint64_t stamp_of(const capture::Record& record) {
  return std::visit(
      [](const auto& fields) -> uint64_t {
        if constexpr (requires { fields.time_ns; }) return fields.time_ns;
        return 0;
      },
      record);
}

}  // namespace

void QueuedSource::write(const capture::Record& record) {
  capture::Owned copy(record);
  const std::lock_guard lock(mutex_);
  written_.push_back(std::move(copy));
}

void QueuedSource::refresh() {
  old_ = taken_.size();
  const std::lock_guard lock(mutex_);
  std::move(written_.begin(), written_.end(), std::back_inserter(taken_));
  written_.clear();
}

std::optional<RecordSource::Front> QueuedSource::front() {
  if (taken_.empty()) return std::nullopt;
  return Front{stamp_of(taken_.front().get()), old_ != 0};
}

void QueuedSource::pop(capture::RecordSink& sink) {
  sink.write(taken_.front().get());
  taken_.pop_front();
  if (old_ != 0) --old_;
}

}  // namespace scorch::recorder
