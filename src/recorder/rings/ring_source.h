#pragma once

#include <functional>

#include "record_source.h"
#include "scorch/capture/perf_decoder.h"
#include "scorch/perf/ring_reader.h"

namespace scorch::recorder {

// One of the kernel's rings, as a source.
class RingSource final : public RecordSource {
 public:
  using Decode = std::function<void(Bytes record, capture::RecordSink&)>;

  // Borrows the decoder, which it asks only for times.
  RingSource(perf::RingReader reader, int fd, const capture::PerfDecoder& decoder, Decode decode)
      : reader_(std::move(reader)), fd_(fd), decoder_(decoder), decode_(std::move(decode)) {}

  int wake_fd() const override { return fd_; }
  void refresh() override { reader_.refresh(); }

  std::optional<Front> front() override {
    const Bytes record = reader_.front();
    if (record.empty()) return std::nullopt;
    return Front{decoder_.time_of(record), reader_.front_is_old()};
  }

  void pop(capture::RecordSink& sink) override {
    decode_(reader_.front(), sink);
    reader_.pop();
  }

  const perf::RingReader& reader() const { return reader_; }

 private:
  perf::RingReader reader_;
  int fd_;
  const capture::PerfDecoder& decoder_;
  Decode decode_;
};

}  // namespace scorch::recorder
