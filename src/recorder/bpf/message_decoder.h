#pragma once

#include <array>
#include <functional>
#include <vector>

#include "messages.h"
#include "scorch/capture/records.h"

namespace scorch::recorder::bpf {

// Turns the messages of one CPU's ring into snapshots.
class MessageDecoder {
 public:
  // Stands for memory that could not be read. No code is at such an address, whereas 0 would pass for a root.
  static constexpr std::byte kUnread{0xa5};

  // Takes each snapshot with the sample that it makes, whatever its kind.
  using Taker = std::function<void(const Snapshot&, const capture::Sample&)>;

  // `record` is a PERF_RECORD_SAMPLE of an event with output_sample_type(). Throws Error if it is too short.
  void decode(Bytes record, const Taker& take);
  static uint64_t output_sample_type();

 private:
  // The pieces that have come ahead of a snapshot.
  struct Pieces {
    uint32_t serial = 0;
    std::array<std::vector<std::byte>, kPieceKinds> bytes;
  };

  Pieces& pieces_for(const MessageHead& head);
  capture::Sample sample_from(Bytes message);

  std::array<Pieces, kLanes> lanes_;
  Snapshot snapshot_{};
  Registers registers_;
  std::vector<uint64_t> kernel_chain_, user_chain_;
};

}  // namespace scorch::recorder::bpf
