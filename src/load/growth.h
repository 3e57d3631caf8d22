#pragma once

// A small file that stays under the limit on expansion can still ask for gigabytes of tables. These refuse it
// by what it costs for each stored byte. Both borrow their arguments.

#include "input.h"
#include "scorch/capture/records.h"

namespace scorch {

class CountedRecords final : public capture::RecordSink {
 public:
  CountedRecords(capture::RecordSink& next, const Input& input, uint64_t other_files_bytes = 0)
      : next_(next), input_(input), other_files_bytes_(other_files_bytes) {}

  void write(const capture::Record& record) override;

 private:
  capture::RecordSink& next_;
  const Input& input_;
  uint64_t other_files_bytes_;
  uint64_t records_ = 0;
};

// A pprof file's tables take a few dozen times its unpacked bytes at most.
void check_pprof_growth(const Input& input, uint64_t unpacked_bytes);

// Text can spend memory on samples, stacks or names, so it is the memory that is watched.
class WatchedText final : public ByteSource {
 public:
  explicit WatchedText(Input& input) : input_(input) {}

  size_t read(std::span<std::byte> into) override;
  bool is_cut() const override { return input_.is_cut(); }

 private:
  Input& input_;
  std::optional<uint64_t> resident_at_start_;
};

}  // namespace scorch
