#pragma once

#include "scorch/base/output.h"
#include "scorch/load/load.h"
#include "scorch/pipeline/capture_file.h"
#include "scorch/pipeline/pipeline.h"

namespace scorch::pipeline {

// A whole recording in one file, which is a capture until it is resolved.
class SingleFile final : public Outlet {
 public:
  using Load = std::function<Loaded(const std::string& path)>;

  // With `raw` it will stay a capture. Throws Error.
  SingleFile(const std::string& path, bool raw, Say say);

  void write(const capture::Record& record) override { file_.writer().write(record); }
  void started() override { file_.publish(); }
  bool has_failed() override;

  // One of these ends it. Both throw Error, which says what is kept.
  // Returns the capture's size.
  uint64_t finish_raw();
  // Replaces the capture with the profile that `load` makes of it.
  Loaded finish(const Load& load);

  // Where the result is. It differs from the path given if the command has put a file of its own there.
  const std::string& name() const { return name_; }

 private:
  std::string what_is_kept() const;
  std::string place_for_profile() const;

  std::string name_;
  const Say say_;
  std::optional<FileAccess> previous_access_;
  CaptureFile file_;
};

// Atomically puts what was loaded from `input` at `output`, which may be the same file only for a capture. A
// capture that is replaced stays as OUTPUT.raw if binaries were missing or part of it could not be read. With
// `keep_previous`, what is at the output becomes OUTPUT.old. Throws Error, leaving `input` as it was.
void save_resolved(const Loaded& loaded, const std::string& input, const std::string& output,
                   bool keep_previous, const Say& say);

// Names the binaries that were missing, and the command that resolves the capture again, if it is kept.
std::string missing_binaries_text(const std::vector<std::string>& missing, const std::string& capture,
                                  const std::string& output);

}  // namespace scorch::pipeline
