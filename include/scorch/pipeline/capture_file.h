#pragma once

#include <optional>
#include <string>

#include "scorch/base/unique_fd.h"
#include "scorch/capture/writer.h"

namespace scorch::pipeline {

// Keeps a second recorder away from a path for as long as it exists, and leaves nothing behind if killed.
class OutputLock {
 public:
  // Throws Error if another process holds it.
  explicit OutputLock(const std::string& path);

 private:
  UniqueFd folder_;
};

// Whether writing to one path would replace what was written to the other.
bool is_same_place(const std::string& first, const std::string& second);

// A capture on its way to a path, which is not touched until publish(). Another user's symlink there is moved
// aside like a file, never followed. A device, a pipe or "-" is a stream: it gets the capture itself only
// when `raw`, and otherwise the capture goes to a nameless temporary file.
class CaptureFile {
 public:
  // Both throw Error. The first has no path, and stays in memory.
  CaptureFile();
  CaptureFile(const std::string& path, bool raw);
  ~CaptureFile();

  static bool is_stream(const std::string& path);
  // Whether some process still has a CaptureFile for what is at the path.
  static bool is_being_recorded(const std::string& path);

  capture::CaptureWriter& writer() { return *writer_; }

  // Puts the capture at the path, and what was there at PATH.old.
  void publish();

  // With trusted symlinks followed.
  const std::string& path() const { return path_; }
  // Where to read the capture, even if the command has deleted or moved it.
  std::string readable_path() const;
  // What has been stored so far. Throws Error.
  MappedFile map() const { return {fd_.get(), path_}; }

 private:
  std::string path_;
  std::string temporary_;
  UniqueFd fd_;
  std::optional<capture::CaptureWriter> writer_;
};

}  // namespace scorch::pipeline
