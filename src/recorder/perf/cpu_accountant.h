#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "scorch/capture/records.h"

namespace scorch::recorder {

// Writes each thread's CpuTime, and passes the other records on. The time comes from context switches, which
// catch even a thread that lives for microseconds. They cost the program about a microsecond each, so while
// it switches very often, and few threads exit, readings of the kernel's own counts stand in for them.
class CpuAccountant final : public capture::RecordSink {
 public:
  struct Settings {
    bool keep_switches = false;  // pass them on too
    bool inherited = true;       // the threads that a sampled thread starts are sampled
    uint8_t clock = 0;           // the event whose samples weigh CPU time
  };
  struct Reading {
    capture::Task task;
    uint64_t cpu_ns = 0;  // 0 if it has gone
  };

  // `next` is borrowed.
  CpuAccountant(capture::RecordSink& next, Settings settings) : next_(next), settings_(settings) {}

  void write(const capture::Record& record) override;

  // Sampling starts now. A command needs no `threads`, since its exec record marks the moment.
  void resume(uint64_t time_ns, const std::vector<capture::Task>& threads);
  void pause(uint64_t time_ns);
  // Switches or exits were lost, so any thread may have left the CPU unseen.
  void lose_track();
  // Writes every thread's time, as far as it is known.
  void flush(uint64_t time_ns);

  bool uses_readings() const { return uses_readings_; }
  // Judges by what happened since the last call.
  bool wants_readings(uint64_t time_ns);
  // For the threads that have switched that often since they were last topped up.
  std::vector<Reading> blank_readings(uint64_t least_switches) const;
  // Adds the middles of the switches, which their records miss. A thread's first reading is its starting
  // point.
  void top_up(const std::vector<Reading>& readings, uint64_t time_ns);
  // `more_follow` is false when switches are reported again.
  void take_readings(const std::vector<Reading>& readings, uint64_t time_ns, bool more_follow);

  // Events miss the end of an exit and the middle of each switch, so the kernel's total for a command is
  // higher than ours. This shares the difference among the threads that exited, and gives the command what
  // they cannot explain.
  void settle(uint64_t kernel_total_ns, capture::Task command, uint64_t time_ns);

 private:
  struct Thread {
    int32_t pid = -1;
    uint64_t unseen_since_ns = 0;   // if it is next seen on a CPU, it has been there since; else 0
    uint64_t running_since_ns = 0;  // 0 unless it is known to be on a CPU
    uint64_t unwritten_ns = 0;
    uint64_t written_ns = 0;
    uint64_t switches = 0;             // since it was last topped up
    std::optional<int64_t> origin_ns;  // what a reading would be if we had counted nothing
    uint64_t topped_up_ns = 0;         // and not yet taken from its waits
    uint64_t left_ns = UINT64_MAX;     // when its wait began, if it is in one
    std::optional<uint64_t> reading_ns;
    uint64_t last_rise_ns = 0;  // between its last two readings
    uint64_t sampled_ns = 0;    // since its last reading
  };
  struct Exited {
    capture::Task task;
    uint32_t weight_ns;  // the most that it can have used unseen
  };

  void observe(const capture::Record& record);
  Thread& seen_running(capture::Task task, uint64_t time_ns);
  void on_switch(const capture::Switch& change);
  capture::Switch with_middle(capture::Switch change);
  void on_exec(const capture::Comm& comm);
  void on_exit(const capture::Exit& exit);
  void flush_thread(int32_t tid, Thread& thread, uint64_t time_ns);

  capture::RecordSink& next_;
  const Settings settings_;
  bool paused_ = true;
  uint64_t written_ns_ = 0;
  std::unordered_map<int32_t, Thread> threads_;
  std::vector<Exited> exited_;

  bool uses_readings_ = false;
  uint64_t judged_ns_ = 0;
  uint64_t switches_ = 0;
  uint64_t exits_ = 0;
  uint64_t switches_a_second_ = 0;  // when last they were seen
};

}  // namespace scorch::recorder
