#pragma once

#include <string>
#include <unordered_map>

#include "history.h"
#include "scorch/capture/records.h"

namespace scorch::capture {

// Records to bytes and back, within one frame: a codec starts with no history.
class FrameCodec {
 public:
  void encode(const Record& record, std::string& out);
  // Throws Error at malformed input. The sink has then had the records before it.
  void decode(Bytes frame, RecordSink& sink);
  // There a record is a tag byte and its fields, with no length.
  void decode_version1(Bytes frame, RecordSink& sink);

  size_t history_bytes() const { return history_bytes_; }

 private:
  struct Thread {
    uint64_t period = 0;
    RegisterHistory registers;
    StackHistory stack;
    ChainHistory kernel_chain, user_chain;

    size_t memory_bytes() const {
      return stack.memory_bytes() + kernel_chain.memory_bytes() + user_chain.memory_bytes();
    }
  };

  Thread& thread(int32_t tid);
  void encode_sample(const Sample& sample, std::string& out);
  uint64_t next_time(ByteCursor& in);
  void decode_sample(ByteCursor& in, bool is_version1, Sample& sample);
  // False if the tag is not known.
  bool decode_record(uint64_t tag, ByteCursor& in, bool is_version1, RecordSink& sink);

  uint64_t time_ns_ = 0;
  size_t history_bytes_ = 0;
  std::unordered_map<int32_t, Thread> threads_;
};

}  // namespace scorch::capture
