#pragma once

#include <array>
#include <atomic>
#include <queue>
#include <unordered_map>

#include "scorch/capture/records.h"
#include "short_command.h"

namespace scorch::recorder {

// Reads the command of each process that the records mention: at once, and then less and less often, since
// a process can give itself a title at any time.
class CommandWatch {
 public:
  // With `is_sparing`, a process that starts later is read only as it is sampled or forks.
  explicit CommandWatch(bool is_sparing) : is_sparing_(is_sparing) {}

  // For each record, once it has been written. Writes a Command where one is new or has changed.
  void observe(const capture::Record& record, capture::RecordSink& sink);
  // Call it now and then, for the times when no records come.
  void read_due(capture::RecordSink& sink);

  // Any thread may ask. True while programs are starting, whose commands last only as long as they do.
  bool expects_new_programs() const;

 private:
  struct Watched {
    std::string name;  // the kernel's, which tells whether it still runs the program that we know of
    bool has_just_execed = false;
    int32_t parent = -1;
    uint64_t since_ns = 0;
    uint64_t due_ns = 0;
    size_t line_hash = 0;
    ShortCommand written;
  };

  void read(int32_t pid, Watched& process, capture::RecordSink& sink);
  void read_if_due(int32_t pid, capture::RecordSink& sink);
  void look_again(int32_t pid, Watched& process, uint64_t after_ns);

  const bool is_sparing_;
  std::unordered_map<int32_t, Watched> processes_;
  using Due = std::pair<uint64_t, int32_t>;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  uint64_t latest_ns_ = 0;  // of the records, which ours must not run ahead of
  static constexpr size_t kRecentExecs = 32;
  std::array<uint64_t, kRecentExecs> recent_execs_ns_{};
  std::atomic<uint64_t> last_exec_ns_{0};
};

}  // namespace scorch::recorder
