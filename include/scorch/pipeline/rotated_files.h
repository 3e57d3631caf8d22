#pragma once

#include <deque>

#include "scorch/pipeline/slices.h"

namespace scorch::pipeline {

// Writes slices as BASE.000001 and so on. Until a slice is resolved, its capture is BASE.000001.raw.
// It deletes only files that it, or an earlier one, wrote under that very name.
class RotatedFiles final : public SliceDestination {
 public:
  struct Settings {
    std::string base;
    uint64_t keep = 0;  // 0 keeps all
    bool raw = false;   // the finished files are the captures
    bool quiet = false;
  };

  RotatedFiles(Settings settings, Say say);

  std::unique_ptr<CaptureFile> open_capture(std::vector<Label>& labels) override;
  void take(const Slice& slice) override;

  // The file of the last slice taken.
  const std::string& newest() const { return newest_; }

 private:
  std::string path_of(uint64_t number) const;
  std::string write_file(const Slice& slice, const std::string& path) const;
  bool has_slice(uint64_t number) const;

  const Settings settings_;
  const Say say_;
  uint64_t last_opened_ = 0;
  std::vector<uint64_t> earlier_;     // numbers that earlier runs may have written
  std::deque<std::string> finished_;  // oldest first, and only with `keep`
  std::string newest_;
};

}  // namespace scorch::pipeline
