#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "scorch/recorder/capture_file.h"
#include "scorch/recorder/live_state.h"
#include "scorch/recorder/recorder.h"
#include "scorch/resolve/resolver.h"

namespace scorch::cli {

// Cuts a recording into numbered files. The newest is a capture that stands alone, so a kill loses no more
// than it otherwise would, and a thread turns each into a profile once the next has begun.
class Rotation final : public capture::RecordSink {
 public:
  struct Settings {
    std::string base;
    uint64_t slice_ns = 0;
    uint64_t keep = 0;  // 0 keeps all
    bool raw = false;
    bool quiet = false;
    ResolveOptions resolve;
  };

  // Borrows the recorder. Throws Error if the first file cannot be written.
  Rotation(Settings settings, recorder::Recorder& recorder);
  ~Rotation() override;

  void write(const capture::Record& record) override;

  // The recorder's hooks.
  void started();
  void tick();

  // Waits for every slice, and returns the last one's path. Throws Error if any could not be stored.
  std::string finish();

 private:
  struct Slice {
    uint64_t number = 0;
    std::unique_ptr<recorder::CaptureFile> file;
  };

  std::string path_of(uint64_t number) const;
  Slice open_slice(uint64_t number) const;
  void rotate();
  void hand_over(Slice slice);
  void work();
  void complete(Slice& slice, bool is_wanted);
  void end_worker();

  const Settings settings_;
  recorder::Recorder& recorder_;
  recorder::LiveState live_;
  Slice current_;
  uint64_t due_ns_ = 0;
  std::deque<uint64_t> on_disk_;  // finished slices, oldest first; the worker's once it runs

  std::mutex mutex_;  // guards the next four
  std::deque<Slice> waiting_;
  std::deque<uint64_t> unresolved_starts_ns_;
  std::exception_ptr failure_;
  bool closing_ = false;
  std::condition_variable changed_;
  std::thread worker_;
};

}  // namespace scorch::cli
