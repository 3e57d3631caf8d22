#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "queued_source.h"
#include "reading_schedule.h"

namespace scorch::recorder {

// Reads each thread's CPU time from /proc, on a thread of its own, and is a source of CpuTime records. Unlike
// a record of each context switch, this costs the program nothing. Any thread may call it.
class CpuTimeReader {
 public:
  // `follows_forks`: the threads that a sampled thread starts are sampled too.
  explicit CpuTimeReader(bool follows_forks);
  ~CpuTimeReader();

  RecordSource& source() { return readings_; }
  // Learns of the threads that start and end.
  void observe(const capture::Record& record);

  // Counts all the time of a command that is still held.
  void start_with(capture::Task command);
  // Counts from now on, for these threads and any that are known.
  void resume(const std::vector<capture::Task>& threads);
  // Brings every thread up to date.
  void read_all() { read_due(UINT64_MAX); }
  void pause();
  // By their latest readings.
  uint64_t used_by_live_threads();

 private:
  void run();
  void read_due(uint64_t time_ns);

  const bool follows_forks_;
  QueuedSource readings_;

  std::mutex reading_;  // held from a reading until it is noted, so that a thread's never go backwards
  std::mutex mutex_;    // guards the next four, and is never held during a reading
  ReadingSchedule schedule_;
  uint64_t wake_ns_ = 0;
  bool counting_ = false;
  bool stopping_ = false;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace scorch::recorder
